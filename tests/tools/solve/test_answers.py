"""reprotune-solve gives right answers, and says why when it cannot."""

import contextlib
import os
import pty
import subprocess

from programs import BACKEND, BIN, DATA, main, needs_data
from solving import SolveTest, poisson, read_symmetric, residual, scattered, stencil

MATRICES = DATA / "matrices"


class Solutions(SolveTest):
    def test_the_written_solution_has_the_reported_residual(self):
        report = self.solve("--poisson", 7, "--out", "x.mtx")
        self.assertEqual((report["converged"], report["backend"], report["ranks"]), (True, BACKEND, 1))
        self.assertLessEqual(report["residual"], 1e-8)
        self.assertEqual(float.fromhex(report["residual_hex"]), report["residual"])
        self.assertAlmostEqual(residual(poisson(7), self.written()), report["residual"], delta=1e-14)
        self.assert_same_bits(self.solve(self.write_matrix(poisson(7))), report)

    @needs_data
    def test_an_ill_conditioned_stiffness_matrix_converges(self):
        self.solve(MATRICES / "bcsstk13.mtx", "--out", "x.mtx")
        self.assertLessEqual(residual(read_symmetric(MATRICES / "bcsstk13.mtx"), self.written()), 1e-8)

    def test_a_zero_right_hand_side_gives_zero(self):
        report = self.solve("--poisson", 2, "--rhs", self.write_rhs([0] * 8), "--out", "x.mtx")
        self.assertEqual((report["iterations"], report["residual"], self.written()), (0, 0, [0] * 8))

    def test_one_unknown_is_written_with_all_its_digits(self):
        self.solve("--poisson", 1, "--out", "x.mtx")
        self.assertEqual(self.written(), [1 / 6])

    def test_huge_and_tiny_numbers_do_no_harm(self):
        for of_matrix, of_rhs in [(1e200, 1e200), (1e-200, 1), (1e300, 1e10), (1, 1e-200)]:
            with self.subTest(matrix=of_matrix, rhs=of_rhs):
                entries = {at: value * of_matrix for at, value in scattered(20).items()}
                rhs = [of_rhs * (row - 7) for row in range(20)]
                self.solve(self.write_matrix(entries), "--rhs", self.write_rhs(rhs), "--out", "x.mtx")
                self.assertLessEqual(residual(entries, self.written(), rhs), 1e-8)

    def test_gcr_solves_convection_and_diffusion(self):
        entries = stencil(12, 2, 4.0, behind=-1.7, ahead=-0.3)
        self.solve(self.write_matrix(entries), "--solver", "gcr", "--blocks", 5, "--restart", 6, "--out", "x.mtx")
        self.assertLessEqual(residual(entries, self.written()), 1e-8)

    def test_multishift_writes_a_column_for_each_shift(self):
        shifts = [0.5, -0.25, 100]
        options = ["--solver", "multishift", "--shifts", ",".join(map(str, shifts)), "--rhs", "point"]
        report = self.solve("--poisson", 5, *options, "--out", "x.mtx")
        self.assertEqual([entry["shift"] for entry in report["shifts"]], shifts)
        for entry, column in zip(report["shifts"], self.written_columns()):
            actual = residual(poisson(5), column, [1] + [0] * 124, entry["shift"])
            self.assertLessEqual(actual, 1e-8)
            self.assertAlmostEqual(actual, entry["residual"], delta=1e-14)


