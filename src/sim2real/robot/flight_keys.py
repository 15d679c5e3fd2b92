"""The sections `rotors` and `flight` of a profile. docs/crazyflie.md describes each key."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from sim2real.robot.units import DEGREES, METRES, SECONDS, SHARE, SPEED, TURNING, within
from sim2real.schema import NotNegativeNumber, Number, Positive, PositiveNumber, Range, Section

AXES = ("thrust", "roll", "pitch", "yaw")
"""A multirotor's `joints`: what is commanded, and measured."""
NARROWEST = 1.0  # m of a fence
Gains = tuple[NotNegativeNumber, NotNegativeNumber, NotNegativeNumber]
Rate = Annotated[float, Positive, within(0, 35, TURNING)]
Volts = Annotated[float, Field(ge=1, le=100)]


class BatteryKeys(Section):
    empty: Volts  # at rest
    full: Volts
    sag: Annotated[float, Field(ge=0, le=20)]  # V at full thrust
    seconds: Annotated[float, within(10, 36000, SECONDS)]  # that it lasts at half thrust

    @model_validator(mode="after")
    def _rising(self) -> "BatteryKeys":
        if not self.sag < self.empty < self.full:
            raise ValueError("the voltages must rise from sag through empty to full")
        return self


class RateLoopKeys(Section):
    """The firmware's PID for roll, pitch and yaw, in throttle for each rad/s."""

    kp: Gains
    ki: Gains
    kd: Gains
    attitude: Rate = 6.0  # 1/s, with which it levels, and keeps its heading


class RotorKeys(Section):
    """They all push along the base's z."""

    places: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=4, max_length=12)]
    spins: tuple[Literal[1, -1], ...]  # 1 is anticlockwise from above
    thrust: PositiveNumber  # N of each, at `voltage`
    voltage: Volts
    curve: Annotated[float, within(0, 1, SHARE)] = 1.0  # the share that grows with its square
    compensated: bool = False  # whether the firmware makes thrust linear in the throttle
    torque: Annotated[float, Positive, within(0, 0.1, METRES)]  # N·m for each N
    lag: Annotated[float, Positive, within(0, 0.5, SECONDS)]
    drag: Gains = (0.0, 0.0, 0.0)  # N for each m/s, along the base's axes
    battery: BatteryKeys
    rate_loop: RateLoopKeys

    @property
    def total(self) -> float:
        return self.thrust * len(self.places)

    @model_validator(mode="after")
    def _balanced(self) -> "RotorKeys":
        if len(self.spins) != len(self.places) or self.spins.count(1) != self.spins.count(-1):
            raise ValueError("give one of `spins` for each of `places`, and as many 1 as -1")
        return self


class FlightKeys(Section):
    """What the safety monitor allows."""

    thrust: Annotated[Range, Positive]  # N of all rotors, in the air
    rates: tuple[Rate, Rate, Rate]
    tilt_degrees: Annotated[float, within(15, 75, DEGREES)]
    speed: Annotated[float, Positive, within(0, 30, SPEED)]
    fence: tuple[Range, Range, Range]  # in the frame of the motion capture
    height: Annotated[float, within(0.2, 10, METRES)] = 0.6  # above the floor, after taking off
    pose_timeout: Annotated[float, within(0.03, 0.5, SECONDS)] = 0.15

    @model_validator(mode="after")
    def _roomy(self) -> "FlightKeys":
        sides = [high - low for low, high in self.fence]
        if min(sides) < NARROWEST or max(sides) > 200:
            raise ValueError(f"each side of the fence must be from {NARROWEST:g} to 200 m long")
        if self.fence[2][0]:
            raise ValueError("the fence begins at the floor. Calibrate that as z = 0, and write 0")
        if self.height > sides[2] - NARROWEST / 2:
            raise ValueError("height is too near the top of the fence. Lower it")
        return self


def implied(data: dict[str, Any]) -> dict[str, Any]:
    """A profile with rotors, with what the rest of the stack asks of any robot's joints."""
    gains = dict.fromkeys(("kp", "kd", "target_rate", "brake_kp", "brake_kd"), 1)
    own = {
        "joints": AXES,
        "actuators": dict.fromkeys(("armature", "damping", "dry_friction"), 0),
        "poses": {"stand": 0, "rest": 0},
        "standing": {"kp": 1, "kd": 1},
        "limits": gains | {"goal": (0, 0, 0)},
        "safe_state": {"kd": 1},
        "fall_height": 0,
    }
    for key in data.keys() & {*own, "feet", "groups", "hand", "base", "lifecycle"}:
        raise ValueError(f"'{key}' means nothing beside 'rotors'. Remove it")
    if "flight" not in data:
        raise ValueError("'rotors' need the limits under 'flight'. Add that section")
    return own | data
