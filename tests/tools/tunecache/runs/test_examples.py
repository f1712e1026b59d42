"""The walk in tunecache-examples/README.md, and `verify` on several ranks of the real solver."""

import json
import os
import re
import shutil
import subprocess

from programs import BIN, MPIEXEC, SOURCE, ProgramTest, main, needs_mpi

EXAMPLES = SOURCE / "tunecache-examples"


class Examples(ProgramTest):
    def test_the_walk_prints_what_it_shows_and_changes_no_cache(self):
        lines = "".join(
            re.findall(r"```console\n(.*?)```", (EXAMPLES / "README.md").read_text(), re.DOTALL)
        ).splitlines()
        script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
        shown = [line for line in lines if not line.startswith("$ ")]
        copy = shutil.copytree(EXAMPLES, self.dir / "examples")
        environment = self.environment(TUNE_BUDGET_MS=5)
        environment.update(PATH=f"{BIN}:{os.environ['PATH']}", COLUMNS="120")
        done = subprocess.run(
            ["sh", "-c", script], cwd=copy, env=environment, capture_output=True, encoding="utf-8", check=False
        )

        pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line + "\n") for line in shown)
        self.assertRegex(done.stdout, rf"\A{pattern}\Z", done.stderr)
        self.assertEqual(done.returncode, 0)
        self.assertEqual(
            *({p.relative_to(root): p.read_bytes() for p in root.glob("*/*")} for root in (copy, EXAMPLES))
        )

    @needs_mpi
    def test_the_solver_is_exact_across_rank_counts_and_so_are_its_traces(self):
        # Its count of ranks is part of the result here, so that the traces are compared.
        options = ["--ranks", "1,3", "--shuffles", "0", "--launcher", f"'{MPIEXEC}' -n {{ranks}}", "--json"]
        options += ["--match", r"^(?:digest|ranks) +(\w+)"]
        solver = [BIN / "reprotune-solve", "--poisson", "6", "--solver", "gcr", "--rhs", "point"]
        done = self.run_program("tunecache", "verify", *options, "--", *solver, status=1, TUNE_BUDGET_MS=5)
        report = json.loads(done.stdout)
        self.assertEqual([run["name"] for run in report["runs"] if not run["same"]], ["3 ranks, cold"])
        self.assertEqual(len({run["result"].split()[0] for run in report["runs"]}), 1)
        self.assertEqual((report["first_difference"], report["partial_results"]), (None, []))


if __name__ == "__main__":
    main()