class Failures(SolveTest):
    def assert_fails(self, outcome, cause, *arguments):
        report = self.solve(*arguments, status=1)
        self.assertEqual((report["converged"], report["outcome"]), (False, outcome))
        self.assertIn(cause, report["cause"])
        return report

    def test_a_matrix_that_is_not_positive_definite_is_named(self):
        for entries, evidence in [
            (stencil(3, 1, 4.0, ahead=-2.0), "entry (1, 2) is -2, but (2, 1) is -1"),
            (stencil(3, 1, -4.0), "diagonal entry (1, 1) is -4"),
            (stencil(2, 1, 1.0, 2.0, 2.0), "the 2 x 2 submatrix of rows 1 and 2"),
            (stencil(9, 1, 1.5), "iteration 1 found a direction"),
        ]:
            with self.subTest(evidence):
                cause = "not symmetric positive definite: " + evidence
                self.assert_fails("not_positive_definite", cause, self.write_matrix(entries), "--out", "x.mtx")
                self.assertFalse((self.dir / "x.mtx").exists())

    def test_a_tolerance_out_of_reach_stagnates(self):
        for solver in ("cg", "gcr"):
            arguments = [self.write_matrix(scattered(100)), "--solver", solver, "--tol", 1e-30]
            self.assertLess(self.assert_fails("stagnated", "rounding errors", *arguments)["residual"], 1e-14)

    def test_the_iteration_limit_is_named_on_standard_error(self):
        done = self.run_solve("--poisson", 5, "--max-iter", 2, status=1)
        self.assertIn("not converged: the limit of 2 iterations", done.stderr)
        self.assertIn("iterations  2\n", done.stdout)

    def test_a_solution_beyond_double_is_no_success(self):
        arguments = [self.write_matrix({(0, 0): 1e-200}), "--rhs", self.write_rhs([1e200])]
        self.assert_fails("breakdown", "beyond the range of double", *arguments)

    @needs_data
    def test_gcr_names_a_breakdown(self):
        self.assert_fails("breakdown", "nearly orthogonal", MATRICES / "west0067.mtx", "--solver", "gcr")


class CommandLine(SolveTest):
    def assert_refused(self, message, *arguments):
        done = self.run_solve(*arguments, "--json", status=2)
        self.assertEqual((done.stdout, done.stderr.count("\n")), ("", 1), done.stderr)
        self.assertIn(message, done.stderr)

    def test_bad_usage_is_one_line(self):
        self.assert_refused("a matrix file or --poisson N is required")
        self.assert_refused("--tol", "--poisson", 2, "--tol", "nan")
        self.assert_refused("needs --solver gcr", "--poisson", 2, "--blocks", 2)
        self.assert_refused("needs --shifts", "--poisson", 2, "--solver", "multishift")

    def test_counts_are_decimal_however_they_are_spelt(self):
        report = self.solve("--poisson", "010", "--max-iter", "1e1", status=1)
        self.assertEqual((report["rows"], report["iterations"]), (1000, 10))

    def test_bad_input_loses_nothing(self):
        (self.dir / "x.mtx").write_text("precious")
        self.assert_refused(
            "b.mtx:2: the size is 3 x 1", "--poisson", 2, "--rhs", self.write_rhs([1] * 3), "--out=x.mtx"
        )
        self.assert_refused("would overwrite the input", "x.mtx", "--out", "./x.mtx")
        self.assert_refused("cannot write absent/x.mtx: No such file", "--poisson", 2, "--out", "absent/x.mtx")
        self.assertEqual((self.dir / "x.mtx").read_text(), "precious")
        self.assertEqual(sorted(path.name for path in self.dir.iterdir() if path.is_file()), ["b.mtx", "x.mtx"])

    def start(self, *arguments, **streams):
        command = [BIN / "reprotune-solve", *arguments]
        return subprocess.run(command, env=self.environment(ENABLE_TUNING=0), timeout=500, check=False, **streams)

    def test_a_matrix_may_come_through_a_pipe(self):
        text = (self.dir / self.write_matrix(poisson(2))).read_bytes()
        done = self.start("/dev/stdin", input=text, capture_output=True)
        self.assertIn(b"cg on 8 rows: converged", done.stdout)
        self.assertNotIn(b"iteration", done.stderr)

    def test_a_failed_write_to_standard_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = self.start("--poisson", "2", stdout=full, stderr=subprocess.PIPE)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"cannot write to standard output", done.stderr)

    def test_progress_shows_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.start("--poisson", "3", stdout=subprocess.DEVNULL, stderr=terminal)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(screen, 4096):
                shown += part
        self.assertIn(b"iteration 1, residual", shown)


if __name__ == "__main__":
    main()
