"""`reprotune-lattice plaquette` on files as other programs write them, and on damaged ones."""

import gzip
import math
import struct

from gauge_formats import Field, record
from programs import DATA, MPIEXEC, ProgramTest, main, needs_data, needs_mpi

FIELD = Field(3, 2, 1, 7)


def with_byte_changed(contents):
    return contents[:-500] + bytes([contents[-500] ^ 1]) + contents[-499:]


class PlaquetteTest(ProgramTest):
    def measure(self, *arguments, **options):
        return self.run_json("reprotune-lattice", "plaquette", *arguments, ENABLE_TUNING=0, **options)

    def assert_reads(self, contents, *, field=FIELD, bits=64, checksum="verified", **options):
        (self.dir / "field").write_bytes(contents)
        report = self.measure("field", **options)
        form = "nersc" if b"BEGIN_HEADER" in contents.upper() else "ildg"
        self.assertEqual([report["format"], report["lattice"], report["checksum"]], [form, field.extents, checksum])
        self.assertAlmostEqual(report["plaquette"], field.plaquette, delta=1e-13 if bits == 64 else 1e-7)
        self.assertAlmostEqual(report["link_trace"], field.link_trace, delta=1e-13 if bits == 64 else 1e-7)
        return report

    def assert_refused(self, contents, cause, **options):
        (self.dir / "field").write_bytes(contents)
        done = self.run_program("reprotune-lattice", "plaquette", "field", status=2, ENABLE_TUNING=0, **options)
        self.assertRegex(done.stderr, "error: field" + cause)
        self.assertEqual(done.stdout, "")


class Nersc(PlaquetteTest):
    def test_rows_precisions_and_byte_orders(self):
        self.assert_reads(FIELD.nersc(2, 64, "<"))
        self.assert_reads(FIELD.nersc(3, 32, ">"), bits=32)
        self.assert_reads(FIELD.nersc(2, 32, ">", FLOATING_POINT=None), bits=32)

    def test_a_type_without_a_byte_order_has_either(self):
        self.assert_reads(FIELD.nersc(3, 64, "<", FLOATING_POINT="IEEE64"))
        self.assert_reads(FIELD.nersc(2, 32, ">", FLOATING_POINT="IEEE32"), bits=32)

    def test_a_header_as_typed(self):
        def retyped(text):
            text = text.replace("CHECKSUM = ", "\n\tCHECKSUM=0x00").replace("DATATYPE", "DIMENSION_1   = 3 \nDATATYPE")
            return "\ufeff" + text.lower().replace("\n", "\r\n")

        keys = {"PLAQUETTE": f"{FIELD.plaquette:+.14E}".replace("E", "D"), "LINK_TRACE": "", "NOTE": "a = b\nprose"}
        self.assert_reads(FIELD.nersc(edit=retyped, **keys))

    def test_no_checksum_and_an_applications_own_keys(self):
        self.assert_reads(FIELD.nersc(CHECKSUM=None, plaquette=1.78), checksum="absent")

    def test_a_checksum_in_the_other_byte_order_needs_a_plaquette(self):
        little = sum(word for (word,) in struct.iter_unpack("<I", b"".join(FIELD.sites()))) % 2**32
        self.assert_reads(FIELD.nersc(CHECKSUM=f"{little:x}"))
        self.assert_refused(FIELD.nersc(CHECKSUM=f"{little:x}", PLAQUETTE=None), ": the file is corrupt")

    def test_faults_of_the_header(self):
        for keys, cause in [
            ({"PLAQUETTE": FIELD.plaquette + 1e-4}, f":8: PLAQUETTE .* measured plaquette is {FIELD.plaquette:.10f}"),
            ({"LINK_TRACE": "0,5"}, ':9: LINK_TRACE is "0,5", but it must be a finite number'),
            ({"DIMENSION_2": 10**30}, ":4: DIMENSION_2 .* from 1 to 4096"),
            ({"DIMENSION_2": "2\nDIMENSION_2 = 4"}, ':5: DIMENSION_2 is "4", but an earlier line has "2"'),
            ({"DIMENSION_4": None}, ": the NERSC header has no DIMENSION_4"),
            ({f"DIMENSION_{mu}": 4096 for mu in (1, 2, 3)}, ": .* exceed the limit of 2147483648 sites"),
            ({"DATATYPE": "4D_SU2_GAUGE\x1b[2J"}, r':2: DATATYPE is "4D_SU2_GAUGE\\x1b\[2J"'),
        ]:
            with self.subTest(cause):
                self.assert_refused(FIELD.nersc(**keys), cause)

    def test_faults_of_the_links(self):
        self.assert_refused(FIELD.nersc() + b"\n", ": the file has trailing bytes.* need 24192 bytes .* has 24193")
        infinite = FIELD.nersc(CHECKSUM=None)[:-8] + struct.pack(">d", math.inf)
        self.assert_refused(infinite, r": .* t link of site \(2, 1, 0, 6\) is not finite")
        stray = FIELD.nersc(CHECKSUM=None, PLAQUETTE=None, LINK_TRACE=None)[:-8] + struct.pack(">d", 2)
        self.assert_refused(stray, r": the t link of site \(2, 1, 0, 6\) is not in SU\(3\)")


