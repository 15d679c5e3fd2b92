"""A long walk on the emulator, to show false faults and growing memory."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from sim2real.bench.safety.rig import Rig
from sim2real.bench.safety.stalls import Witness, stolen_seconds
from sim2real.errors import Refusal
from sim2real.nodes import messages
from sim2real.nodes.processes import Usage, usage_of
from sim2real.tasks.velocity.course import STANDARD

WARM_UP = 30.0  # s of walking before memory is first read, or a fifth of a shorter soak
AFTERMATH = 0.3  # s after a stall's end, within which a fault is put down to it


def soak(rig: Rig, seconds: float, tell: Callable[[str], None]) -> dict[str, Any]:
    """Repeat the standard course's goals. After a fault it resets, and goes on if it can."""
    with Witness() as witness:
        rig.walk()
        walk = _Walk(rig, witness, tell)
        began, stolen = walk.began, stolen_seconds()
        try:
            walk.until(min(WARM_UP, seconds / 5))
            first, warm = _usage(rig), time.monotonic()
            walk.until(seconds)
        except Refusal as refusal:
            walk.faults.append(f"the soak could not go on: {refusal}")
            first, warm = {}, began
        last, ended = _usage(rig), time.monotonic()
        stalls = [stall for stall in witness.stalls() if stall.overlaps(began, ended)]
    span = ended - warm
    return {
        "seconds": round(ended - began, 1),
        "faults": walk.faults,
        "faults_in_stalls": walk.faults_in_stalls,
        "gaps_ridden_out": int(rig.monitor("gaps") or 0),
        "stalls": [
            {"at_s": round(start - began, 2), "ms": round(1000 * length), "core": core}
            for start, length, core in stalls
        ],
        "stolen_seconds": round(stolen_seconds() - stolen, 2),
        "witness_real_time": witness.real_time,
        "emulator_dropped_seconds": round(rig.emulator.dropped, 3),
        "nodes": {
            name: {
                "start_mb": round(start.resident_mb, 1),
                "end_mb": round(end.resident_mb, 1),
                "cpu_percent": round(100 * (end.cpu_seconds - start.cpu_seconds) / span, 1),
            }
            for name, end in last.items()
            if (start := first.get(name))
        },
    }


class _Walk:
    def __init__(self, rig: Rig, witness: Witness, tell: Callable[[str], None]):
        self._rig, self._witness, self._tell = rig, witness, tell
        self.began = time.monotonic()
        self.faults: list[str] = []
        self.faults_in_stalls = 0

    def until(self, seconds: float) -> None:
        rig = self._rig
        while (elapsed := time.monotonic() - self.began) < seconds:
            goal = STANDARD.goal(elapsed % STANDARD.seconds)
            rig.cmd_vel.publish(messages.encode_goal(goal, None))
            rig.pause(0.1)
            if rig.monitor("mode") != "armed" or rig.damping_since:
                self._note_fault(elapsed)
                rig.walk()

    def _note_fault(self, elapsed: float) -> None:
        rig = self._rig
        damped = rig.damping_since or time.monotonic()
        rig.pause(0.5)
        text = f"at {elapsed:.0f} s, {rig.monitor('fault') or 'the motors were damped'}"
        stalls = [s for s in self._witness.stalls() if s.overlaps(damped - AFTERMATH, damped)]
        if stalls:
            stall = max(stalls, key=lambda each: each.seconds)
            text += f" (core {stall.core} had stalled for {1000 * stall.seconds:.0f} ms)"
            self.faults_in_stalls += 1
        self.faults.append(text)
        self._tell(f"Fault {text}")


def _usage(rig: Rig) -> dict[str, Usage]:
    """Of each process that lives."""
    usage: dict[str, Usage] = {}
    for name in (*(n for n, p in rig.launcher.processes.items() if p.poll() is None), "guardian"):
        with contextlib.suppress(OSError):
            for pid in rig.pids(name):
                usage[name] = usage_of(pid)
    return usage
