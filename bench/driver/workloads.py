"""The workloads, how each is measured, and the rows that each adds to the table."""

from dataclasses import dataclass
from enum import Enum, auto


class Method(Enum):
    SELF = auto()  # the peer measures itself
    WRK = auto()  # the peer serves, and wrk measures
    CLIENT = auto()  # the peer serves, and our client measures
    SLICES = auto()  # the same, in short slices that alternate between the peers
    CALL = auto()  # a back end serves, and the peer measures itself
    WATCH = auto()  # the peer waits, and the driver counts its context switches
    START = auto()  # the driver times the peer from its start to its exit


class Better(Enum):
    LOWER = auto()
    HIGHER = auto()
    NEITHER = auto()  # the row only explains the others, and gets no ratio


@dataclass(frozen=True)
class Row:
    label: str
    better: Better = Better.LOWER


@dataclass(frozen=True)
class Workload:
    rows: dict[str, Row]  # by field of the JSON line
    method: Method = Method.SELF
    calibrated: bool = False  # it computes for a given number of microseconds
    workers: int = 2
    tls: bool = False
    slice_ms: int = 50  # many times a request's latency


def single(label: str) -> Workload:
    return Workload({"value": Row(label)})


CPU = {"cpu_s": Row("CPU s")}
ASLEEP = {"asleep_pct": Row("% asleep at once", Better.NEITHER)}
PTE = {"pte": Row("PTE B/task")}
THREADS = {"threads": Row("kernel threads", Better.NEITHER)}
SLEEPERS = Workload({"value": Row("RSS B/task"), **PTE, "wall_ms": Row("wall ms"), **ASLEEP, **THREADS})
MICROS = {"value": Row("p50 us"), "p99": Row("p99 us")}
LATENESS = {"value": Row("max ms"), "p99": Row("p99 ms")}
STALL = Workload({**LATENESS, "ticks": Row("ticks", Better.HIGHER)})
WAVES = Workload({"value": Row("second wave max ms"), "first": Row("first wave max ms")})
REQUESTS = {"value": Row("req/s", Better.HIGHER), "p99": Row("p99 ms"), "cpu_us": Row("server CPU us/req")}
HTTP = {**REQUESTS, "busy_pct": Row("server CPU %", Better.NEITHER)}
AXUM = {"per_cpu_s": Row("req/CPU s", Better.HIGHER), **HTTP}
FILE = Workload({"value": Row("us"), "p99": Row("p99 us"), "cpu_us": Row("CPU us")})
DUMP = Workload({"value": Row("ms with JSON"), "text": Row("ms as text"), "ns_per_task": Row("ns/task")})
CROWD = Workload(
    {
        "value": Row("CPU ns/task"),
        "peak_mib": Row("peak MiB"),
        "left_mib": Row("MiB left after 3 s"),
        "back_s": Row("s until 95% is back, if over 3", Better.NEITHER),
    }
)
CONNECTIONS = Workload(
    {**REQUESTS, "idle_p99": Row("idle ones p99 ms"), "rss": Row("RSS B/connection")}, Method.SLICES
)
LATENCY = Workload({"value": Row("p99 ms"), "p50": Row("p50 ms"), **CPU}, Method.CLIENT, calibrated=True)

