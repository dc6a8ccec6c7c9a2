"""The programs under test: what each needs, how it is built, and which workloads it has."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .workloads import CORE, FILES, JAVASCRIPT, WORKLOADS, name_of

Command = Sequence[str | Path]

BENCH = Path(__file__).resolve().parent.parent
TARGET = BENCH / "rust/target"
CACHE = Path(
    os.environ.get("YARDSTICK_CACHE") or Path(os.environ.get("TMPDIR") or "/tmp") / "yardstick"
).resolve()
OUT = CACHE / "out"
TOOL_DIRS = ["go/bin", "dotnet/lib/dotnet", "java/lib/jvm/bin", "wrk/bin"]  # searched before PATH
# Without hueless's own variables, since it is measured with its default settings.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("HUELESS_")} | {
    "PATH": os.pathsep.join([str(CACHE / d) for d in TOOL_DIRS] + [os.environ["PATH"]]),
    "GOCACHE": str(CACHE / "gocache"),
    "GOPATH": str(CACHE / "gopath"),
    "GOTOOLCHAIN": "local",
    "DOTNET_CLI_HOME": str(CACHE / "dotnet-home"),
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_EnableDiagnostics": "0",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


@dataclass(frozen=True)
class Tool:
    name: str
    oldest: tuple[int, ...] = ()
    version_flag: str = "--version"

    def problem(self) -> str | None:
        """Why the tool cannot be used, if it cannot."""
        if not shutil.which(self.name, path=ENV["PATH"]):
            return f"{self.name} is not installed"
        if not self.oldest:
            return None
        done = subprocess.run([self.name, self.version_flag], env=ENV, capture_output=True, text=True)
        found = re.search(r"\d+(\.\d+)*", done.stdout)
        if done.returncode or not found:
            return f"`{self.name} {self.version_flag}` gave no version"
        if tuple(map(int, found[0].split("."))) < self.oldest:
            return f"{self.name} is {found[0]}, and {'.'.join(map(str, self.oldest))} or later is needed"
        return None


def io_uring_problem() -> str | None:
    """Containers often refuse it."""
    setup, parameters = 425, ctypes.create_string_buffer(120)  # the same on every architecture
    ring = ctypes.CDLL(None, use_errno=True).syscall(ctypes.c_long(setup), ctypes.c_long(1), parameters)
    if ring < 0:
        return f"io_uring is refused: {os.strerror(ctypes.get_errno())}"
    os.close(ring)
    return None


@dataclass(frozen=True)
class Program:
    run: Command  # the workload and its argument are appended
    workloads: frozenset[str]
    tools: Sequence[Tool] = ()
    source: str = "."  # the directory under bench/ in which `build_command` runs
    build_command: Command = ()
    build_env: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    needs_io_uring: bool = False

    def has(self, workload: str) -> bool:
        return name_of(workload) in self.workloads

    def problem(self) -> str | None:
        if not (BENCH / self.source).is_dir():
            return f"{self.source} does not exist"
        if self.needs_io_uring and (refusal := io_uring_problem()):
            return refusal
        return next(filter(None, (tool.problem() for tool in self.tools)), None)

    def build(self) -> None:
        if self.build_command:
            env = ENV | self.build_env
            subprocess.run(
                self.build_command, cwd=BENCH / self.source, env=env, check=True, stdout=sys.stderr
            )


def rust(
    binary: str,
    workloads: frozenset[str],
    *,
    feature: str = "",
    cfg: str = "",
    env: dict[str, str] | None = None,
) -> Program:
    # A cfg changes every crate, so sharing a directory would rebuild them all at each switch.
    target = TARGET / cfg
    return Program(
        [target / "release" / binary],
        workloads,
        [Tool("cargo")],
        "rust",
        ["cargo", "build", "-q", "--release", "--bin", binary, "--features", feature, "--target-dir", target],
        {"RUSTFLAGS": f"{ENV.get('RUSTFLAGS', '')} --cfg {cfg}"} if cfg else {},
        env or {},
    )


WEB = frozenset(name for name in WORKLOADS if name.startswith(("axum", "reqwest")))
SPECIAL = {"dump", "empty_blocking", "used_sleepers", "slow_server", "thread_calls"}
ALL = frozenset(map(name_of, WORKLOADS)) - WEB - JAVASCRIPT - SPECIAL
UNCHANGED = frozenset({"sleepers", "slow_server"})
BASIC = frozenset({*CORE, "sleepers", "sleep_precision", "blocked", "hog", "http"})
STALLS = frozenset(name for name in ALL if name.startswith(("blocked", "hog"))) | {"blocking_server"}
CHANNELS = frozenset({"pingpong", "mpmc", "pipeline"})
SCRIPTED = frozenset({"sleepers", "spawn", "blocked"})
USED = frozenset({"used_sleepers"})
RING = frozenset({"http", "http_two_workers", "new_connections", "udp"})
RECORDING = {"HUELESS_RECORD": "on"}


def before(binary: str) -> Program:
    """The same peer from the checkout of another commit."""
    source = Path(os.environ.get("YARDSTICK_BEFORE") or CACHE / "before").resolve() / "bench/rust"
    build = ["cargo", "build", "-q", "--release", "--bin", binary, "--features", "hueless"]
    return Program([source / "target/release" / binary], BASIC, [Tool("cargo")], str(source), build)


PEERS = {
    "hueless": rust("hueless", ALL | {"dump"}, feature="hueless"),
    "hueless-fibers": rust(
        "hueless-fibers", ALL | USED | UNCHANGED | {"dump", "empty_blocking"}, feature="hueless"
    ),
    "hueless-std": rust("hueless-std", UNCHANGED | {"thread_calls", *FILES}, feature="hooks"),
    "threads": rust("threads", UNCHANGED | set(FILES)),
    "hueless-malloc": rust("hueless-malloc", USED, feature="hueless"),
    "hueless-mimalloc": rust("hueless-mimalloc", USED, feature="hueless"),
    "hueless-jemalloc": rust("hueless-jemalloc", USED, feature="jemalloc"),
    "hueless-recording": rust("hueless", BASIC, feature="hueless", env=RECORDING),
    "hueless-fibers-recording": rust("hueless-fibers", BASIC, feature="hueless", env=RECORDING),
    "hueless-before": before("hueless"),
    "hueless-fibers-before": before("hueless-fibers"),
    "hueless-js": Program(
        [BENCH.parent / "target/release/hueless", "run"],
        JAVASCRIPT,
        [Tool("cargo")],
        "..",
        ["cargo", "build", "-q", "--release", "-p", "hueless-cli", "--target-dir", "target"],
    ),
    "go": Program(
        [OUT / "go"],
        ALL - {"start_stop", "many_tasks", "many_timers"} | UNCHANGED,
        [Tool("go", (1, 26), "version")],
        "go",
        ["go", "build", "-buildvcs=false", "-o", OUT / "go", "."],
    ),
    "tokio": rust("tokio", ALL - {"monitor"}),
    "tokio-eager": rust("tokio", STALLS, cfg="tokio_unstable"),
    "tokio-mimalloc": rust("tokio-mimalloc", ALL - STALLS - {"monitor", "burst"}),
    "tokio-crossfire": rust("tokio-crossfire", CHANNELS),
    "tokio-kanal": rust("tokio-kanal", CHANNELS),
    "may": rust("may", BASIC - {"timeouts"}),
    "may-pool": rust("may", frozenset({"spawn"}), env={"MAY_POOL": "11000"}),
    "smol": rust("smol", BASIC),
    "csharp": Program(
        ["dotnet", OUT / "csharp/Yardstick.dll"],
        BASIC,
        [Tool("dotnet", (10,))],
        "csharp",
        [
            *("dotnet", "build", "-v", "q", "-c", "Release", "--disable-build-servers"),
            *("--source", OUT, "--artifacts-path", OUT / "csharp-obj", "-o", OUT / "csharp"),
        ],
    ),
    "java": Program(
        ["java", "--enable-native-access=ALL-UNNAMED", "-XX:-UsePerfData", "-cp", OUT / "java", "Yardstick"],
        BASIC | UNCHANGED,
        [Tool("java", (22,)), Tool("javac", (22,))],
        "java",
        ["javac", "-d", OUT / "java", "Yardstick.java"],
    ),
    "node": Program(["node", BENCH / "node/main.mjs"], SCRIPTED | JAVASCRIPT, [Tool("node", (18,))]),
    "python": Program([sys.executable, BENCH / "python/main.py"], SCRIPTED),
    "mio": rust("mio", frozenset({"http"})),
    "monoio": replace(rust("monoio", RING, feature="monoio"), needs_io_uring=True),
}

# These peers have a second program, so that the first is built without the features that it needs.
WEB_PROGRAMS = {
    "hueless": rust("hueless-web", WEB, feature="hueless,web"),
    "tokio": rust("tokio-web", WEB, feature="web"),
}


def program(peer: str, workload: str) -> Program:
    return WEB_PROGRAMS.get(peer, PEERS[peer]) if workload in WEB else PEERS[peer]


def command_for(peer: str, workload: str) -> Command:
    name, *arguments = workload.split(":")
    if name in JAVASCRIPT:
        runner = ["node"] if peer == "node" else PEERS[peer].run
        return [*runner, BENCH / f"js/{name}.cjs", *arguments]
    return [*program(peer, workload).run, name, *arguments]


# Not a peer: it loads the servers, and calibrates the unit of work.
CLIENT = rust("client", frozenset())


def back_end(workload: str) -> tuple[Program, str] | None:
    """The server that every peer calls in this workload, and its argument."""
    servers = {
        "slow_server": (CLIENT, "slow_echo"),
        "gateway": (CLIENT, "echo"),
        "proxy": (CLIENT, "bulk"),
        "js_fetch": (PEERS["mio"], "http"),
    }
    return servers.get(name_of(workload))
