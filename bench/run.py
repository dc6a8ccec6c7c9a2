#!/usr/bin/env python3
"""Build the peers, run peers x workloads interleaved, print a Markdown table of medians."""

import argparse
import json
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from driver.chart import draw
from driver.measure import Result, helpers, measure, missing_tool, raise_file_limit
from driver.peers import OUT, PEERS, WEB_PROGRAMS, program
from driver.ratios import (
    compare,
    print_costs,
    print_field,
    print_javascript_ratios,
    print_ratios,
    print_yardsticks,
)
from driver.table import Runs, print_table
from driver.workloads import SETS, WORKLOADS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-p", "--peers", nargs="+", choices=PEERS, default=list(PEERS), metavar="PEER", help="%(choices)s")
    add(
        "-w",
        "--workloads",
        nargs="+",
        choices=[*SETS, *WORKLOADS],
        default=list(WORKLOADS),
        metavar="NAME",
        help="%(choices)s",
    )
    add("-r", "--reps", type=int, default=5, help="0 runs nothing and prints the log")
    add("--log", type=Path, help="JSON lines to append to; the table covers the whole file")
    add("--ranges", action="store_true", help="also show min..max and the number of runs")
    add("--timeout", type=float, default=30, help="seconds per run")
    add("--workers", type=int, help="for Go and the Rust peers, on no more cores than usual")
    add("--build-only", action="store_true")
    add("--chart", type=Path, metavar="SVG", help="draw the ratios against Go and tokio into this file")
    args = parser.parse_args()
    args.workloads = list(dict.fromkeys(w for name in args.workloads for w in SETS.get(name, [name])))
    return args


def usable(names: list[str], problem: Callable[[str], str | None]) -> Iterator[str]:
    for name in names:
        if reason := problem(name):
            print(f"skipping {name}: {reason}", file=sys.stderr)
        else:
            yield name


def build(peers: list[str], workloads: list[str]) -> None:
    OUT.mkdir(parents=True, exist_ok=True)
    for name in peers:
        try:
            for each in filter(None, [PEERS[name], WEB_PROGRAMS.get(name)]):
                if any(map(each.has, workloads)):
                    each.build()
        except (OSError, subprocess.CalledProcessError) as e:
            sys.exit(f"cannot build {name} (leave it out with --peers): {e}")
    try:
        for helper in {tuple(h.run): h for w in workloads for h in helpers(w)}.values():
            helper.build()
    except (OSError, subprocess.CalledProcessError) as e:
        sys.exit(f"cannot build the client or a back end: {e}")


def record(result: Result, log: Path | None) -> Result:
    print(json.dumps(result), file=sys.stderr)
    if log:
        with log.open("a") as lines:
            print(json.dumps(result), file=lines)
    return result


def main() -> None:
    args = parse_arguments()
    peers, workloads = args.peers, args.workloads
    if args.reps:
        peers = list(usable(peers, lambda name: PEERS[name].problem()))
        workloads = list(usable(workloads, missing_tool))
        build(peers, workloads)
    if args.build_only:
        return

    raise_file_limit()
    results: list[Result] = []
    if args.log and args.log.exists():
        results = [json.loads(line) for line in args.log.read_text().splitlines()]
    for turn in range(args.reps):
        rep = {"rep": time.time_ns() // 1000}  # unique, also in a log that several commands append to
        for workload in workloads:
            order = deque(peer for peer in peers if program(peer, workload).has(workload))
            order.rotate(turn)  # so that no peer always has the same place
            for result in measure(order, workload, args.timeout, args.workers):
                results.append(record(result | rep, args.log))

    runs = Runs(results)
    # The log may hold runs of a peer that is skipped now.
    shown = [p for p in args.peers if any(runs.count(w, p) for w in args.workloads)]
    print_table(runs, shown, args.workloads, args.ranges)
    comparisons = compare(runs, shown, args.workloads)
    print_ratios(comparisons)
    print_field(runs, shown, args.workloads)
    print_yardsticks(runs, shown, args.workloads)
    print_costs(runs, shown, args.workloads)
    print_javascript_ratios(runs, shown, args.workloads)
    if args.chart:
        if not comparisons:
            sys.exit("no chart: it needs a workload that ran on hueless and on Go or tokio")
        args.chart.write_text(draw(comparisons))


if __name__ == "__main__":
    main()
