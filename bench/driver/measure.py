"""Running one peer on one workload."""

import functools
import http.client
import json
import os
import re
import resource
import select
import socket
import ssl
import statistics
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .peers import CLIENT, ENV, OUT, Command, Program, Tool, back_end, command_for, program
from .workloads import WORKLOADS, Method, Workload

# One line of the log: "peer", "workload", and either "error" or the figures.
Result = dict[str, Any]
# A measurement that pauses before each slice of its load.
Steps = Generator[None, None, Result]

LOAD_MS = 500
REPLY = (b"HTTP/1.1 200 OK\r\n", b"Hello, world!")


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    client_prefix: Command  # puts a client on a core of its own, if there is one


def helpers(workload: str) -> list[Program]:
    """The programs that the workload needs besides the peer."""
    spec, called = WORKLOADS[workload], back_end(workload)
    client = [CLIENT] if spec.method in (Method.CLIENT, Method.SLICES) or spec.calibrated else []
    return client + ([called[0]] if called else [])


def missing_tool(workload: str) -> str | None:
    """Why the workload cannot be measured on this machine, if it cannot."""
    method = WORKLOADS[workload].method
    tools = [Tool("wrk")] if method is Method.WRK else []
    tools += [Tool("taskset")] if method not in (Method.SELF, Method.START) else []
    tools += [tool for helper in helpers(workload) for tool in helper.tools]
    return next(filter(None, (tool.problem() for tool in tools)), None)


def raise_file_limit() -> None:
    """The usual soft limit is too low for 10,000 connections."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def summary(stderr: str) -> str:
    """One short line, without this machine's directories."""
    return re.sub(r"\S*/", "", " ".join(stderr.split()))[:200]


def run_json(command: Command, env: dict[str, str], timeout: float) -> Result:
    done = subprocess.run(command, env=env, cwd=OUT, capture_output=True, text=True, timeout=timeout)
    if done.returncode:
        raise Failure(f"exit {done.returncode}: {summary(done.stderr)}")
    result: Result = json.loads(done.stdout)
    return result


