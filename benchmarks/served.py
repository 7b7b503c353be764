"""A running MCP server, ours or a peer's, and timing calls to it."""

import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import httpx2

BIN = Path(sys.executable).parent
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


class Timing(NamedTuple):
    median: float
    p95: float

    def __str__(self) -> str:
        return f"{self.median:.1f} / {self.p95:.1f}"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def timings(rounds: int, **works: Callable[[], object]) -> dict[str, Timing]:
    """Milliseconds for each kind of work. They take turns, so that a busy moment slows them all alike."""
    samples: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            samples[name].append(seconds(work) * 1000)
    return {
        name: Timing(statistics.median(ms), statistics.quantiles(ms, n=20, method="inclusive")[-1])
        for name, ms in samples.items()
    }


class Served:
    """Starts `command` with a free loopback port at its end, and waits for the first handshake."""

    def __init__(self, command: list[str], env: dict[str, str] | None = None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._url = f"http://127.0.0.1:{port}/mcp"
        self._http = httpx2.Client(
            timeout=3600, trust_env=False, headers={"Accept": "application/json, text/event-stream"}
        )
        self.started = time.perf_counter()
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(
            [*command, str(port)], env={**os.environ, **(env or {})}, stdout=quiet, stderr=quiet, process_group=0
        )
        while not self._greeted():
            if self.process.poll() is not None or self.age > 120:
                self.process.kill()
                raise SystemExit(f"{command[0]} did not start")
            time.sleep(0.02)
        self.start_seconds = self.age

    @property
    def age(self) -> float:
        return time.perf_counter() - self.started

    def _greeted(self) -> bool:
        try:
            self.request("initialize", _HELLO)
        except httpx2.TransportError:
            return False
        self._http.post(self._url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        return True

    def request(self, method: str, params: dict[str, Any] | None = None) -> Any:
        reply = self._http.post(self._url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})
        if session := reply.headers.get("mcp-session-id"):
            self._http.headers["mcp-session-id"] = session
        body = reply.text if reply.text.startswith("{") else reply.text.rpartition("\ndata: ")[2]
        return json.loads(body)["result"]

    def call(self, tool: str, **arguments: Any) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise SystemExit(f"{tool} failed: {result}")
        return result.get("structuredContent")

    def megabytes(self, field: str = "VmRSS") -> float:
        """Resident memory, now or (VmHWM) at its peak. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def idle_cpu_percent(self, wait: float) -> float:
        def used() -> float:
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        before = used()
        time.sleep(wait)
        return 100 * (used() - before) / wait

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()
        os.killpg(self.process.pid, signal.SIGTERM)  # A peer's command may be a launcher with a child.
        self.process.wait()


def serve(root: Path) -> Served:
    return Served([str(BIN / "wiki-kb"), "serve", "--root", str(root), "--host", "127.0.0.1", "--port"])