class Ildg(PlaquetteTest):
    def test_records_in_any_order_and_no_last_padding(self):
        self.assert_reads(FIELD.scidac_checksum(bits=32) + FIELD.ildg_data(bits=32) + FIELD.ildg_format(32), bits=32)
        self.assert_reads(FIELD.ildg() + record("xlf-info", "odd", padded=False))

    def test_checksums_of_other_data_are_not_the_fields(self):
        other = record("scidac-binary-data", bytes(12)) + Field(1, 1, 1, 1).scidac_checksum()
        self.assert_reads(other + FIELD.ildg() + other)
        self.assert_reads(other + FIELD.ildg_format() + FIELD.ildg_data() + other, checksum="absent")

    def test_two_rows_and_xml_in_another_style(self):
        def restyled(xml):
            xml = xml.replace("<precision>", "<rows>2</rows><precision>").replace(">", " >\n  ")
            xml = xml.replace("<", "<q:").replace("<q:/", "</q:")
            return f'<?xml version="1.0"?>\n<!-- <lx>9</lx> -->{xml}\0'

        self.assert_reads(FIELD.ildg_format(edit=restyled) + FIELD.ildg_data(2) + FIELD.scidac_checksum(2))

    def test_scidac(self):
        dims = record("scidac-private-file-xml", "<scidacFile><dims>3 2 1 7 </dims></scidacFile>")
        kind = "<scidacRecord><precision>F</precision><datacount>{}</datacount></scidacRecord>"
        data = FIELD.ildg_data(bits=32, kind="scidac-binary-data") + FIELD.scidac_checksum(bits=32)
        self.assert_reads(dims + record("scidac-private-record-xml", kind.format(4)) + data, bits=32)
        self.assert_refused(dims + record("scidac-private-record-xml", kind.format(12)) + data, ": .* 4 matrices")
        self.assert_reads(dims + data, bits=32)
        self.assert_reads(dims.replace(b"3 2 1 7", b"0 0 0 0") + FIELD.ildg())
        self.assert_refused(dims.replace(b"7 <", b"7x<") + data, ": .*<dims>.* 4 extents")
        renamed = kind.format(4).replace(">F<", ">IEEE32BIG<")
        self.assert_reads(dims + record("scidac-private-record-xml", renamed) + data, bits=32)

    def test_links_alone_take_their_extents_from_the_user(self):
        self.assert_refused(FIELD.ildg_data(), ": .* no record ildg-format.* --lattice")
        for bits in (32, 64):
            (self.dir / "field").write_bytes(FIELD.ildg_data(bits=bits))
            report = self.measure("field", "--lattice", "3x2x1x7")
            self.assertEqual([report["precision"], report["checksum"]], [bits, "absent"])
            self.assertAlmostEqual(report["plaquette"], FIELD.plaquette, delta=1e-7)
        dims = record("scidac-private-file-xml", "<dims>3 2 1 7</dims>")
        for head, extents, cause in [
            (b"", "3x2x1x6", "do not fit the 3x2x1x6 of --lattice"),
            (b"", "3x2x1x14", "corrupt"),  # That takes the doubles for floats.
            (dims, "2x3x1x7", "its lattice is 3x2x1x7"),
        ]:
            (self.dir / "field").write_bytes(head + FIELD.ildg_data())
            command = ["reprotune-lattice", "plaquette", "field", "--lattice", extents]
            self.assertIn(cause, self.run_program(*command, status=2, ENABLE_TUNING=0).stderr)

    def test_a_remark_with_another_plaquette_gives_a_warning(self):
        for kind, remark in [
            ("xlf-info", "\n plaquette = {}\n trajectory nr = 9\n"),
            ("xlf-info", "<xlf-info><plaquette>{}</plaquette></xlf-info>"),
            ("scidac-record-xml", "<usqcdInfo><plaq>{}</plaq><linktr></linktr></usqcdInfo>"),
        ]:
            for error in (0, 1e-3):
                (self.dir / "field").write_bytes(record(kind, remark.format(FIELD.plaquette + error)) + FIELD.ildg())
                said = self.run_program("reprotune-lattice", "plaquette", "field", ENABLE_TUNING=0).stderr
                self.assertRegex(said, f'warning: field: record "{kind}": .* measured plaquette' if error else "^$")

    def test_faults(self):
        for contents, cause in [
            (FIELD.ildg()[:-30], ': the file is truncated: the record "scidac-checksum"'),
            (FIELD.ildg_format(32) + FIELD.ildg_data(), ": .* need 12096 bytes .* has 24192"),
            (record("scidac-private-file-xml", "<dims>2 3 1 7</dims>") + FIELD.ildg(), ": .*<dims>.* has 3x2x1x7"),
            (FIELD.ildg() * 2, ": it has 2 records ildg-binary-data"),
            (FIELD.ildg(edit=lambda xml: xml.replace("su3", "u1")), ': record "ildg-format": <field> is "u1gauge"'),
        ]:
            with self.subTest(cause):
                self.assert_refused(contents, cause)

    @needs_data
    def test_public_files(self):
        for name, lattice, plaquette, link_trace in [
            ("milc_4x4x4x4.ildg", [4, 4, 4, 4], 0.5948501589, 0.6467587374),
            ("weak_field_4x4x4x8.lime", [4, 4, 4, 8], 0.9948041323, 0.3794493487),
        ]:
            report = self.measure(DATA / "gauge" / name)
            self.assertEqual([report["lattice"], report["checksum"]], [lattice, "verified"])
            self.assertAlmostEqual(report["plaquette"], plaquette, delta=1e-10)
            self.assertAlmostEqual(report["link_trace"], link_trace, delta=1e-10)


