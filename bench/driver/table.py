"""The Markdown table of medians."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from .measure import Result
from .workloads import WORKLOADS


class Runs:
    """Results, grouped by workload and peer."""

    def __init__(self, results: Iterable[Result]) -> None:
        self._runs: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in results:
            self._runs[result["workload"], result["peer"]].append(result)

    def count(self, workload: str, peer: str) -> int:
        return len(self._runs[workload, peer])

    def errors(self, workload: str, peer: str) -> list[str]:
        return [run["error"] for run in self._runs[workload, peer] if "error" in run]

    def values(self, workload: str, peer: str, key: str) -> list[float]:
        return [run[key] for run in self._runs[workload, peer] if key in run]

    def pairs(self, workload: str, key: str, one: str, other: str) -> list[tuple[float, float]]:
        """Two peers' figures from each repetition in which both have one."""
        first, second = (
            {run["rep"]: run[key] for run in self._runs[workload, peer] if key in run and "rep" in run}
            for peer in (one, other)
        )
        return [(first[rep], second[rep]) for rep in first if rep in second]

    def median(self, workload: str, peer: str, key: str) -> float | None:
        values = self.values(workload, peer, key)
        return statistics.median(values) if values else None


def number(x: float) -> str:
    return f"{x:,.0f}" if abs(x) >= 100 else f"{x:.3g}"


def print_row(label: str, cells: Iterable[str]) -> None:
    print(f"| {label} | " + " | ".join(cells) + " |")


def print_header(columns: Sequence[str]) -> None:
    print_row("workload", columns)
    print("|---|" + "--:|" * len(columns))


def cell(values: list[float], failed: bool, ranges: bool) -> str:
    if not values:
        return "FAIL" if failed else "-"
    text = number(statistics.median(values))
    if ranges:
        text += f" ({number(min(values))}..{number(max(values))}, n={len(values)})"
    return text + ("!" if failed else "")


def print_table(runs: Runs, peers: Sequence[str], workloads: Sequence[str], ranges: bool) -> None:
    print_header(peers)
    for w in workloads:
        for key, row in WORKLOADS[w].rows.items():
            cells = [cell(runs.values(w, p, key), bool(runs.errors(w, p)), ranges) for p in peers]
            if set(cells) - {"-"}:
                print_row(f"{w}, {row.label}", cells)
    print()
    for w in workloads:
        for p in peers:
            if errors := runs.errors(w, p):
                print(f"- {p}, {w}: {len(errors)} of {runs.count(w, p)} runs failed: {errors[-1]}")
