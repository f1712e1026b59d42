"""`tunecache locate` without a GPU. The command hands in what the watcher recorded of faults.cu on an H200."""

import json
import shutil
import unittest
from pathlib import Path

from programs import BIN, SOURCE, ProgramTest, main

RECORDED = Path(__file__).parent / "recorded"
# Each run takes the next directory that it is given, and then does what the test adds.
SCRIPT = """echo >> runs; shift $(($(wc -l < runs) - 1))
steps=${REPROTUNE_WATCH#* * * * * }; cp "$1"/* "${steps:-.}"; """
HISTOGRAM = "histogram(float const*, float*, bool)"


class Locate(ProgramTest):
    def locate(self, *options, runs, status, then="", subcommand="locate", **variables):
        (self.dir / "runs").unlink(missing_ok=True)
        command = ["sh", "-c", SCRIPT + then, "sh", *(RECORDED / run for run in runs)]
        return self.run_program("tunecache", subcommand, *options, "--", *command, status=status, **variables)

    def report(self, *options, **arguments):
        return json.loads(self.locate("--json", *options, **arguments).stdout)

    def test_it_names_the_launch_and_lists_harmless_differences_apart(self):
        self.assertEqual(
            self.locate(runs=["scratch/1", "scratch/2"], status=1).stdout.splitlines(),
            [
                f"the runs part at launch 4, call 2 of {HISTOGRAM}",
                "  cause       it got equal inputs and gave different outputs",
                "  output      argument 2",
                "  shape       grid 4096, block 256, in both runs",
                "  spreads to  launch 5, call 1 of scale(float const*, float*)",
                "  NVTX range  binning",
                "  called from main at faults+0x108d7",
                "differences that never spread:",
                "  launch 1, call 1 of countBlocks(unsigned int*, unsigned int*): argument 1",
            ],
        )

    def test_equal_runs_agree_whatever_times_they_print(self):
        report = self.report(runs=["scratch/1"] * 2, then="cat runs", status=0)
        self.assertEqual((report["verdict"], report["launches"]), ("same", 5))
        self.assertEqual(list((self.dir / "xdg" / "reprotune-runs").iterdir()), [])

    def test_results_that_differ_are_a_difference_even_if_no_launch_does(self):
        done = self.locate("--match", r"(\d+) runs", runs=["scratch/1"] * 2, then="wc -l runs", status=1)
        self.assertIn("the printed results differ: '1' against '2'", done.stdout)

    def test_so_are_another_exit_status_and_a_digest_that_one_run_lacks(self):
        second = "[ $(wc -l < runs) = 2 ]"
        for then in f"echo digest 0123abcd; ! {second}", f"{second} || echo digest 0123abcd":
            self.assertIn("results differ", self.locate(runs=["scratch/1"] * 2, then=then, status=1).stdout)

    def test_the_rank_at_fault_comes_before_the_one_that_it_infects(self):
        report = self.report(runs=["rank/1", "rank/2"], status=1)
        found = [(each["rank"], each["cause"]) for each in [report["first_difference"], *report["other_differences"]]]
        self.assertEqual(found, [(1, "kernel"), (0, "host")])

    def test_a_graph_is_one_step(self):
        found = self.report(runs=["graph/1", "graph/2"], status=1)["first_difference"]
        self.assertEqual((found["launch"], len(found["kernels"]), found["kernels"][1]), (1, 4, HISTOGRAM))

    def test_each_lists_all_that_differ_from_themselves(self):
        found = self.report("--each", runs=["each/1"], status=1)["differ_from_themselves"]
        self.assertEqual([each["launch"] for each in found], [1, 4])

    def test_what_was_not_seen_is_no_agreement(self):
        report = self.report(runs=["waits/1", "waits/2"], status=2)
        self.assertEqual((report["verdict"], len(report["unseen"])), ("unknown", 3))

    def test_there_is_no_verdict_without_evidence(self):
        self.assertIn("no launch was seen", self.run_program("tunecache", "locate", "--", "true", status=2).stderr)
        self.assertIn("exit status 3", self.locate(runs=["scratch/1"] * 2, then="exit 3", status=2).stderr)
        shutil.copytree(RECORDED / "rank/1", self.dir / "lost", ignore=shutil.ignore_patterns("1.steps"))
        self.assertIn("1 of 2 ranks left no record", self.locate(runs=[self.dir / "lost"] * 2, status=2).stdout)

    def test_a_damaged_record_is_named(self):
        then = """sed -i 5s/regions/rgions/ "$steps"/0.steps"""
        self.assertIn("0.steps:5: this record is damaged", self.locate(runs=["graph/1"], then=then, status=2).stderr)

    def test_each_run_gets_a_copy_of_its_cache_and_does_not_tune(self):
        caches = [SOURCE / "tunecache-examples" / name for name in ("shuffle-1", "shuffle-2/tunecache.jsonl")]
        then = 'cat "$REPROTUNE_RESOURCE_PATH"/tunecache.jsonl >> seen; echo $REPROTUNE_ON_MISS >> seen'
        self.locate("--caches", *caches, runs=["graph/1"] * 2, then=then, status=0)
        expected = [(caches[0] / "tunecache.jsonl").read_text(), caches[1].read_text(), ""]
        self.assertEqual((self.dir / "seen").read_text(), "default\n".join(expected))

    def test_a_window_must_make_sense(self):
        for window in "0:5", "9:5", "five", "1:2:3", "-3":
            self.assertIn("--launches", self.locate(f"--launches={window}", runs=[], status=2).stderr)
        then = "echo $REPROTUNE_WATCH | cut -d' ' -f1,2 > window"
        for window, expected in (" 5 : 9", "5 9\n"), ("7", "7 7\n"), (":3", "1 3\n"):
            self.locate("--launches", window, runs=["graph/1"] * 2, then=then, status=0)
            self.assertEqual((self.dir / "window").read_text(), expected)

    @unittest.skipUnless((BIN.parent / "libexec").is_dir(), "built without the watcher")
    def test_verify_watches_a_program_that_leaves_no_traces(self):
        runs = ["scratch/1"] * 6 + ["scratch/2"]
        done = self.locate("--shuffles", 0, subcommand="verify", runs=runs, then="wc -l runs", status=1)
        self.assertIn(f"the runs part at launch 4, call 2 of {HISTOGRAM}", done.stdout)


if __name__ == "__main__":
    main()