class EitherFormat(PlaquetteTest):
    def test_one_site(self):
        field = Field(1, 1, 1, 1)
        self.assert_reads(field.ildg(), field=field)

    @needs_mpi
    def test_ranks_change_no_bit(self):
        field = Field(3, 2, 5, 12)
        files = [field.nersc(), field.ildg()]
        reports = [self.assert_reads(files[ranks % 2], field=field, ranks=ranks) for ranks in (1, 2, 3, 4)]
        self.assertEqual(len({(report["plaquette"], report["link_trace"]) for report in reports}), 1)

    def test_damage_ends_every_rank(self):
        field = Field(2, 2, 2, 4)
        sums = ": the file is corrupt: it states the checksum [0-9a-f ]+, but its links give [0-9a-f]+"
        ranks = 2 if MPIEXEC else None
        self.assert_refused(with_byte_changed(field.nersc()), sums)
        self.assert_refused(with_byte_changed(field.ildg()), sums, ranks=ranks)
        self.assert_refused(field.nersc()[:-1], ": the file is truncated", ranks=ranks)
        self.assert_refused(field.nersc(LINK_TRACE=0), ":9: LINK_TRACE", ranks=ranks)

    def test_a_checksum_waives_su3_for_a_plaquette_but_not_for_a_solve(self):
        field = Field(2, 2, 2, 4)
        field.links[1, 1, 1, 3][0][0][0] += 1
        (self.dir / "field").write_bytes(field.ildg())
        ranks = 2 if MPIEXEC else None
        self.assertEqual(self.measure("field", ranks=ranks)["checksum"], "verified")
        solve = ["reprotune-lattice", "propagator", "field", "--kappa", 0.1]
        said = self.run_program(*solve, status=2, ranks=ranks, ENABLE_TUNING=0).stderr
        self.assertIn("the x link of site (1, 1, 1, 3) is not in SU(3)\n", said)

    def test_what_is_no_gauge_file(self):
        self.assert_refused(b"", ": the file is empty")
        self.assert_refused(gzip.compress(FIELD.nersc()), ": .* gunzip it first")
        self.assert_refused(b"%%MatrixMarket matrix", ": the format is neither NERSC .* nor ILDG")
        self.assertIn("is a directory", self.run_program("reprotune-lattice", "plaquette", self.dir, status=2).stderr)


if __name__ == "__main__":
    main()
