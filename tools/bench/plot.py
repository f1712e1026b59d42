"""Draws the exact reductions' times over their baselines'. Usage: plot.py BENCH.json OUT.png"""

import json
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure


def main(run_file: str, picture: str) -> None:
    run = json.loads(Path(run_file).read_text(encoding="utf-8"))
    curves: dict[tuple[str, str], dict[int, float]] = {}
    for row in run["measurements"]:
        if found := re.fullmatch(r"exact (f64|f32) (sum|dot|norm), 2\^(\d+)", row["name"]):
            curves.setdefault((found[1], found[2]), {})[int(found[3])] = row["ratio"]

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(1, color="black", linewidth=0.8)
    for (kind, work), ratios in curves.items():
        colour = {"sum": "C0", "dot": "C1", "norm": "C2"}[work]
        axes.plot(
            list(ratios), list(ratios.values()), "o-" if kind == "f64" else "x--", color=colour, label=f"{kind} {work}"
        )
    axes.set(
        xlabel="log2 of the length", ylabel="time over CUB's or cuBLAS's", title=f"Exact reductions, {run['device']}"
    )
    axes.legend(ncols=2)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
