#!/usr/bin/env python3
"""Times some of the other benchmarks' queries through C, C++, Python and the shell, at two sizes.

C, C++, Python and the peers are timed as in run.py, in a process that stays and keeps its
context. `C, own` gives each table a new context instead, and so new memory. `shell` is a whole
process that prints CSV, so beside it stands the quickest of the peers' first queries, which still
leaves out their start. C, C++ and the shell must give as many rows as the peers.
"""

import argparse
import dataclasses
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

import weblog
from cases import Case
from datasets import ensure
from engines import OURS, sql
from run import TURNS, choose_cases, installed_engines, measure_all, parser, print_row

SAMPLE = (
    "expressions/conditional-sum,expressions/monotone,"
    "weblog/region-summary,weblog/word-searches,weblog/site-urls-later"
)
SMALL_SCALE = 0.002


def time_program(*command: str | Path) -> tuple[float, list[int]]:
    lines = subprocess.check_output(command, text=True).splitlines()
    times, row_counts = zip(*(line.split() for line in lines), strict=True)
    return statistics.median(map(float, times[1:])), [int(count) for count in row_counts]


def time_shell(program: Path, statements: list[str]) -> tuple[float, list[int]]:
    times, row_counts = [], []
    for statement in statements:
        start = time.perf_counter()
        printed = subprocess.check_output([program, "sql", statement, "--format", "csv"])
        times.append((time.perf_counter() - start) * 1000)
        row_counts.append(printed.count(b"\n") - 1)
    return statistics.median(times), row_counts


def compare(case: Case, args: argparse.Namespace) -> None:
    path = ensure(args.data, case.table, args.seed, args.scale)
    where = case.where(np.random.default_rng(args.seed), path) if case.where else None
    same_each_time = dataclasses.replace(case, where=lambda *_: where)
    results = measure_all(same_each_time, installed_engines(), args)
    peers = [result for name, result in results.items() if name not in OURS]
    statements = [sql(case, f"'{path}'", where)] * (TURNS * args.repeat + 1)
    c, cxx, own, shell = timed = [
        time_program(args.build / "bench_ask", "shared", path, *statements),
        time_program(args.build / "bench_ask_cxx", "shared", path, *statements),
        time_program(args.build / "bench_ask", "own", path, *statements),
        time_shell(args.build / "lakesift", statements),
    ]
    assert all(set(counts) == set(peers[0].answers[0]) for _, counts in timed), case.name
    times = [c[0], cxx[0], results["lakesift"].median_ms, own[0]]
    times += [min(p.median_ms for p in peers), shell[0], min(p.first_ms for p in peers)]
    print_row(f"{case.name} x{args.scale:g}", [f"{ms:.2f}" for ms in times])


if __name__ == "__main__":
    options = parser()
    options.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    options.set_defaults(only=SAMPLE)
    arguments = options.parse_args()
    targets = ["lakesift_cli", "bench_ask", "bench_ask_cxx"]
    subprocess.check_output(["cmake", "--build", arguments.build, "--target", *targets])
    wanted = tuple(arguments.only.split(","))
    cases = choose_cases(arguments.only)
    cases += [case for case in weblog.CASES if f"weblog/{case.name}".startswith(wanted)]
    print_row("case", ["C", "C++", "Python", "C, own", "fastest peer", "shell", "peers' first"])
    for scale in (SMALL_SCALE * arguments.scale, arguments.scale):
        for case in cases:
            compare(case, argparse.Namespace(**vars(arguments) | {"scale": scale}))
