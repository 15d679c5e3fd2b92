"""The safety monitor's checks of sensors against each other, on a recording."""

import numpy as np

from sim2real.bags.segment import Columns, readings
from sim2real.robot.profile import Profile
from sim2real.safety.sensors import SensorWatch

_NOUNS = {"velocities": "joint velocity", "gyro": "gyro reading", "accelerometer": "acceleration"}


class Sensors:
    def __init__(self, profile: Profile):
        self._watch = SensorWatch(profile)
        self._mistakes: dict[str, tuple[float, str]] = {}
        self._broken = dict.fromkeys(_NOUNS, 0)
        self._samples = 0

    def add(self, samples: Columns) -> None:
        times, positions = samples["times"], samples["positions"]
        self._samples += len(times)
        # A table's gyro of NaN was not recorded, but a message's is what the robot was given.
        judged = self._broken.keys() if "accelerometer" in samples else {"velocities"}
        for name in judged & samples.keys():
            self._broken[name] += int((~np.isfinite(samples[name])).any(axis=1).sum())
        columns = {name: samples.get(name) for name in ("stamps", "imu_orientations", "gyro")}
        columns["positions"] = positions
        columns["velocities"] = samples.get("velocities", np.full_like(positions, np.nan))
        columns["accelerometer"] = samples.get("accelerometer", np.zeros((len(times), 3)))
        for time, reading in zip(times.tolist(), readings(columns), strict=True):
            self._watch.observe(reading)
            for check, cause in self._watch.causes.items():
                # The last word is the best informed.
                self._mistakes[check] = self._mistakes.get(check, (time, ""))[0], cause

    def findings(self) -> list[str]:
        found = [
            f"Sensors contradict each other from {time:.1f} s: {cause}."
            for time, cause in sorted(self._mistakes.values())
        ]
        return found + [
            f"Samples with a missing or NaN {_NOUNS[name]}: {count} of {self._samples}."
            for name, count in self._broken.items()
            if count > (0 if name == "velocities" else self._samples / 2)
        ]