@functools.cache
def calibration() -> dict[str, str]:
    """Measured once, so that every peer does the same number of rounds."""
    return {"YARDSTICK_ROUNDS_PER_US": str(run_json([*CLIENT.run, "calibrate"], ENV, 30)["value"])}


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(pid: int) -> float:
    """From the clock that clock_getcpuclockid gives, since /proc counts in hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)


@contextmanager
def serving(command: Command, env: dict[str, str], workers: int | None, timeout: float) -> Iterator[Server]:
    """With no number of workers, the server may use every core."""
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))]
    command = ["taskset", "-c", ",".join(cores[:workers]), *command]
    client_prefix = ["taskset", "-c", cores[workers]] if workers and len(cores) > workers else []
    # A file, since a pipe that filled with stall reports would block the server.
    with (
        tempfile.TemporaryFile("w+") as stderr,
        subprocess.Popen(command, env=env, cwd=OUT, stdout=subprocess.PIPE, stderr=stderr) as server,
    ):
        try:
            assert server.stdout
            if not (
                select.select([server.stdout], [], [], timeout)[0] and (line := server.stdout.readline())
            ):
                raise Failure("the server announced no port")
            yield Server(server.pid, int(json.loads(line)["value"]), client_prefix)
            if server.poll() is not None:
                raise Failure("the server ended early")
        except (Failure, OSError) as e:
            stderr.seek(0)
            said = summary(stderr.read())
            raise Failure(f"{e}; the server said: {said}" if said else str(e)) from e
        finally:
            server.kill()


def wrk(server: Server, spec: Workload, seconds: int) -> str:
    url = f"{'https' if spec.tls else 'http'}://127.0.0.1:{server.port}/"
    command = [
        *server.client_prefix,
        "wrk",
        "-t1",
        "-c256",
        f"-d{seconds}s",
        "--latency",
        # Node takes seconds to accept all connections. Those requests count as slow, not as errors.
        "--timeout=10s",
        url,
    ]
    done = subprocess.run(command, env=ENV, capture_output=True, text=True, check=True, timeout=seconds + 10)
    if error := re.search(r"(Socket errors|Non-2xx).*", done.stdout):
        raise Failure(error[0])
    return done.stdout


def extract(pattern: str, text: str) -> re.Match[str]:
    if found := re.search(pattern, text, re.MULTILINE):
        return found
    raise Failure(f"wrk printed nothing like {pattern}")


def connect(server: Server, tls: bool) -> socket.socket:
    conn = socket.create_connection(("127.0.0.1", server.port), timeout=5)
    # The server has just made its certificate, so there is nothing to check it against.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(conn) if tls else conn


def load_with_wrk(server: Server, spec: Workload) -> Result:
    with connect(server, spec.tls) as conn, conn.makefile("rb") as replies:
        for _ in range(2):
            conn.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            status, headers = replies.readline(), http.client.parse_headers(replies)
            if (status, replies.read(int(headers.get("Content-Length", 0)))) != REPLY:
                raise Failure("wrong reply")
    wrk(server, spec, 1)  # a warm-up long enough for a JIT
    before = cpu_seconds(server.pid)
    text = wrk(server, spec, 5)  # wrk connects anew, and that must be a small part
    cpu = cpu_seconds(server.pid) - before
    rate = float(extract(r"Requests/sec:\s+(\S+)", text)[1])
    requests = int(extract(r"(\d+) requests in", text)[1])
    if not requests:
        raise Failure("no request was answered")
    p99, unit = extract(r"^\s+99%\s+([\d.]+)(us|ms|s)", text).groups()
    return {
        "value": rate,
        "unit": "req/s",
        "p99": float(p99) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit],
        "cpu_us": cpu / requests * 1e6,
        "per_cpu_s": requests / cpu,
        "busy_pct": cpu / requests * rate * 100,
        "cpu_s": cpu,
    }


def context_switches(pid: int) -> dict[str, int]:
    """By thread."""
    counts = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            status = (thread / "status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            continue  # it has just ended
        counts[thread.name] = sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))
    return counts


def watch_idle(server: Server) -> Result:
    # One request first, so that the runtime has been busy and must go back to sleep.
    with socket.create_connection(("127.0.0.1", server.port), timeout=5) as conn:
        conn.sendall(b"e")
        if conn.recv(1) != b"e":
            raise Failure("wrong reply")
        time.sleep(0.5)
        before = context_switches(server.pid)
        time.sleep(1)
        after = context_switches(server.pid)
    ended = len(before.keys() - after.keys())  # each woke at least once to end
    return {
        "value": ended + sum(n - before.get(thread, 0) for thread, n in after.items()),
        "unit": "switches",
    }


def time_start(command: Command, env: dict[str, str], timeout: float) -> Result:
    def greeting(*arguments: str) -> subprocess.Popen[bytes]:
        process = subprocess.Popen([*command, *arguments], env=env, cwd=OUT, stdout=subprocess.PIPE)
        assert process.stdout
        if not select.select([process.stdout], [], [], timeout)[0] or process.stdout.readline() != b"hello\n":
            with process:
                process.kill()
            raise Failure("no greeting")
        return process

    # Not from wait4, whose figure includes this driver's own memory from before the exec.
    with greeting("stay") as process:
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    millis = []
    for _ in range(21):
        start = time.perf_counter()
        # With no timeout, since a wait that has one polls, and would round the time up.
        with greeting() as process:
            if process.wait():
                raise Failure(f"exit {process.returncode}")
        millis.append((time.perf_counter() - start) * 1e3)
    peak = int(status.split("VmHWM:")[1].split()[0])
    return {"value": statistics.median(millis), "unit": "ms", "rss_mib": peak / 1024}


def load_in_slices(command: Command, env: dict[str, str], slice_ms: int, timeout: float) -> Steps:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, cwd=OUT, stdin=pipe, stdout=pipe, stderr=pipe) as client:
        assert client.stdin

        def asks_for_slice() -> bool:
            assert client.stdout
            if not select.select([client.stdout], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(command, timeout)
            return client.stdout.readline() == b"\n"

        try:
            slices = LOAD_MS // slice_ms
            while asks_for_slice() and slices:
                yield
                os.write(client.stdin.fileno(), b"%d\n" % slice_ms)
                slices -= 1
            yield  # so that its end disturbs no other peer's last slice
            output, errors = client.communicate(timeout=timeout)
        finally:
            client.kill()
    if client.returncode:
        raise Failure(f"exit {client.returncode}: {summary(errors.decode())}")
    result: Result = json.loads(output)
    return result


def run(peer: str, workload: str, timeout: float, workers: int | None) -> Steps:
    spec, arguments = WORKLOADS[workload], workload.split(":")
    command = command_for(peer, workload)
    env = ENV | program(peer, workload).env | (calibration() if spec.calibrated else {})
    env["YARDSTICK_WORKERS"] = str(workers or spec.workers)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="yardstick-"))
        file = {"YARDSTICK_FILE": str(Path(folder) / "file")}
        env |= file
        if called := back_end(workload):
            port = stack.enter_context(serving([*called[0].run, called[1]], ENV, None, timeout)).port
            command = [*command, str(port)]
        if spec.method in (Method.SELF, Method.CALL):
            before = children_cpu_seconds()
            result = run_json(command, env, timeout)
            return result | {"cpu_s": round(children_cpu_seconds() - before, 6)}
        if spec.method is Method.START:
            return time_start(command, env, timeout)
        server = stack.enter_context(serving(command, env, spec.workers, timeout))
        if spec.method is Method.WRK:
            return load_with_wrk(server, spec)
        if spec.method is Method.WATCH:
            return watch_idle(server)
        client = [*server.client_prefix, *CLIENT.run, *arguments, str(server.port), str(server.pid)]
        if spec.method is Method.SLICES:
            return (yield from load_in_slices(client, ENV | file, spec.slice_ms, timeout))
        return run_json(client, ENV | file, timeout)


def measure(peers: Sequence[str], workload: str, timeout: float, workers: int | None) -> Iterator[Result]:
    """One run of each peer. Only one is under load at a time."""
    running = deque((peer, run(peer, workload, timeout, workers)) for peer in peers)
    while running:
        peer, steps = running.popleft()
        try:
            next(steps)
        except StopIteration as done:
            result: Result = done.value
        except subprocess.TimeoutExpired as e:
            result = {"error": f"no result in {e.timeout:.3g} s"}
        except (Failure, OSError, ValueError, subprocess.CalledProcessError) as e:
            result = {"error": str(e)}
        else:
            running.append((peer, steps))
            continue
        yield result | {"peer": peer, "workload": workload}
