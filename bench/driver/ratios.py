"""hueless against the better of Go and tokio. Above 1, hueless is ahead."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .table import Runs, print_header, print_row
from .workloads import CORE, WORKLOADS, Better

OURS = ("hueless", "hueless-fibers")
RIVALS = ("go", "tokio")


@dataclass(frozen=True)
class Comparison:
    workload: str
    key: str
    rival: str  # the better one
    contested: bool  # both rivals have a figure
    ratios: dict[str, float]  # by peer of ours; one that has no figure is absent
    failed: frozenset[str]  # peers of ours with a failed run

    @property
    def label(self) -> str:
        return f"{self.workload}, {WORKLOADS[self.workload].rows[self.key].label}"


def ratio(ours: float, theirs: float, better: Better) -> float:
    # Growth of memory can be measured as slightly negative.
    ours, theirs = max(ours, 0), max(theirs, 0)
    above, below = (ours, theirs) if better is Better.HIGHER else (theirs, ours)
    if above == below:
        return 1
    return above / below if below else math.inf


def compare(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> list[Comparison]:
    comparisons = []
    for w in workloads:
        failed = frozenset(p for p in OURS if p in peers and runs.errors(w, p))
        for key, row in WORKLOADS[w].rows.items():
            medians = {p: m for p in peers if (m := runs.median(w, p, key)) is not None}
            rivals = sorted((medians[p], p) for p in RIVALS if p in medians)
            if row.better is Better.NEITHER or not rivals:
                continue
            best, rival = rivals[-1 if row.better is Better.HIGHER else 0]
            ratios = {p: ratio(medians[p], best, row.better) for p in OURS if p in medians}
            if ratios or failed:
                comparisons.append(Comparison(w, key, rival, len(rivals) == len(RIVALS), ratios, failed))
    return comparisons


def geometric_means(comparisons: Sequence[Comparison]) -> dict[str, float]:
    """Only where no core row and no rival is missing, since a gap could flatter the mean."""
    core = [c for c in comparisons if c.workload in CORE and c.key == "value" and c.contested]
    by_peer = {p: {c.workload: c.ratios[p] for c in core if p in c.ratios} for p in OURS}
    return {
        p: statistics.geometric_mean(rows.values()) for p, rows in by_peer.items() if len(rows) == len(CORE)
    }


def times(x: float) -> str:
    if math.isinf(x):
        return "inf"
    return f"{x:,.0f}x" if x >= 100 else f"{x:.2g}x" if x < 0.1 else f"{x:.2f}x"


def cell(comparison: Comparison, peer: str) -> str:
    failed = peer in comparison.failed
    if peer not in comparison.ratios:
        return "FAIL" if failed else "-"
    return times(comparison.ratios[peer]) + ("!" if failed else "")


def print_ratios(comparisons: Sequence[Comparison]) -> None:
    if not comparisons:
        return
    print("\nAgainst the better of Go and tokio; above 1x, hueless is ahead.\n")
    print_header([*OURS, "against"])
    for c in comparisons:
        print_row(c.label, [*(cell(c, p) for p in OURS), c.rival if c.contested else f"{c.rival} alone"])
    means = geometric_means(comparisons)
    figures = ", ".join(f"{p} {times(mean)}" for p, mean in means.items())
    print(f"\nGeometric mean over {', '.join(CORE)}: {figures or 'needs all of them, with Go and tokio'}.")


def print_field(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    """The core rows against the best of all the other runtimes."""
    others = [p for p in peers if not p.startswith("hueless")]
    core = [w for w in CORE if w in workloads]
    if not core or set(others) <= set(RIVALS):
        return
    print("\nAgainst the best of all peers; above 1x, hueless is ahead.\n")
    print_header([*OURS, "against"])
    for w in core:
        medians = {p: m for p in peers if (m := runs.median(w, p, "value")) is not None}
        if field := [(medians[p], p) for p in others if p in medians]:
            best, peer = min(field)
            print_row(w, [*(times(best / medians[p]) if p in medians else "-" for p in OURS), peer])


def print_javascript_ratios(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    rows = []
    for w in workloads if {"hueless-js", "node"} <= set(peers) else []:
        for key, row in WORKLOADS[w].rows.items():
            ours, node = runs.median(w, "hueless-js", key), runs.median(w, "node", key)
            if ours is not None and node is not None and row.better is not Better.NEITHER:
                mark = "!" if runs.errors(w, "hueless-js") else ""
                rows.append((f"{w}, {row.label}", times(ratio(ours, node, row.better)) + mark))
    if rows:
        print("\nAgainst Node; above 1x, hueless is ahead.\n")
        print_header(["hueless-js"])
        for label, figure in rows:
            print_row(label, [figure])


def print_costs(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    """What a change costs against the commit before it, and what the recorder costs."""
    pairs = [(p, f"{p}-before") for p in OURS] + [(f"{p}-recording", p) for p in OURS]
    pairs = [pair for pair in pairs if set(pair) <= set(peers)]
    if not pairs:
        return

    def cost(workload: str, key: str, peer: str, base: str) -> float | None:
        with_it, without = runs.median(workload, peer, key), runs.median(workload, base, key)
        return with_it / without if with_it and without else None

    def percent(factor: float | None) -> str:
        return "-" if factor is None else f"{factor - 1:+.1%}"

    print("\nCosts; above 0, the first is slower.\n")
    print_header([f"{peer} / {base}" for peer, base in pairs])
    for w, key in [(w, "value") for w in CORE] + [("http", "cpu_us")]:
        if w in workloads:
            label = f"{w}, {WORKLOADS[w].rows[key].label}"
            print_row(label, [percent(cost(w, key, *pair)) for pair in pairs])
    columns = [[c for w in CORE if (c := cost(w, "value", *pair))] for pair in pairs]
    means = [statistics.geometric_mean(column) if len(column) == len(CORE) else None for column in columns]
    print_row("geometric mean of the seven", [percent(mean) for mean in means])
