"""Saves and restarts of reprotune-lattice hmc."""

import json
import subprocess

from programs import BIN, DATA, MPIEXEC, main, needs_data, needs_mpi
from running import FERMIONS, LatticeTest


class Saves(LatticeTest):
    def test_a_restart_continues_bit_for_bit(self):
        chain = ["4x2x2x4", *FERMIONS, "--trajectories"]
        whole = self.hmc(*chain, 4, "--seed", 2**64 - 1)
        for name in ("half.nersc", "half.lime"):
            first = self.hmc(*chain, 2, "--seed", 2**64 - 1, "--save", name)
            second = self.lattice("hmc", *chain[1:], 2, "--start", name, "--save", name)
            self.assertEqual(first["delta_h_hex"] + second["delta_h_hex"], whole["delta_h_hex"])
            self.assertEqual((second["digest"], second["first_trajectory"]), (whole["digest"], 3))
            self.assertEqual(self.lattice("plaquette", name)["plaquette"], whole["plaquette"][-1])
        self.assertNotEqual(self.hmc(*chain, 4, "--seed", 2**32 - 1)["digest"], whole["digest"])

    def test_a_restart_with_other_couplings_stops_unless_it_is_meant(self):
        for name in ("chain.nersc", "chain.lime"):
            self.hmc("2x2x2x4", *FERMIONS, "--trajectories", 1, "--save", name)
            before = (self.dir / name).read_bytes()
            quenched = ["hmc", "--beta", "5.60", "--trajectories", 1, "--start", name, "--save", name]
            self.assertIn("with beta=5.6 kappa=0.12 csw=1.5, but this run has beta=5.6;", self.refused(*quenched))
            self.assertEqual((self.dir / name).read_bytes(), before)
            self.lattice(*quenched, "--new-couplings")
            self.lattice(*quenched)
            self.assertEqual([path.read_bytes() for path in self.dir.glob(f"{name}.old-*")], [before])

    def test_another_chains_checkpoint_is_kept(self):
        chain = ["2x2x2x4", "--beta", 5.6, "--steps", 2, "--save", "chain", "--trajectories"]
        for _ in range(2):
            self.hmc(*chain, 3)
        before = (self.dir / "chain").read_bytes()
        self.hmc(*chain, 2, "--save-every", 1)
        self.assertEqual([path.read_bytes() for path in self.dir.glob("chain.old-*")], [before])

    def test_a_new_seed_makes_another_chain(self):
        chain = ["--beta", 5.6, "--steps", 2, "--trajectories", 1, "--save", "chain"]
        self.hmc("2x2x2x4", *chain)
        before = (self.dir / "chain").read_bytes()
        for _ in range(2):
            self.lattice("hmc", *chain, "--start", "chain", "--seed", 99)
        self.assertEqual([path.read_bytes() for path in self.dir.glob("chain.old-*")], [before])

    @needs_mpi
    def test_a_save_is_the_same_from_any_ranks(self):
        chain = ["4x4x2x6", "--beta", 5.6, "--steps", 5, "--trajectories", 1, "--save"]
        self.hmc(*chain, "one")
        self.hmc(*chain, "four", "--grid", "2x1x1x2", ranks=4)
        self.assertEqual((self.dir / "one").read_bytes(), (self.dir / "four").read_bytes())

    @needs_data
    def test_a_field_in_single_precision_starts_an_exact_chain(self):
        start = ["--start", DATA / "gauge" / "milc_4x4x4x4.ildg"]
        report = self.lattice("hmc", "--beta", 5.6, *start, "--tau", 1e-6, "--steps", 1, "--trajectories", 1)
        self.assertLess(abs(report["delta_h"][0]), 1e-10)

    def test_a_failed_first_trajectory_exits_1_and_saves_nothing(self):
        (self.dir / "last").write_text("an earlier field")
        report = self.hmc("2x2x2x4", *FERMIONS, "--trajectories", 2, "--max-iter", 3, "--save", "last", status=1)
        self.assertEqual(report["delta_h"], [])
        self.assertIn("limit of 3 iterations", report["cause"])
        self.assertEqual((self.dir / "last").read_text(), "an earlier field")

    def test_a_later_failed_solve_saves_the_last_whole_trajectory(self):
        """Solves take longer as the field leaves the cold start."""
        chain = ["2x2x2x4", *FERMIONS, "--start", "cold", "--warmup", 99, "--trajectories"]
        report = self.hmc(*chain, 99, "--max-iter", 45, "--save", "last", status=1)
        self.assertTrue(report["delta_h"])
        self.hmc(*chain, len(report["delta_h"]), "--save", "whole")
        self.assertEqual((self.dir / "last").read_bytes(), (self.dir / "whole").read_bytes())

    def test_a_killed_chain_goes_on_from_its_checkpoint(self):
        chain = ["2x2x2x2", "--beta", "5", "--steps", "3", "--trajectories"]
        command = [BIN / "reprotune-lattice", "hmc", "--lattice", *chain, "1e9", "--save", "field", "--save-every", "3"]
        environment = self.environment(ENABLE_TUNING=0)
        with subprocess.Popen(command, cwd=self.dir, env=environment, stdout=subprocess.PIPE) as running:
            for _ in range(4):
                running.stdout.readline()
            running.kill()
        resumed = self.hmc(*chain, 2, "--start", "field")
        done = resumed["first_trajectory"] - 1
        self.assertEqual(done % 3, 0)
        self.assertEqual(resumed["digest"], self.hmc(*chain, done + 2)["digest"])

    def test_a_full_disk_ends_no_chain_and_loses_no_report(self):
        chain = ["2x2x2x4", "--beta", 5, "--steps", 3, "--trajectories", 2]
        saves = ["--save", "/dev/full", "--save-every", 1, "--json"]
        options = {"status": 2, "ranks": 2 if MPIEXEC else None, "ENABLE_TUNING": 0}
        done = self.run_program("reprotune-lattice", "hmc", "--lattice", *chain, *saves, **options)
        self.assert_same_chain(json.loads(done.stdout), self.hmc(*chain))
        self.assertIn("warning: no checkpoint of trajectory 1: cannot write /dev/full", done.stderr)
        self.assertEqual(done.stderr.count("error: cannot write /dev/full"), 1)

    def test_a_save_follows_a_link_to_a_file_that_is_yet_to_be_made(self):
        (self.dir / "scratch").mkdir()
        (self.dir / "link").symlink_to("scratch/field")
        self.saved_field("link", "2x2x2x2", "cold")
        self.assertTrue((self.dir / "link").is_symlink())
        self.assertEqual(self.lattice("plaquette", "scratch/field")["plaquette"], 1)


if __name__ == "__main__":
    main()
