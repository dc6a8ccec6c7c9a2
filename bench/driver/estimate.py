"""A median with a confidence interval that assumes no distribution."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE = 0.9


@dataclass(frozen=True)
class Estimate:
    median: float
    interval: tuple[float, float] | None  # absent with fewer than five samples


def estimate(samples: Sequence[float]) -> Estimate:
    """The interval is the sign test's: each sample has an even chance to be below the true median."""
    ordered, n = sorted(samples), len(samples)
    interval, tail = None, 0
    for k in range(n // 2):
        tail += math.comb(n, k)
        if 1 - 2 * tail / 2**n < CONFIDENCE:
            break
        interval = ordered[k], ordered[-1 - k]
    return Estimate(statistics.median(ordered), interval)
