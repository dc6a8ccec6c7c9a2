"""The asyncio peer (one thread). See ../README.md for the workload definitions."""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from time import perf_counter as now


def report(value: float, unit: str, **extra: float) -> None:
    print(json.dumps({"workload": sys.argv[1], "value": value, "unit": unit, **extra}))


def status(field: str) -> int:
    with Path("/proc/self/status").open() as lines:
        return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def spawn_n(n: int, body: Callable[[], Coroutine[None, None, None]]) -> list[asyncio.Task[None]]:
    return [asyncio.create_task(body()) for _ in range(n)]


async def wait(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        await task


async def spawn() -> None:
    count = 0

    async def bump() -> None:
        nonlocal count
        count += 1

    start = now()
    for _ in range(100):
        await wait(spawn_n(10_000, bump))
    assert count == 1_000_000
    report((now() - start) * 1e9 / count, "ns")


async def sleepers() -> None:
    n, started, woken = int(sys.argv[2]), 0, 0

    async def sleeper() -> None:
        nonlocal started, woken
        started += 1
        await asyncio.sleep(3)
        woken += 1

    base_rss, base_pte, start = status("VmRSS"), status("VmPTE"), now()
    tasks = spawn_n(n, sleeper)
    while started < n:
        await asyncio.sleep(0.001)
    asleep, pte = n - woken, status("VmPTE") - base_pte
    await wait(tasks)
    assert woken == n
    report(
        (status("VmHWM") - base_rss) / n,
        "B",
        pte=pte / n,
        wall_ms=(now() - start) * 1e3,
        asleep_pct=100 * asleep / n,
    )


async def blocked() -> None:
    start = now()
    late: list[float] = []

    async def ticker() -> None:
        while (before := now()) - start < 2:
            await asyncio.sleep(0.001)
            late.append((now() - before) * 1e3 - 1)

    async def offend() -> None:
        time.sleep(0.5)

    tickers = spawn_n(100, ticker)
    await asyncio.sleep(0.2)
    await wait(spawn_n(8, offend) + tickers)
    assert len(late) >= 100
    late.sort()
    report(late[-1], "ms", p99=late[len(late) * 99 // 100], ticks=len(late))


asyncio.run({"spawn": spawn, "sleepers": sleepers, "blocked": blocked}[sys.argv[1]]())
