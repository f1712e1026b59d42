"""What the tests of the programs share: where things are, and how to run them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["REPROTUNE_TEST_SOURCE"])
BIN = Path(os.environ["REPROTUNE_TEST_BIN"])
DATA = Path(os.environ["REPROTUNE_TEST_DATA"])
BACKEND = os.environ["REPROTUNE_TEST_BACKEND"]
MPIEXEC = os.environ.get("REPROTUNE_TEST_MPIEXEC")
SKIP_STATUS = 77

needs_data = unittest.skipUnless(DATA.is_dir(), "the public data sets are not here")
needs_mpi = unittest.skipUnless(MPIEXEC, "built without MPI")


class ProgramTest(unittest.TestCase):
    """Each test has a directory of its own, `self.dir`, and none of the user's tuning variables."""

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="reprotune-test-"))
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)

    def environment(self, **variables):
        """Keywords are tuning variables without their REPROTUNE_ prefix. None unsets one."""
        result = {name: value for name, value in os.environ.items() if not name.startswith(("REPROTUNE_", "QUDA_"))}
        result["XDG_CACHE_HOME"] = str(self.dir / "xdg")
        chosen = {"BACKEND": BACKEND, "RESOURCE_PATH": self.dir / "cache", **variables}
        result.update({f"REPROTUNE_{name}": str(value) for name, value in chosen.items() if value is not None})
        return result

    def run_program(self, program, *arguments, ranks=None, status=0, **variables):
        """Runs a program of the build in `self.dir`, under MPI if `ranks` is given, and checks its exit status."""
        launcher = [MPIEXEC, "-n", str(ranks)] if ranks else []
        command = [*launcher, str(BIN / program), *map(str, arguments)]
        done = subprocess.run(
            command,
            cwd=self.dir,
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done

    def run_json(self, program, *arguments, **options):
        return json.loads(self.run_program(program, *arguments, "--json", **options).stdout)


def gpu_answers():
    return bool(shutil.which("nvidia-smi")) and subprocess.call(["nvidia-smi", "-L"], stdout=subprocess.DEVNULL) == 0


def main():
    if BACKEND == "cuda" and not (os.environ["REPROTUNE_TEST_HAS_CUDA"] == "ON" and gpu_answers()):
        print("skipped: no GPU")
        sys.exit(SKIP_STATUS)
    unittest.main(module="__main__", verbosity=2)
