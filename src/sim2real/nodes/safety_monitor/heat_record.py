"""Keeping the modelled temperatures across a restart, which cools no motor."""

import contextlib
import json
import math
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.files import read_text, write_atomically
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

FORMAT = 1
PERIOD = 1.0  # s between saves, which is all that a killed monitor forgets


class HeatRecord:
    """One file for each robot's name and namespace."""

    def __init__(self, profile: Profile, namespace: str):
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        name = re.sub(r"\W", "-", f"{profile.name}{namespace}".rstrip("/"))
        self.path, self._profile = home / "sim2real/heat" / f"{name}.json", profile
        self._writer = ThreadPoolExecutor(1)  # A disk may take longer than a hazard's window.
        self._saved = -math.inf

    def recall(self, now: float) -> Array:
        """(joints,) °C at that wall time, after the rest that the motors have had."""
        keys, joints = self._profile.keys.hazards.heat, self._profile.joints
        if not self.path.exists():
            return np.full(len(joints), keys.ambient)
        try:
            record = json.loads(read_text(self.path, "record of the motors' heat"))
            then = np.array([record["celsius"].get(name, keys.ambient) for name in joints], float)
            rest = max(now - record["time"], 0)  # A clock that went back cools nothing.
            if record["format"] != FORMAT or not np.isfinite(then).all():
                raise ValueError
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Refusal(
                f"{self.path} is no record of the motors' heat that this version reads. "
                "Let the motors cool, then delete it."
            ) from None
        return keys.ambient + (then - keys.ambient) * math.exp(-rest / keys.time_constant)

    def keep(self, temperatures: Array) -> None:
        if time.monotonic() - self._saved >= PERIOD:
            self._saved = time.monotonic()
            self._writer.submit(self._write, temperatures, time.time())

    def close(self, temperatures: Array) -> None:
        self._writer.shutdown(cancel_futures=True)
        self._write(temperatures, time.time())

    def _write(self, temperatures: Array, now: float) -> None:
        celsius = dict(zip(self._profile.joints, temperatures.round(2).tolist(), strict=True))
        with contextlib.suppress(Refusal):  # A read-only home must not stop the robot.
            write_atomically(
                self.path, json.dumps({"format": FORMAT, "time": now, "celsius": celsius})
            )
