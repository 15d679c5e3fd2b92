"""What `doctor` asks of a Crazyflie. It is never armed."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.crazyflie import wire
from sim2real.hardware.crazyflie.driver import CrazyflieBackend
from sim2real.hardware.findings import Finding, judge_timing, ok, problem, warning
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Reading


def examine(profile: Profile, uri: str, seconds: float) -> Iterator[Finding]:
    try:
        backend = CrazyflieBackend(profile, uri)
    except Refusal as refusal:
        yield problem("link", str(refusal))
        return
    readings: list[Reading] = []
    with contextlib.closing(backend):
        arrivals, began = [], time.monotonic()
        while (now := time.monotonic() - began) < seconds:
            if reading := backend.read():
                readings.append(reading)
                arrivals.append(now)
            else:
                time.sleep(0.002)
    yield ok("link", f"A Crazyflie answers at {uri}.")
    keys = profile.keys
    yield from judge_timing(
        "Its state", arrivals, seconds, keys.state_rate, keys.hazards.state_timeout
    )
    if not readings:
        return
    if not backend.info & (wire.CAN_ARM | wire.CAN_FLY):
        yield problem("arming", f"It will not arm: {backend.objection}.")
    forces = [each.imu.linear_acceleration for each in readings if each.imu]
    if np.linalg.norm(np.mean(forces, axis=0) - (0, 0, GRAVITY)) > 1:
        yield problem("imu", "It does not feel gravity from below. Stand it level and still.")
    charge = readings[-1].battery or 0
    text = f"Its battery has {backend.volts:.2f} V, or about {charge:.0%}."
    low = charge <= 2 * keys.hazards.battery.warn
    yield warning("battery", f"{text} Charge it.") if low else ok("battery", text)
