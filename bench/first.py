#!/usr/bin/env python3
"""Times each engine's first query in a new process, which is all that a script's user sees.

Nothing is touched beforehand but the table's files. A virtual machine's host takes back memory that
lies free, and whoever touches it next pays for that, so the order matters: lakesift runs before its
peers, and in another round after them. A time is in ms, and is the median of `--repeat` rounds.
"""

import argparse
import contextlib
import dataclasses
import statistics
import time
from collections import defaultdict

import numpy as np

from cases import Case
from datasets import ensure
from run import (
    choose_cases,
    installed_engines,
    parser,
    print_row,
    start_workers,
    summary,
    take_turn,
)

# Linux tells the host of free memory two seconds after it is freed.
SETTLING_SECONDS = 3


def time_in_order(case: Case, engines: list[str], args: argparse.Namespace) -> tuple[float, float]:
    """lakesift's time, and the fastest peer's."""
    path = ensure(args.data, case.table, args.seed, args.scale)
    rng = np.random.default_rng(args.seed + 1)
    times = defaultdict(list)
    for _ in range(args.repeat):
        where = case.where(rng, path) if case.where else None
        row_counts = set()
        with contextlib.ExitStack() as stack:
            workers = start_workers(stack, dataclasses.replace(case, where=None), path, engines)
            time.sleep(SETTLING_SECONDS)
            for name, worker in workers.items():
                (ms,), (rows,) = worker.submit(take_turn, [where]).result()
                times[name].append(ms)
                row_counts.add(rows)
        if len(row_counts) > 1:
            raise SystemExit(f"{case.name}: the engines' counts of rows differ: {row_counts}")
    medians = {name: statistics.median(values) for name, values in times.items()}
    return medians.pop("lakesift"), min(medians.values())


def main() -> None:
    options = parser()
    options.set_defaults(only="prune/hive-partitions,filter/substring,scan", repeat=3)
    args = options.parse_args()
    engines = [name for name in installed_engines() if name != "lakesift-avx2"]
    print_row("case", ["run first", "peer", "ratio", "run last", "peer", "ratio"])
    ratios = []
    for case in choose_cases(args.only):
        cells = []
        for order in (engines, engines[::-1]):
            ours, peer = time_in_order(case, order, args)
            ratios.append(peer / ours)
            cells += [f"{ours:.1f}", f"{peer:.1f}", f"{ratios[-1]:.2f}x"]
        print_row(f"{case.group}/{case.name}", cells)
    print(summary(ratios))


if __name__ == "__main__":
    main()