# Keys are "name" or "name:argument".
WORKLOADS = {
    "spawn": single("ns/task"),
    "yield": single("ns/yield"),
    "pingpong": single("ns/round trip"),
    "mpmc": single("ns/message"),
    "mutex": single("ns/op"),
    "skynet": Workload({"value": Row("ms"), "rss_mib": Row("peak RSS MiB")}),
    "timeouts": Workload({"value": Row("ns/op"), "context": Row("ns/op, Go context")}),
    "rendezvous": single("ns/round trip"),
    "select": single("ns/message"),
    "semaphore": single("ns/op"),
    "cancel_tree:100000": single("ns/leaf"),
    "cancel_tree:1000000": single("ns/leaf"),
    "sleepers:100000": SLEEPERS,
    "sleepers:1000000": SLEEPERS,
    "sleepers_mixed:100000": Workload(
        {"value": Row("RSS B/task"), "settled": Row("settled RSS B/task"), **PTE, **ASLEEP}
    ),
    "used_sleepers:100000": single("RSS B/fiber"),
    "many_tasks:10000": CROWD,
    "many_tasks:100000": CROWD,
    "many_tasks:1000000": CROWD,
    "many_timers:10000": single("CPU ns/timer"),
    "many_timers:100000": single("CPU ns/timer"),
    "sleep_precision": Workload(MICROS),
    "blocked": STALL,
    "hog": STALL,
    "blocked_socket": Workload(LATENESS, Method.CLIENT),
    "hog_socket": Workload(LATENESS, Method.CLIENT),
    "blocked_channel": Workload(LATENESS),
    "hog_channel": Workload(LATENESS),
    "blocked_announced": STALL,
    "hog_announced": STALL,
    "blocked_again": WAVES,
    "hog_again": WAVES,
    "empty_blocking": single("ns/call"),
    "burst": single("ms"),
    "blocking_server": Workload(
        {
            "value": Row("first connections p99 ms"),
            "p50": Row("first connections p50 ms"),
            "later_p99": Row("later connections p99 ms"),
            "later_p50": Row("later connections p50 ms"),
        },
        Method.CLIENT,
    ),
    "monitor": Workload({"value": Row("% of a core")}, calibrated=True),
    "idle": Workload({"value": Row("context switches/s")}, Method.WATCH),
    "start_stop": Workload(MICROS),
    "dump:10000": DUMP,
    "dump:100000": DUMP,
    "dump:400000": DUMP,
    "http": Workload(HTTP, Method.SLICES, workers=1),
    "http_two_workers": Workload(HTTP, Method.SLICES),
    "new_connections": Workload(HTTP, Method.SLICES),
    "proxy": Workload(HTTP, Method.SLICES),
    "udp": Workload(HTTP, Method.SLICES),
    "gateway": Workload(HTTP, Method.SLICES),
    "file_write": FILE,
    "file_read": FILE,
    "axum": Workload(AXUM, Method.SLICES, workers=1),
    "axum_tls": Workload(AXUM, Method.WRK, workers=1, tls=True),
    "axum_waiting": Workload(AXUM, Method.SLICES, workers=1, slice_ms=500),
    "axum_blocking": Workload(AXUM, Method.SLICES, workers=1, slice_ms=500),
    "axum_unchanged": Workload(AXUM, Method.SLICES),
    "reqwest": Workload({"value": Row("req/s", Better.HIGHER), "p99": Row("p99 ms"), **CPU}),
    "pipeline": Workload({"value": Row("ns/item"), **CPU}, calibrated=True),
    "forkjoin": Workload({"value": Row("ms"), "p99": Row("p99 ms/round"), **CPU}, calibrated=True),
    "fanout": Workload(
        {
            "value": Row("us/request"),
            "p99": Row("p99 ms"),
            "missed": Row("deadlines missed", Better.NEITHER),
            **CPU,
        },
        calibrated=True,
    ),
    "outside_wakeups": Workload({**MICROS, **CPU}),
    "idle_connections:1000": CONNECTIONS,
    "idle_connections:10000": CONNECTIONS,
    "latency:50": LATENCY,
    "latency:80": LATENCY,
    "slow_server:9000": Workload(
        {
            "value": Row("CPU us/req"),
            "rate": Row("req/s", Better.HIGHER),
            "rss_mib": Row("peak RSS MiB"),
            **THREADS,
        },
        Method.CALL,
    ),
    "thread_calls": Workload(
        {"value": Row("write and read, x"), "futex": Row("futex wake, x"), "clock": Row("clock_gettime, x")}
    ),
    "js_start": Workload({"value": Row("ms"), "rss_mib": Row("peak RSS MiB")}, Method.START),
    "js_timers:100000": Workload({"value": Row("ms"), "rss_mib": Row("peak RSS MiB"), **CPU}),
    "js_http": Workload(HTTP, Method.WRK, workers=1),
    "js_fetch:10000": Workload(
        {"value": Row("req/s", Better.HIGHER), "rss_mib": Row("peak RSS MiB")}, Method.CALL
    ),
    "js_worker_start:20": Workload({"value": Row("ms"), "mib_per_worker": Row("RSS MiB/worker")}),
    "js_worker_scaling:500": Workload(
        {"value": Row("two workers over one", Better.HIGHER), "two_per_s": Row("trees/s", Better.HIGHER)}
    ),
}

# The workloads under the two geometric means.
CORE = ("spawn", "yield", "pingpong", "mpmc", "mutex", "skynet", "timeouts")
SERVERS = ("http", "http_two_workers", "new_connections", "proxy", "udp", "gateway", "idle_connections:10000")
FILES = ("file_write", "file_read")
REAL = (*SERVERS, *FILES, "pipeline", "forkjoin", "fanout")

# Each is a script in js/, the same for hueless-js and Node.
JAVASCRIPT = frozenset(
    {"js_start", "js_timers", "js_http", "js_fetch", "js_worker_start", "js_worker_scaling"}
)


def name_of(workload: str) -> str:
    return workload.partition(":")[0]


# Names that stand for several workloads on the command line.
SETS = {
    "primitives": CORE,
    "servers": SERVERS,
    "files": FILES,
    "real": REAL,
    "js": tuple(w for w in WORKLOADS if name_of(w) in JAVASCRIPT),
}
