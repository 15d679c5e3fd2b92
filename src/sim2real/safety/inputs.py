"""What the monitor knows of the robot and the policy, and the hazards that this shows."""

import math
from collections.abc import Sequence

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Imu, JointCommand, Reading, states_in
from sim2real.safety import validity
from sim2real.safety.airborne import AirborneWatch
from sim2real.safety.hazards import LINGER, Hazard, outlasts
from sim2real.safety.sensors import SensorWatch
from sim2real.safety.watches import (
    FrozenWatch,
    HeatWatch,
    RateWatch,
    SilenceWatch,
    Spell,
    TiltWatch,
)

PERCENT = 1.5  # a charge above this is in percent, as some drivers give it
REST_SPEED, REST_TURN = 2.0, 0.3  # rad/s of any joint, and of the base: above a sensor's noise


class Inputs:
    """`now` is in seconds on a clock that never jumps: the steady one, or a simulator's."""

    def __init__(
        self, profile: Profile, period: float, cameras: Sequence[str], rates: tuple[float, ...]
    ):
        """`rates` tell a frozen encoder from a still one."""
        self._profile = profile
        self._keys = keys = profile.keys.hazards
        self._state_window = keys.state_timeout
        self.period = period
        """That of the policy whose command came last."""
        # A gap that is ridden out parts the stamps from the arrivals by as much.
        self._jump = keys.clock_jump + keys.ride_out
        self.positions: Array = profile.keys.poses.rest
        self.velocities: Array = np.zeros_like(self.positions)
        """The last believable joint state."""
        self.believed = False
        """Whether that is the newest."""
        self.stamp = 0
        self.command_stamp = -1  # before any stamp
        self._state_time = self._imu_time = self._command_time = -math.inf
        self._imu_stamp = -math.inf
        self.watched = 0.0
        """Seconds for which states have flowed. What is not seen is neither frozen nor jammed."""
        self._needs_imu = profile.has_imu
        self._images = dict.fromkeys(cameras, (0, -math.inf))  # the newest's stamp and arrival
        self._frozen_joints = FrozenWatch(profile.joints, keys.frozen_window, *rates)
        self._frozen_imu = FrozenWatch(["the IMU"] * 3, keys.frozen_window)
        self._rate, self._sensors = RateWatch(profile), SensorWatch(profile)
        self._airborne = AirborneWatch(profile)
        self.excused: tuple[str, ...] = ()
        """Hazards that made-up or thinned-out states cannot help. No node excuses any."""
        self.walking = False
        """Set it while a walking policy runs. Nothing else needs the feet on the ground."""
        self.tilt = TiltWatch(profile)
        self.heat = HeatWatch(profile)
        self.at_rest = Spell()
        self._no_battery = SilenceWatch(Hazard("battery_silent", "the charge is no longer given"))
        self._no_temperature = SilenceWatch(
            Hazard("temperature_silent", "a motor's is no longer given, so the model stands in")
        )
        self._conditions: dict[str, Hazard | None] = {}
        self._events: dict[str, tuple[Hazard, float]] = {}

    @property
    def interval(self) -> float:
        """The longest between two punctual commands, as each of them answers a state."""
        each = self._profile.state_period
        states = states_in(self.period, each)
        return self.period + (math.ceil(states) - states) * each

    @property
    def fallen(self) -> bool:
        """By the last believable IMU sample."""
        return self._conditions.get("tilt") is not None

    def note(self, hazard: Hazard, now: float) -> None:
        """Something that happened once."""
        self._events[hazard.name] = hazard, now

    def take_reading(self, reading: Reading, torque: Array, now: float) -> None:
        """`torque` is what the motors were last told, which heats them."""
        elapsed, stamped = now - self._state_time, (reading.stamp - self.stamp) / NANOSECONDS
        self.stamp, self._state_time = reading.stamp, now
        if elapsed == math.inf:  # It is the first.
            elapsed = 0.0
        else:
            self._judge_clock(stamped, elapsed, now)
        if not outlasts(elapsed, self._state_window):
            self.watched += elapsed
        flaw = validity.joint_flaw(reading, self._profile)
        self.believed = not flaw
        if flaw:
            self.note(flaw, now)
        else:
            self.positions, self.velocities = reading.joint_positions, reading.joint_velocities
        if not flaw and self._profile.hinges:
            rates = self.velocities / self._profile.lever
            frozen = self._frozen_joints.update(rates, self.positions, self.watched)
            self._conditions["joints"] = frozen
        if reading.imu is not None and self._needs_imu:
            self._take_imu(reading.imu, now)
        if self._profile.hinges:
            self._watch_motors(reading, torque, elapsed, now)
        charge = math.nan if reading.battery is None else reading.battery
        if known := math.isfinite(charge):  # Otherwise the last verdict stands.
            self._conditions["battery"] = self._judge_battery(charge)
        self._conditions["no_battery"] = self._no_battery.update(known, now)

    def take_command(self, command: JointCommand, stamp: int, now: float) -> bool:
        """Whether the command may be used."""
        flaw = validity.command_flaw(command, self._profile)
        if stamp <= self.command_stamp:
            flaw = Hazard("out_of_order_command", "a command is no newer than the last")
        elif outlasts((stamp - self.stamp) / NANOSECONDS, self._jump):
            flaw = Hazard("out_of_order_command", "a command answers a state that has not come")
        self.command_stamp = stamp
        if flaw:
            self.note(flaw, now)
        else:
            self._command_time = now
        return flaw is None

    def take_image(self, stamp: int, now: float, camera: str) -> None:
        """A frame that repeats the last one's stamp is no news."""
        if camera in self._images and stamp != self._images[camera][0]:
            self._images[camera] = stamp, now

    def hazards(self, now: float) -> list[Hazard]:
        found = []
        for hazard, time in self._events.values():
            if not outlasts(now - time, LINGER):
                found.append(hazard)
        for hazard in filter(None, self._conditions.values()):
            if hazard.name not in self.excused:
                found.append(hazard)
        for name, what, age, window in self._streams(now):
            if outlasts(age, window):
                found.append(_stale(name, what, age))
        return found

    def overdue(self, now: float) -> float:
        """Seconds since the end of the first window that has run out, or 0."""
        return max(0.0, *(age - window for _, _, age, window in self._streams(now)))

    def _streams(self, now: float) -> list[tuple[str, str, float, float]]:
        """Hazard, subject, age and window of each. Without states there are no commands, so
        causes come before their effects.
        """
        streams = [("stale_state", "joint state", now - self._state_time, self._state_window)]
        if self._needs_imu:
            streams.append(("stale_imu", "IMU sample", now - self._imu_time, self._state_window))
        # A frame or a command that arrives on time can still be of a state from long ago.
        for camera, (stamp, arrival) in self._images.items():
            age = max(now - arrival, (self.stamp - stamp) / NANOSECONDS)
            streams.append(
                ("stale_image", f"{camera} camera image".lstrip(), age, self._keys.image_timeout)
            )
        age = max(now - self._command_time, (self.stamp - self.command_stamp) / NANOSECONDS)
        window = self.interval + self._keys.command_timeout
        streams.append(("stale_command", "command from the policy node", age, window))
        return streams

    def _watch_motors(self, reading: Reading, torque: Array, elapsed: float, now: float) -> None:
        if not self._rate.lagging:  # Or every speed could seem too high for the way that is made.
            self._sensors.observe(reading)
        self._conditions["sensors"] = _named("sensor_mismatch", self._sensors.cause)
        self._airborne.observe(reading, torque)
        if not self.walking:
            self._airborne.pause()
        self._conditions["air"] = _named("airborne", self._airborne.cause) if self.walking else None
        if outlasts(elapsed, self._jump):  # The backend has let the robot down meanwhile.
            torque = np.zeros_like(torque)
        self._conditions["heat"] = self.heat.update(reading.motor_temperatures, torque, elapsed)
        self._conditions["no_temperature"] = self._no_temperature.update(self.heat.measured, now)

    def _judge_clock(self, stamped: float, elapsed: float, now: float) -> None:
        self._conditions["rate"] = self._rate.update(stamped)
        if outlasts(abs(stamped - elapsed), self._jump):
            self.note(Hazard("clock_jump", f"stamps moved {stamped:.3f} s in {elapsed:.3f} s"), now)
        elif stamped <= 0:
            self.note(Hazard("out_of_order_state", "a state is no newer than the last"), now)

    def _take_imu(self, imu: Imu, now: float) -> None:
        if flaw := validity.imu_flaw(imu):
            self.note(flaw, now)
            return
        gap, self._imu_time = now - self._imu_time, now
        # By the stamps, since samples that have queued up arrive all at once.
        stamped, self._imu_stamp = (self.stamp - self._imu_stamp) / NANOSECONDS, self.stamp
        self._conditions["tilt"] = self.tilt.update(imu, stamped)
        rates, forces = imu.angular_velocity, imu.linear_acceleration
        frozen = self._frozen_imu.update(rates, forces, self.watched)
        self._conditions["imu"] = frozen
        watched = not outlasts(gap, self._state_window)
        calm = watched and math.hypot(*imu.angular_velocity.tolist()) <= REST_TURN
        rates = self.velocities / self._profile.lever
        self.at_rest.update(calm and max(map(abs, rates.tolist())) <= REST_SPEED, now)

    def _judge_battery(self, charge: float) -> Hazard | None:
        keys = self._keys.battery
        # BatteryState holds a float32, in which 10% is a little more than 0.1.
        charge = round(charge / 100 if charge > PERCENT else charge, 6)
        for name, threshold in (("battery_empty", keys.sit), ("battery_low", keys.warn)):
            if charge <= threshold:
                return Hazard(name, f"the battery is at {charge:.0%}")
        return None


def _named(name: str, cause: str | None) -> Hazard | None:
    return Hazard(name, cause) if cause else None


def _stale(name: str, what: str, age: float) -> Hazard:
    since = "yet" if age == math.inf else f"for {age * 1000:.0f} ms"
    return Hazard(name, f"no fresh {what} {since}")
