"""`tunecache verify`, on shell scripts and on a program with planted faults."""

import json
import os
import subprocess
from xml.etree import ElementTree

from programs import BIN, MPIEXEC, SOURCE, ProgramTest, main, needs_mpi

PLANTED = os.environ["REPROTUNE_TEST_PLANTED"]
# Its result is the number of the run that tuned its cache.
REPLAYS = """
cache=$QUDA_RESOURCE_PATH/tunecache.tsv
echo >> runs
[ -f $cache ] || wc -l < runs > $cache
cat $cache
"""
# Leaves an entry, as a program that has tuned a kernel does.
TUNES = """echo '{"name":"k","numerics":"invariant","block":[1,1,1],"grid":[1,1,1]}' \\
  > "$REPROTUNE_RESOURCE_PATH/tunecache.jsonl"
"""


class Verify(ProgramTest):
    def verify(self, *arguments, status=0, **variables):
        return self.run_program("tunecache", "verify", *arguments, status=status, **variables)

    def report(self, *arguments, **keywords):
        return json.loads(self.verify("--json", *arguments, **keywords).stdout)

    def test_a_sound_program_is_exact_and_leaves_nothing_behind(self):
        report = self.report("--", PLANTED)
        self.assertEqual((report["guarantee"], report["first_difference"]), ("exact", None))
        names = ["cold", "warm", "warm again", "retuned", "shuffled 1", "shuffled 2", "tuning off"]
        self.assertEqual([run["name"] for run in report["runs"]], names)
        self.assertEqual([path for path in self.dir.rglob("*") if path.is_file()], [])

    def test_a_generator_that_is_not_restored_is_named(self):
        done = self.verify("--expect", "replay", "--", PLANTED, "counter", status=1)
        self.assertIn("the run 'warm' differs from 'cold'", done.stdout)
        self.assertIn("first launch whose outputs differ: 'draw_noise' [240], call 2, on rank 0", done.stdout)
        self.assertIn("hint: only runs that tune differ", done.stdout)
        self.assertIn("guarantee: none", done.stdout)

    def test_traces_that_differ_fail_though_the_output_hides_it(self):
        report = self.report("--match", "^digest", "--", PLANTED, "atomic", status=1)
        self.assertEqual((report["guarantee"], report["first_difference"]["name"]), ("none", "add_up"))

    def test_tunings_that_agree_by_luck_are_not_exact(self):
        self.assertIn("'lucky_sum' is orderDependent", self.verify("--", PLANTED, "shape", status=1).stdout)
        self.assertEqual(self.report("--expect", "replay", "--", PLANTED, "shape")["guarantee"], "replay")

    def test_agreement_without_tuning_or_content_is_no_verdict(self):
        self.assertIn("saved no tuned entry", self.verify("--", "echo", "done", status=2).stderr)
        self.assertIn("only empty text", self.verify("--match", "digest (x*)", "--", PLANTED, status=2).stderr)

    def test_kept_runs_are_private(self):
        self.verify("--scratch", "new/runs", "--", "sh", "-c", "echo $$", status=1)
        for directory in self.dir / "new", *self.dir.glob("new/runs/*"):
            self.assertEqual(directory.stat().st_mode & 0o077, 0, directory)

    def test_a_report_keeps_the_file_of_another_kind_that_it_replaces(self):
        for name in "report.xml", "golden.json":
            (self.dir / name).write_text("mine")
        for _ in range(2):
            self.verify("--junit", "report.xml", "--record", "golden.json", "--", PLANTED)
        self.assertEqual([path.read_text() for path in self.dir.glob("*.old-*")], ["mine", "mine"])

    def test_a_kernel_that_the_tuner_refuses_is_named(self):
        done = self.verify("--", PLANTED, "generator", status=1)
        self.assertIn("it ended while tuning 'draw_noise' [240], call 1, on rank 0\nguarantee: none", done.stdout)

    def test_a_float_atomic_is_named(self):
        report = self.report("--", PLANTED, "atomic", status=1)
        self.assertEqual((report["guarantee"], report["first_difference"]["name"]), ("none", "add_up"))

    @needs_mpi
    def test_a_sum_that_depends_on_the_rank_count_is_named(self):
        options = ["--ranks", "1,2", "--shuffles", "0", "--launcher", f"'{MPIEXEC}' -n {{ranks}}"]
        report = self.report(*options, "--", PLANTED, "ranks", status=1)
        self.assertEqual((report["guarantee"], report["first_difference"]["name"]), ("replay", "normalise"))
        self.assertEqual([call["name"] for call in report["partial_results"]], ["add_up"])

    @needs_mpi
    def test_padded_arrays_are_compared_between_rank_counts(self):
        def options(ranks):
            return ["--ranks", ranks, "--shuffles", "0", "--launcher", f"'{MPIEXEC}' -n {{ranks}}", "--", PLANTED]

        self.assertEqual(self.report(*options("1,2,3,4"), "boxes")["guarantee"], "exact")
        first = self.report(*options("1,3"), "boxes", "value", status=1)["first_difference"]
        self.assertEqual((first["name"], first["output"], first.get("misplaced")), ("step", "v", None))
        text = self.verify(*options("1,4"), "boxes", "place", status=1).stdout
        self.assertIn("'step' [3], call 1, over all ranks\nits output 'v' has the same values, but at other", text)

    def test_replay_passes_only_where_it_is_expected(self):
        self.assertEqual(self.report("--", "sh", "-c", REPLAYS, status=1)["guarantee"], "replay")
        self.assertTrue(self.report("--expect", "Replay", "--", "sh", "-c", REPLAYS)["passed"])

    def test_each_run_gets_its_settings_whatever_the_users_are(self):
        script = 'echo "$QUDA_ENABLE_TUNING$REPROTUNE_ENABLE_TUNING ${REPROTUNE_SHUFFLE-_}$REPROTUNE_BASE_CACHE $0"'
        options = ["--ranks", "2,1", "--expect", "replay", "--", "sh", "-c", TUNES + script, "{ranks}"]
        report = self.report(*options, ENABLE_TUNING=0, SHUFFLE=9, BASE_CACHE="base")
        expected = ["11 _ 2"] * 4 + ["11 1 2", "11 2 2", "00 _ 2"] + ["11 _ 1"] * 2
        self.assertEqual([run["result"] for run in report["runs"]], expected)

    def test_words_reach_the_command_unchanged(self):
        words = ["$(touch x); *", "[a,b]", "", "--json", "--", "verify"]
        (self.dir / "tunes").write_text(TUNES + 'exec "$@"')
        report = self.report("--launcher", "sh tunes env 'A=b c' printf \"%s|\" n={ranks}", "--", *words)
        self.assertEqual(report["runs"][0]["result"], "|".join(["n=1", *words, ""]))
        self.assertFalse((self.dir / "x").exists())

    def test_scratch_a_fresh_directory_and_standard_input(self):
        (self.dir / "input").write_text("text")
        script = TUNES + 'ls "$0"; tee "$0/copy"'
        report = self.report("--scratch", "my runs", "--keep", "--input", "input", "--", "sh", "-c", script, "{dir}")
        self.assertEqual({run["result"] for run in report["runs"]}, {"text"})
        self.assertEqual(len(list(self.dir.glob("my runs/*/*/dir/copy"))), 7)

    def test_kept_files_go_only_with_the_same_invocation(self):
        for word in "one", "two", "one":
            self.verify("--scratch", "kept", "--keep", "--", "sh", "-c", TUNES + "echo $0", word)
        self.assertCountEqual([path.read_text() for path in self.dir.glob("kept/*/cold/stdout")], ["one\n", "two\n"])

    def test_only_the_digest_counts_where_there_is_one(self):
        for form in '{"seconds": %s, "digest": "0123abcd"}', "seconds %s\ndigest:  0123abcd\n":
            report = self.report("--", "sh", "-c", TUNES + 'printf "$0" $$', form)
            self.assertEqual(report["runs"][0]["result"], "0123abcd")

    def test_a_first_run_without_a_result_is_an_error(self):
        self.assertIn("nothing to compare", self.verify("--", "true", status=2).stderr)
        error = self.verify("--", "sh", "-c", "echo usage; echo why >&2; exit 1", status=2).stderr
        self.assertIn("(exit status 1); its stderr ends 'why'", error)

    def test_a_later_crash_breaks_every_guarantee(self):
        script = '[ -z "$REPROTUNE_SHUFFLE" ] || kill -9 $$; echo 1'
        self.assertEqual(self.report("--expect", "replay", "--", "sh", "-c", script, status=1)["guarantee"], "none")

    def test_a_recorded_result_catches_a_later_change_and_names_its_kernel(self):
        self.verify("--record", "golden.json", "--", PLANTED)
        recorded = (self.dir / "golden.json").read_text()
        self.verify("--against", "golden.json", "--", PLANTED)
        options = ["--against", "golden.json", "--record", "golden.json", "--expect", "none"]
        report = self.report(*options, "--", PLANTED, "counter", status=1)
        self.assertEqual(report["runs"][-1]["first_difference"]["name"], "draw_noise")
        self.assertEqual((self.dir / "golden.json").read_text(), recorded)

    def test_a_result_recorded_under_replay_brings_its_cache(self):
        self.verify("--expect", "replay", "--record", "golden.json", "--", "sh", "-c", REPLAYS)
        options = ["--expect", "replay", "--against", "golden.json", "--", "sh", "-c"]
        self.assertEqual(self.report(*options, REPLAYS)["runs"][-1]["result"], "1")
        self.verify(*options, REPLAYS + "echo changed", status=1)

    def test_bad_files_are_found_before_any_run(self):
        (self.dir / "other.json").write_text("[1]")
        for option, file in ("--against", "other.json"), ("--against", "missing"), ("--junit", "missing/report.xml"):
            self.assertIn(file, self.verify(option, file, "--", "touch", "ran", status=2).stderr)
        self.assertFalse((self.dir / "ran").exists())

    def test_no_verdict_replaces_a_junit_report_that_passed(self):
        self.verify("--junit", "report.xml", "--", PLANTED)
        self.verify("--junit", "report.xml", "--", "sh", "-c", "echo '<lost>' >&2; exit 3", status=2)
        suite = ElementTree.parse(self.dir / "report.xml").getroot()
        self.assertEqual(suite.get("errors"), "1")
        self.assertIn("<lost>", suite.find("testcase/error").get("message"))

    def test_junit_keeps_any_output_as_text(self):
        self.report(
            "--junit",
            "report.xml",
            "--",
            "sh",
            "-c",
            r"""printf '<&"\033\377 %s \357\277\277' $REPROTUNE_SHUFFLE""",
            status=1,
        )
        suite = ElementTree.parse(self.dir / "report.xml").getroot()
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("7", "2"))
        self.assertIn('<&"\\x1b\\xff 1', suite.find("testcase[@name='shuffled 1']/failure").get("message"))

    def test_the_cmake_helper_adds_tests_that_pass_and_fail(self):
        (self.dir / "CMakeLists.txt").write_text(rf"""
            cmake_minimum_required(VERSION 3.25)
            project(user NONE)
            enable_testing()
            include("{SOURCE}/cmake/reprotuneVerify.cmake")
            add_executable(app IMPORTED)
            set_target_properties(app PROPERTIES IMPORTED_LOCATION "{PLANTED}")
            reprotune_add_verify_test(NAME sound COMMAND app MATCH "digest (\\w+);?\\[?" JUNIT sound.xml TIMEOUT 500)
            reprotune_add_verify_test(NAME faulty COMMAND app counter EXPECT replay)
            reprotune_add_verify_test(NAME ranks COMMAND sh -c "echo $N" RANKS 1 2 LAUNCHER "env N={{ranks}}")
        """)
        cmake, ctest = os.environ["REPROTUNE_TEST_CMAKE"], os.environ["REPROTUNE_TEST_CTEST"]
        context = {"cwd": self.dir, "env": self.environment(), "capture_output": True, "text": True}
        subprocess.run([cmake, "-B", "build", f"-DREPROTUNE_TUNECACHE={BIN / 'tunecache'}"], check=True, **context)
        output = subprocess.run([ctest, "--test-dir", "build", "--output-on-failure"], check=False, **context).stdout
        self.assertRegex(output, r"sound \.+ +Passed")
        self.assertIn("'draw_noise'", output)
        self.assertIn("the run '2 ranks, cold' differs from 'cold': '2' against '1'", output)
        self.assertTrue((self.dir / "build/sound.xml").exists())


if __name__ == "__main__":
    main()
