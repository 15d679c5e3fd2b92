"""Running the ring and then the graph, and measuring both alike."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.nodes.graph import NodePlan, plan
from sim2real.nodes.launcher import Launcher
from sim2real.nodes.locks import claim
from sim2real.nodes.options import Options
from sim2real.nodes.processes import usage_of

PERIOD = 0.005
RING = 4
START_TIMEOUT = 60.0
WARM_UP = 2.0
BRIDGE = "latency.timed_bridge"


@dataclass(frozen=True)
class Measurement:
    trips: int
    p50_ms: float
    p99_ms: float
    cpu_percent: float  # of one core, for the four processes together, without physics
    memory_mb: dict[str, float]  # resident


def measure_ring(seconds: float) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.json"
        module = [sys.executable, "-m", "sim2real.nodes.latency.relay"]
        relays = [
            subprocess.Popen([*module, str(place), str(RING), str(PERIOD), log])
            for place in range(RING)
        ]

        def stop() -> None:
            for relay in relays:
                relay.terminate()
            for relay in relays:
                relay.wait()

        return _measure({f"relay_{i}": r.pid for i, r in enumerate(relays)}, log, seconds, stop)


def measure_graph(seconds: float, view: bool = False) -> Measurement:
    """While the shipped policy walks the standard course in PyBullet, in real time."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.json"
        options = Options(course="standard", namespace="latency", view=view)
        graph = plan(options, Path(folder) / "result.json")
        bridge = NodePlan(BRIDGE, graph.nodes[0].parameters | {"log": str(log)})
        launcher = Launcher(replace(graph, nodes=(bridge, *graph.nodes[1:])))
        with claim(options):
            launcher.start()
            pids = {name: process.pid for name, process in launcher.processes.items()}
            del pids["autopilot"]
            received = _watched(graph.nodes[-1].parameters["port"]) if pids.pop("view", 0) else None
            pids["sim_bridge"] = pids.pop(BRIDGE)
            measurement = _measure(pids, log, seconds, launcher.stop)
    if received is not None and len(received) < 5 * seconds:
        raise Refusal("The view sent next to nothing. Close any other view, and measure again.")
    return measurement


def _watched(port: int) -> list[float]:
    from sim2real.bench.latency.watcher import watch

    received: list[float] = []
    threading.Thread(target=watch, args=(port, received), daemon=True).start()
    return received


def _measure(
    pids: dict[str, int], log: Path, seconds: float, stop: Callable[[], None]
) -> Measurement:
    try:
        deadline = time.monotonic() + START_TIMEOUT
        while not log.exists():
            if time.monotonic() > deadline:
                raise Refusal("The benchmark's nodes did not start. Check that `run` works.")
            time.sleep(0.1)
        time.sleep(WARM_UP)
        begin, before = time.monotonic(), list(map(usage_of, pids.values()))
        time.sleep(seconds)
        end, after = time.monotonic(), {name: usage_of(pid) for name, pid in pids.items()}
    finally:
        stop()
    trips, physics = (
        [value for moment, value in entries if begin <= moment <= end]
        for entries in json.loads(log.read_text()).values()
    )
    p50, p99 = (np.percentile(trips, (50, 99)) * 1000).round(2).tolist()
    spent = sum(u.cpu_seconds for u in after.values()) - sum(u.cpu_seconds for u in before)
    memory = {name: round(usage.resident_mb, 1) for name, usage in after.items()}
    cpu = round(100 * (spent - sum(physics)) / (end - begin), 1)
    return Measurement(len(trips), p50, p99, cpu, memory)
