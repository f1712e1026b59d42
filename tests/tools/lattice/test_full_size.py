"""The experiment on a lattice that fills a GPU, and the long checks of the physics. Each test prints what it found."""

import json
import math
import os
from concurrent.futures import ThreadPoolExecutor

from programs import BIN, SOURCE, main, needs_mpi
from running import EXPERIMENT, REDUCTIONS, LatticeTest, binned


class ExperimentTest(LatticeTest):
    def row(self, label, ranks=4, extents="24x24x24x64", **variables):
        report = self.hmc(
            extents, "--grid", f"1x1x1x{ranks}", *EXPERIMENT, ranks=ranks, **{"ENABLE_TUNING": 1, **variables}
        )
        fields = ["device", "ranks", "delta_h", "delta_h_hex", "digest", "tuned", "tuning_seconds", "seconds"]
        print(
            f"\n{label}:", *(f"{field}={report[field]}" for field in [*fields, "peak_device_bytes"]), end="", flush=True
        )
        return report


@needs_mpi
class Replay(ExperimentTest):
    def tune_until_delta_h_differs(self, most, **options):
        """Returns the runs that tuned the caches 0, 1 and so on. Timing often picks the same shapes twice."""
        runs = []
        while len({run["delta_h"][0] for run in runs}) < 2:
            self.assertLess(len(runs), most, "all these tunings gave one delta H")
            runs.append(self.row(f"tuning {len(runs)}", RESOURCE_PATH=len(runs), DETERMINISM="replay", **options))
        return runs

    def test_tunings_differ_and_each_equals_its_rerun(self):
        runs = self.tune_until_delta_h_differs(12)
        for cache in (0, len(runs) - 1):
            warm = self.row(f"rerun {cache}", RESOURCE_PATH=cache, DETERMINISM="replay")
            self.assert_same_chain(warm, runs[cache])
            self.assertEqual(warm["tuned"], 0)

    def test_bisect_names_the_reductions_and_the_host_replays(self):
        small = {"ranks": 1, "extents": "8x8x8x8"}
        runs = self.tune_until_delta_h_differs(30, **small)
        on_host = {"BACKEND": "host", "DEVICE": runs[0]["device"], "ON_MISS": "error", "DETERMINISM": "replay"}
        self.assert_same_chain(self.row("on the host", RESOURCE_PATH=0, **small, **on_host), runs[0])
        command = ["--", BIN / "reprotune-lattice", "hmc", "--lattice", "8x8x8x8"]
        bisect = ["bisect", 0, len(runs) - 1, "--json", *command, *EXPERIMENT]
        result = json.loads(self.run_program("tunecache", *bisect, DETERMINISM="replay").stdout)
        names = [entry["name"] for entry in result["guilty"]]
        print(f"\n{result['runs']} runs name {names} of {result['differing']} entries that differ")
        self.assertTrue(names)
        self.assertLessEqual(set(names), REDUCTIONS)


@needs_mpi
class Exact(ExperimentTest):
    def test_there_is_one_delta_h(self):
        cold = self.row("cold")
        others = [self.row("warm"), self.row("retuned", RESOURCE_PATH="again"), self.row("tuning off", ENABLE_TUNING=0)]
        self.assertEqual([report["tuned"] for report in others], [0, cold["tuned"], 0])
        others += [self.row("cold", ranks, RESOURCE_PATH=ranks) for ranks in (2, 1)]
        for report in others:
            self.assert_same_chain(report, cold)

    def test_the_host_gives_the_same_bits(self):
        on_gpu = self.row("GPU", 1, "8x8x8x8")
        self.assert_same_chain(self.row("host", 1, "8x8x8x8", BACKEND="host"), on_gpu)
        self.assertIn(on_gpu["delta_h_hex"][0], (SOURCE / "README.md").read_text())


class EnsembleTest(LatticeTest):
    def assert_ensemble(self, chains, expected, expected_error):
        """The first 100 trajectories of each chain are dropped, and the rest make bins of 100."""
        plaquettes = [value for chain in chains for value in chain["plaquette"][100:]]
        weights = [math.exp(-change) for chain in chains for change in chain["delta_h"][100:]]
        (plaquette, error), (weight, weight_error) = binned(plaquettes, 100), binned(weights, 100)
        print(f"\n{len(plaquettes)} trajectories: plaquette {plaquette:.6f} +- {error:.6f},", end=" ")
        print(f"exp(-dH) {weight:.4f} +- {weight_error:.4f}, acceptance {chains[0]['acceptance']:.2f}")
        self.assertLessEqual(error, 5e-4)
        self.assertAlmostEqual(plaquette, expected, delta=3 * math.hypot(error, expected_error))
        self.assertAlmostEqual(weight, 1, delta=3 * weight_error)


class PureGauge(EnsembleTest):
    def test_the_plaquette_at_beta_6(self):
        chain = ["--beta", 6, "--start", "cold", "--warmup", 30, "--steps", 20, "--trajectories", 2100]
        self.assert_ensemble([self.hmc("16x16x16x16", *chain, ENABLE_TUNING=1)], 0.59368, 0)


class TwoFlavours(EnsembleTest):
    def test_the_plaquette_is_that_of_tmlqcd(self):
        """So small a lattice cannot fill a GPU, so each core runs a chain of its own."""
        chain = ["--beta", 5.6, "--kappa", 0.138, "--csw", 1.76, "--steps", 6, "--force-tol", 1e-5, "--tol", 1e-9]
        chain += ["--warmup", 20, "--trajectories", 400]
        cores = os.sched_getaffinity(0)
        with ThreadPoolExecutor(len(cores), initializer=lambda: os.sched_setaffinity(0, {cores.pop()})) as pool:
            chains = list(pool.map(lambda seed: self.hmc("4x4x4x4", *chain, "--seed", seed), range(16)))
        self.assert_ensemble(chains, 0.5905, 3e-4)


if __name__ == "__main__":
    main()
