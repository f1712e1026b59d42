#!/usr/bin/env python3
"""Times PyTorch's deterministic index_add_ on the GPU, and prints JSON for `reprotune-bench scatter --torch FILE`."""

import argparse
import importlib
import json
import statistics
import sys
from typing import Any

# Rows, width and slots, as in scatter.cu.
SHAPES = [(1 << 24, 1, 1 << 20), (1 << 24, 1, 16), (65536, 512, 30000)]
INPUT_SETS = 2
CALLS = 4
ROUNDS = 7


def microseconds(torch: Any, rows: int, width: int, slots: int) -> float:
    """The median time of a call. Calls are queued back to back, so that Python's own time hides behind the GPU's."""
    row = (width,) if width > 1 else ()
    out = torch.randn((slots, *row), device="cuda")
    inputs = [
        (torch.randint(slots, (rows,), device="cuda"), torch.randn((rows, *row), device="cuda"))
        for _ in range(INPUT_SETS)
    ]
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    samples: list[float] = []
    for _ in range(ROUNDS):
        out.index_add_(0, *inputs[-1])  # It warms up, and keeps the GPU busy while the first timed call is queued.
        start.record()
        for call in range(CALLS):
            out.index_add_(0, *inputs[call % INPUT_SETS])
        stop.record()
        stop.synchronize()
        samples.append(1e3 * start.elapsed_time(stop) / CALLS)
    return statistics.median(samples)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    try:
        torch: Any = importlib.import_module("torch")
    except ImportError as error:
        sys.exit(f"torch_scatter.py needs PyTorch: {error}")
    if not torch.cuda.is_available():
        sys.exit("torch_scatter.py needs a GPU that PyTorch can use")
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(1)
    times = {f"{rows}x{width} into {slots}": microseconds(torch, rows, width, slots) for rows, width, slots in SHAPES}
    print(json.dumps({"device": torch.cuda.get_device_name(), "torch": torch.__version__, "microseconds": times}))


if __name__ == "__main__":
    main()
