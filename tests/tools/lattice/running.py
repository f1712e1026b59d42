"""What the tests of reprotune-lattice share."""

import math
import statistics

from programs import ProgramTest

TRAJECTORY = ("--beta", 5.6, "--kappa", 0.12, "--csw", 1.0, "--start", "hot", "--trajectories", 1)
TRAJECTORY += ("--steps", 4, "--tau", 0.05)
EXPERIMENT = (*TRAJECTORY, "--solver", "gcr")
FERMIONS = ("--beta", 5.6, "--kappa", 0.12, "--csw", 1.5, "--steps", 2, "--tau", 0.2)
REDUCTIONS = {"norm2", "plaquette", "spinorAxpyDot", "spinorAxpyNorm2", "spinorDot", "sum"}


class LatticeTest(ProgramTest):
    """Tuning is off unless a test asks for it, since it takes longer than these small lattices do."""

    def lattice(self, *arguments, **options):
        return self.run_json("reprotune-lattice", *arguments, **{"ENABLE_TUNING": 0, **options})

    def hmc(self, extents, *arguments, **options):
        return self.lattice("hmc", "--lattice", extents, *arguments, **options)

    def saved_field(self, name, extents, start):
        self.hmc(extents, "--beta", 1, "--trajectories", 0, "--start", start, "--save", name)
        return name

    def refused(self, *arguments, **options):
        """Returns the message."""
        done = self.run_program("reprotune-lattice", *arguments, status=2, **options)
        self.assertEqual(done.stdout, "")
        self.assertEqual(done.stderr.count("reprotune-lattice: error"), 1, done.stderr)
        return done.stderr

    def assert_same_chain(self, report, expected):
        for field in ("delta_h_hex", "plaquette", "accepted", "iterations", "digest"):
            self.assertEqual(report[field], expected[field], field)


def binned(values, size):
    """The mean and its error, from the means of bins of that many values."""
    bins = [statistics.fmean(values[i : i + size]) for i in range(0, len(values) - size + 1, size)]
    return statistics.fmean(bins), statistics.stdev(bins) / math.sqrt(len(bins))
