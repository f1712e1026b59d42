"""`tunecache locate` on a plain CUDA program with planted faults, and on sound programs."""

import json
import os

from programs import BIN, MPIEXEC, ProgramTest, main, needs_mpi

FAULTS = os.environ.get("REPROTUNE_TEST_FAULTS")
HISTOGRAM = "histogram(float const*, float*, bool)"


class LocateTest(ProgramTest):
    def locate(self, *options, scene, status):
        done = self.run_program("tunecache", "locate", "--json", *options, "--", FAULTS, *scene.split(), status=status)
        return json.loads(done.stdout)

    def assert_names(self, scene, *options, **expected):
        """The scene's fault is named, and there is no alarm without it."""
        found = self.locate(*options, scene=scene, status=1)["first_difference"]
        self.assertEqual({name: found[name] for name in expected}, expected)
        self.assertEqual(self.locate(*options, scene=f"{scene} sound", status=0)["contained"], [])
        return found


class Kernels(LocateTest):
    def test_a_float_atomic(self):
        found = self.assert_names(
            "atomic", kernel=HISTOGRAM, call=2, launch=3, cause="kernel", outputs=["argument 2"], range="binning"
        )
        self.assertEqual([shape["block"] for shape in found["shapes"]], [[256, 1, 1]] * 2)
        self.assertTrue(found["stack"][-1].startswith("main at "), found["stack"])

    def test_a_missing_barrier(self):
        self.assert_names("barrier", kernel="reverse(float const*, float*, bool)", cause="kernel")

    def test_a_fault_inside_a_graph(self):
        found = self.assert_names("graph", launch=1, cause="kernel")
        self.assertEqual([name.split("(")[0] for name in found["kernels"]], ["fill", "histogram", "histogram", "scale"])

    def test_a_graph_that_copies_its_result_to_the_host(self):
        self.assert_names("graph-copy", launch=1, reaches_host=True)

    def test_an_updated_graph_is_followed_or_is_not_called_agreement(self):
        self.assert_names("graph-update", launch=1, cause="kernel")
        self.assertEqual([each["launch"] for each in self.locate(scene="graph-child sound", status=2)["unseen"]], [1])

    def test_a_difference_that_never_spreads_is_listed_apart(self):
        for scene, status in ("scratch", 1), ("scratch sound", 0):
            report = self.locate(scene=scene, status=status)
            self.assertEqual([each["kernel"].split("(")[0] for each in report["contained"]], ["countBlocks"])

    def test_a_launch_that_only_one_run_makes(self):
        report = self.locate(scene="sequence", status=1)
        self.assertIsNone(report["first_difference"])
        self.assertEqual([each["counts"] for each in report["sequence"]], [[0, 1]])

    def test_a_window(self):
        self.locate("--launches", "1:2", "--match", "^(digest)", scene="atomic", status=0)
        late = self.locate("--launches", "4:", scene="atomic", status=1)
        self.assertEqual(late["first_difference"]["cause"], "earlier")


class FromTheHost(LocateTest):
    def test_an_argument(self):
        self.assert_names("argument", cause="argument", inputs=["argument 2"], launch=1)

    def test_a_copy(self):
        for scene, reader in ("copy", "scale("), ("constant", "scaleByConstant("), ("struct", "fillSeeded("):
            self.assertIn(reader, self.assert_names(scene, cause="host")["spreads_to"]["kernel"])


class Memory(LocateTest):
    def test_each_kind_of_allocator(self):
        for scene in "managed", "pool", "stream-ordered", "virtual":
            with self.subTest(scene):
                self.assert_names(scene, kernel=HISTOGRAM, cause="kernel", outputs=["argument 2"])

    def test_memory_that_cuda_did_not_allocate_is_not_called_agreement(self):
        self.assertEqual([each["launch"] for each in self.locate(scene="malloc sound", status=2)["unseen"]], [5])

    def test_a_variable(self):
        self.assert_names("variable", launch=2, cause="kernel", outputs=["the variable tally"])

    def test_pointers_that_the_host_has_stored_are_followed(self):
        self.assert_names("table", launch=2, cause="kernel", outputs=["array 2 behind argument 1"])

    def test_pointers_that_a_kernel_has_stored_need_all_memory(self):
        self.assertEqual(self.locate(scene="hidden", status=1)["first_difference"]["cause"], "unseen")
        found = self.locate("--all-memory", scene="hidden", status=1)["first_difference"]
        self.assertEqual((found["launch"], found["cause"]), (3, "kernel"))


class Processes(LocateTest):
    def test_threads_with_streams_in_one_pool(self):
        self.assert_names("threads", kernel=HISTOGRAM, call=2, cause="kernel")

    def test_a_child_that_ends_without_notice(self):
        self.assert_names("child", kernel=HISTOGRAM, call=2, cause="kernel")

    @needs_mpi
    def test_one_of_two_ranks(self):
        self.assert_names("rank", "--launcher", f"{MPIEXEC} -n 2", kernel=HISTOGRAM, rank=1, cause="kernel")

    def test_kernels_that_wait_do_not_hang_and_are_not_called_agreement(self):
        for options in [], ["--each"]:
            report = self.locate("--patience", 0.2, *options, scene="waits sound", status=2)
            unseen = [each["kernel"].split("(")[0] for each in report["unseen"]]
            self.assertEqual(unseen, ["ncclDevKernel_Stub", "raiseFlag", "awaitFlag"])


class Replays(LocateTest):
    def test_all_that_differ_from_themselves_are_listed(self):
        found = self.locate("--each", scene="scratch", status=1)["differ_from_themselves"]
        self.assertEqual(
            [(each["kernel"].split("(")[0], each["count"]) for each in found], [("countBlocks", 1), ("histogram", 1)]
        )

    def test_a_replay_leaves_what_one_launch_leaves(self):
        for scene in "pool", "managed", "variable", "table", "graph", "threads":
            with self.subTest(scene):
                script = f'"$0" {scene} sound > printed'
                self.run_program("tunecache", "locate", "--each", "--", "sh", "-c", script, FAULTS)
                self.assertEqual((self.dir / "printed").read_text(), self.run_program(FAULTS, scene, "sound").stdout)


class OurOwn(LocateTest):
    def test_verify_names_the_kernel_of_a_program_without_traces(self):
        done = self.run_program("tunecache", "verify", "--shuffles", 0, "--", FAULTS, "atomic", status=1)
        self.assertIn(f"the runs part at launch 3, call 2 of {HISTOGRAM}", done.stdout)

    def test_two_caches_part_at_a_reduction_and_one_does_not(self):
        solve = ["--poisson", 24]
        for seed in 1, 2:
            self.run_program("reprotune-solve", *solve, DETERMINISM="replay", SHUFFLE=seed, RESOURCE_PATH=seed)
        command = ["--json", "--", BIN / "reprotune-solve", *solve]
        self.run_program("tunecache", "locate", "--caches", 1, 1, *command, DETERMINISM="replay")
        done = self.run_program("tunecache", "locate", "--caches", 1, 2, *command, DETERMINISM="replay", status=1)
        found = json.loads(done.stdout)["first_difference"]
        self.assertEqual(found["cause"], "shape")
        self.assertIn("Reduction", found["kernel"])


if __name__ == "__main__":
    main()
