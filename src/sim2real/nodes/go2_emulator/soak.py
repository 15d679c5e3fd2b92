"""A long walk on the emulator, to show false faults and growing memory."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim2real.errors import Refusal
from sim2real.evaluate.course import STANDARD
from sim2real.nodes import messages
from sim2real.nodes.go2_emulator.rig import Rig

WARM_UP = 30.0  # s of walking before memory is first read, or a fifth of a shorter soak


def soak(rig: Rig, seconds: float, tell: Callable[[str], None]) -> dict[str, Any]:
    """Repeat the standard course's goals. After a fault it resets, and goes on if it can."""
    faults: list[str] = []
    rig.walk()
    began = time.monotonic()
    try:
        _walk(rig, began, min(WARM_UP, seconds / 5), faults, tell)
        first, warm = _usage(rig), time.monotonic()
        _walk(rig, began, seconds, faults, tell)
    except Refusal as refusal:
        faults.append(f"the soak could not go on: {refusal}")
        first, warm = {}, began
    last, ended = _usage(rig), time.monotonic()
    return {
        "seconds": round(ended - began, 1),
        "faults": faults,
        "emulator_dropped_seconds": round(rig.emulator.dropped, 3),
        "nodes": {
            name: {
                "start_mb": round(first[name][0], 1),
                "end_mb": round(megabytes, 1),
                "cpu_percent": round(100 * (cpu - first[name][1]) / (ended - warm), 1),
            }
            for name, (megabytes, cpu) in last.items()
            if name in first
        },
    }


def _walk(
    rig: Rig, began: float, seconds: float, faults: list[str], tell: Callable[[str], None]
) -> None:
    while (elapsed := time.monotonic() - began) < seconds:
        rig.cmd_vel.publish(messages.encode_goal(STANDARD.goal(elapsed % STANDARD.seconds), None))
        rig.pause(0.1)
        if rig.monitor("mode") != "armed" or rig.damping_since:
            rig.pause(0.5)
            faults.append(f"at {elapsed:.0f} s, {rig.monitor('fault') or 'the motors were damped'}")
            tell(f"Fault {faults[-1]}")
            rig.walk()


def _usage(rig: Rig) -> dict[str, tuple[float, float]]:
    """Resident megabytes and CPU seconds, of each process that lives."""
    pids = {name: p.pid for name, p in rig.launcher.processes.items() if p.poll() is None}
    usage = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        names = [name for name, pid in pids.items() if pid == int(path.parent.name)]
        if int(fields[1]) == pids.get("hardware_driver"):
            names = ["guardian"]
        for name in names:
            cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
            usage[name] = int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, cpu
    return usage
