"""hueless against the better of Go and tokio. Above 1, hueless is ahead."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .estimate import CONFIDENCE, estimate
from .table import Runs, print_header, print_row
from .workloads import CORE, REAL, WORKLOADS, Better

OURS = ("hueless", "hueless-fibers")
RIVALS = ("go", "tokio")
YARDSTICKS = ("mio", "threads", "monoio")  # no runtime, plain std, and io_uring
MEANS = {"the seven primitives": CORE, "servers, files and programs": REAL}
LEGEND = f"above 1x, hueless is ahead. Medians of pairs, with {CONFIDENCE:.0%} intervals."


@dataclass(frozen=True)
class Comparison:
    workload: str
    key: str  # empty for a mean, whose name is in `workload`
    rival: str  # the better one
    contested: bool  # both rivals have a figure
    ratios: dict[str, list[float]]  # one a repetition, by peer of ours; one that has none is absent
    failed: frozenset[str]  # peers of ours with a failed run

    @property
    def label(self) -> str:
        if not self.key:
            return self.workload
        return f"{self.workload}, {WORKLOADS[self.workload].rows[self.key].label}"


def ratio(ours: float, theirs: float, better: Better) -> float:
    # Growth of memory can be measured as slightly negative.
    ours, theirs = max(ours, 0), max(theirs, 0)
    above, below = (ours, theirs) if better is Better.HIGHER else (theirs, ours)
    if above == below:
        return 1
    return above / below if below else math.inf


def paired(runs: Runs, workload: str, key: str, ours: str, theirs: str) -> list[float]:
    better = WORKLOADS[workload].rows[key].better
    return [ratio(*pair, better) for pair in runs.pairs(workload, key, ours, theirs)]


def best_of(runs: Runs, workload: str, key: str, peers: Sequence[str]) -> tuple[str | None, int]:
    """The best by median, and how many have a figure. Choosing pair by pair would favour their noise."""
    ranked = sorted((m, p) for p in peers if (m := runs.median(workload, p, key)) is not None)
    higher = WORKLOADS[workload].rows[key].better is Better.HIGHER
    return ranked[-1 if higher else 0][1] if ranked else None, len(ranked)


def compare(
    runs: Runs,
    peers: Sequence[str],
    workloads: Sequence[str],
    rivals: Sequence[str] = RIVALS,
    ours: Sequence[str] = OURS,
) -> list[Comparison]:
    comparisons = []
    for w in workloads:
        failed = frozenset(p for p in ours if p in peers and runs.errors(w, p))
        for key, row in WORKLOADS[w].rows.items():
            rival, count = best_of(runs, w, key, [p for p in rivals if p in peers])
            if row.better is Better.NEITHER or not rival:
                continue
            ratios = {p: found for p in ours if p in peers and (found := paired(runs, w, key, p, rival))}
            if ratios or failed:
                comparisons.append(Comparison(w, key, rival, count == len(rivals), ratios, failed))
    return comparisons


def geometric_mean(comparisons: Sequence[Comparison], name: str) -> Comparison | None:
    """One for each repetition. Only where no row and no rival is missing, since a gap could flatter it."""
    rows = [c for c in comparisons if c.workload in MEANS[name] and c.key == "value" and c.contested]
    means = {
        p: [statistics.geometric_mean(rep) for rep in zip(*(c.ratios[p] for c in rows), strict=False)]
        for p in OURS
        if {c.workload for c in rows if p in c.ratios} == set(MEANS[name])
    }
    failed = frozenset(p for c in rows for p in c.failed)
    return Comparison(f"geometric mean of {name}", "", "", True, means, failed) if means else None


def times(x: float) -> str:
    if math.isinf(x):
        return "inf"
    return f"{x:,.0f}x" if x >= 100 else f"{x:.2g}x" if x < 0.1 else f"{x:.2f}x"


def cell(comparison: Comparison, peer: str) -> str:
    failed = peer in comparison.failed
    if peer not in comparison.ratios:
        return "FAIL" if failed else "-"
    found = estimate(comparison.ratios[peer])
    text = times(found.median) + ("!" if failed else "")
    if found.interval:
        text += f" ({'..'.join(times(end).removesuffix('x') for end in found.interval)})"
    return text


def print_comparisons(against: str, rows: Sequence[Comparison], ours: Sequence[str] = OURS) -> None:
    if not rows:
        return
    print(f"\nAgainst {against}; {LEGEND}\n")
    print_header([*ours, "against"])
    for c in rows:
        print_row(c.label, [*(cell(c, p) for p in ours), c.rival if c.contested else f"{c.rival} alone"])


def print_ratios(comparisons: Sequence[Comparison]) -> None:
    means = {name: geometric_mean(comparisons, name) for name in MEANS}
    print_comparisons("the better of Go and tokio", [*comparisons, *filter(None, means.values())])
    for name, mean in means.items():
        if not mean and any(c.workload in MEANS[name] for c in comparisons):
            print(f"\nThe mean of {name} needs Go and tokio on all of: {', '.join(MEANS[name])}.")


def print_field(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    """The core rows against the best of all the other runtimes."""
    others = [p for p in peers if not p.startswith("hueless") and any(runs.count(w, p) for w in CORE)]
    if not set(others) <= set(RIVALS):
        rows = compare(runs, peers, [w for w in CORE if w in workloads], others)
        print_comparisons(
            "the best of all peers", [replace(c, contested=True) for c in rows if c.key == "value"]
        )


def print_yardsticks(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    real = [w for w in REAL if w in workloads]
    rows = [c for peer in YARDSTICKS for c in compare(runs, peers, real, [peer])]
    print_comparisons("a bare loop, plain std and io_uring", rows)


def print_javascript_ratios(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    print_comparisons("Node", compare(runs, peers, workloads, ["node"], ["hueless-js"]), ["hueless-js"])


def print_costs(runs: Runs, peers: Sequence[str], workloads: Sequence[str]) -> None:
    """What a change costs against the commit before it, and what the recorder costs."""
    pairs = [(p, f"{p}-before") for p in OURS] + [(f"{p}-recording", p) for p in OURS]
    pairs = [pair for pair in pairs if set(pair) <= set(peers)]
    if not pairs:
        return

    def cost(workload: str, key: str, peer: str, base: str) -> float | None:
        factors = paired(runs, workload, key, base, peer)
        return statistics.median(factors) if factors else None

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
