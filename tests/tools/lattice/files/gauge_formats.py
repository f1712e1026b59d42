"""SU(3) fields, their averages and their files, written from the formats' definitions and not from the program."""

import itertools
import math
import random
import struct
import zlib

COLOURS = range(3)


def normalised(row):
    norm = math.sqrt(sum(abs(z) ** 2 for z in row))
    return [z / norm for z in row]


def random_link(chance):
    """Near the identity, so that the plaquette is far from 0."""
    a, b = ([complex(chance.gauss(i == j, 0.3), chance.gauss(0, 0.3)) for j in COLOURS] for i in (0, 1))
    a = normalised(a)
    overlap = sum(x.conjugate() * y for x, y in zip(a, b))
    b = normalised([y - overlap * x for x, y in zip(a, b)])
    return [a, b, [(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2]).conjugate() for i in COLOURS]]


def product(a, b):
    return [a[i][0] * b[0][j] + a[i][1] * b[1][j] + a[i][2] * b[2][j] for i in COLOURS for j in COLOURS]


def record(kind, data, *, padded=True):
    data = data.encode() if isinstance(data, str) else data
    padding = bytes(-len(data) % 8 if padded else 0)
    return struct.pack(">IHHQ128s", 0x456789AB, 1, 0, len(data), kind.encode()) + data + padding


class Field:
    def __init__(self, *extents):
        chance = random.Random(math.prod(extents))
        self.extents = list(extents)
        sites = [site[::-1] for site in itertools.product(*map(range, extents[::-1]))]
        self.links = {site: [random_link(chance) for _ in range(4)] for site in sites}
        planes = list(itertools.combinations(range(4), 2))
        self.plaquette = sum(self.loop(site, *plane) for site in sites for plane in planes) / (18 * len(sites))
        traces = [link[i][i].real for links in self.links.values() for link in links for i in COLOURS]
        self.link_trace = sum(traces) / len(traces)

    def loop(self, site, mu, nu):
        def path(first, second):
            ahead = tuple((x + (axis == first)) % self.extents[axis] for axis, x in enumerate(site))
            return product(self.links[site][first], self.links[ahead][second])

        return sum((x * y.conjugate()).real for x, y in zip(path(mu, nu), path(nu, mu)))

    def sites(self, rows=3, bits=64, order=">"):
        """The bytes of each site."""
        pair = order + ("dd" if bits == 64 else "ff")
        return [
            b"".join(struct.pack(pair, z.real, z.imag) for link in links for row in link[:rows] for z in row)
            for links in self.links.values()
        ]

    def nersc(self, rows=3, bits=64, order=">", *, edit=str, **keys):
        """A key of None is left out. `edit` changes the header's text."""
        data = b"".join(self.sites(rows, bits, order))
        checksum = sum(word for (word,) in struct.iter_unpack(order + "I", data)) % 2**32
        header = {
            "DATATYPE": "4D_SU3_GAUGE_3x3" if rows == 3 else "4D_SU3_GAUGE",
            **{f"DIMENSION_{mu + 1}": extent for mu, extent in enumerate(self.extents)},
            "CHECKSUM": f"{checksum:x}",
            "PLAQUETTE": f"{self.plaquette:.6f}",
            "LINK_TRACE": f"{self.link_trace:.6f}",
            "FLOATING_POINT": f"IEEE{bits}{'BIG' if order == '>' else 'LITTLE'}",
            **keys,
        }
        lines = "".join(f"{key} = {value}\n" for key, value in header.items() if value is not None)
        return edit(f"BEGIN_HEADER\n{lines}END_HEADER\n").encode() + data

    def ildg_format(self, bits=64, *, edit=str):
        extents = "".join(f"<l{axis}>{extent}</l{axis}>" for axis, extent in zip("xyzt", self.extents))
        xml = f"<ildgFormat><field>su3gauge</field><precision>{bits}</precision>{extents}</ildgFormat>"
        return record("ildg-format", edit(xml))

    def ildg_data(self, rows=3, bits=64, kind="ildg-binary-data"):
        return record(kind, b"".join(self.sites(rows, bits)))

    def scidac_checksum(self, rows=3, bits=64):
        sums = {29: 0, 31: 0}
        for (index, site), period in itertools.product(enumerate(self.sites(rows, bits)), sums):
            sums[period] ^= sum(divmod(zlib.crc32(site) << index % period, 2**32))
        xml = f"<scidacChecksum><suma>{sums[29]:x}</suma><sumb>{sums[31]:08X}</sumb></scidacChecksum>"
        return record("scidac-checksum", xml)

    def ildg(self, bits=64, *, edit=str):
        return self.ildg_format(bits, edit=edit) + self.ildg_data(bits=bits) + self.scidac_checksum(bits=bits)
