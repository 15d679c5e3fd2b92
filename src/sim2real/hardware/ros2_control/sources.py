"""Whole states from messages that each hold a part, without letting a live part hide a dead one.

`now` is in seconds on the steady clock. Stamps are the robot's own, in nanoseconds.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Imu, Reading
from sim2real.safety.hazards import Events

SMOOTHING = 0.005  # s, of a velocity that is worked out from positions
IMU_HOLD = 0.025  # s for which a sample also serves later joint states
RATE_WINDOW = 0.5  # s
LONGEST_STEP = 0.025  # s of a gap between two messages that count towards a freeze
# A joint that stays put to the last bit is frozen if it claims, or last had, such a speed in rad/s.
CLAIMED_SPEED, LAST_SPEED = 0.5, 2.0
STILL = 1e-3  # rad/s: the same, where a whole message repeats


@dataclass(slots=True)
class _Joint:
    lever: float  # the profile's
    wheel: bool
    grips: bool
    position: float = math.nan
    velocity: float = 0.0
    effort: float = math.nan
    stamp: int | None = None
    heard: float = -math.inf
    measures_velocity: bool = False
    moved: float = -math.inf  # when its position last changed, or had no need to
    moving: bool = False  # whether it should change again
    changed: float = -math.inf  # when its position or velocity last changed

    def take(self, position: float, velocity: float, stamp: int, now: float) -> None:
        moved = position != self.position
        if LONGEST_STEP < (gap := now - self.heard) < math.inf:  # Silence is no repetition.
            self.moved += gap - LONGEST_STEP
            self.changed += gap - LONGEST_STEP
        # A joint state broadcaster writes NaN for an interface that the hardware lacks.
        # A gripper's own driver often writes zeros instead.
        self.measures_velocity |= not (math.isnan(velocity) or (self.grips and velocity == 0))
        if moved or velocity != self.velocity:
            self.changed = now
        if self.measures_velocity:
            self.velocity, self.moving = velocity, abs(velocity) > CLAIMED_SPEED * self.lever
        else:
            dt = (stamp - (self.stamp or 0)) / NANOSECONDS
            step = position - self.position
            if self.wheel and math.isfinite(step):  # Its angle may wrap, by whole turns.
                step = math.remainder(step, math.tau)
            speed = (SMOOTHING * self.velocity + step) / (SMOOTHING + abs(dt))
            self.velocity = speed if math.isfinite(speed) else 0.0
            fast = (
                abs(self.velocity) > LAST_SPEED * self.lever and not self.grips
            )  # Jaws stop dead.
            self.moving = fast if moved else self.moving
        if moved or not self.moving:
            self.moved = now
        self.position, self.stamp, self.heard = position, stamp, now


class Sources:
    def __init__(self, profile: Profile):
        self._keys, self._period = profile.keys.hazards, round(profile.state_period * NANOSECONDS)
        joints = map(
            _Joint, profile.lever.tolist(), profile.wheels.tolist(), profile.grips.tolist()
        )
        self._joints = dict(zip(profile.joints, joints, strict=True))
        self._has_imu = profile.has_imu
        self._grips = set(np.compress(profile.grips, profile.joints).tolist())
        """A gripper's own driver is often slow, so a state does not wait for it twice."""
        self._pacer = self._joints[profile.joints[profile.grips.argmin()]]
        self._awaited = set(self._joints)
        self._frozen: set[str] = set()
        self.events = Events()
        self._imu: Imu | None = None
        self._imu_stamp: int | None = None
        self._imu_heard = -math.inf
        self._fuses = self._feels = False  # whether it has ever given an orientation, and a force
        self._forces: deque[Array] = deque(maxlen=32)
        self._due = 0
        self._stamps: deque[int] = deque(maxlen=round(RATE_WINDOW / profile.state_period) + 1)

    def take_joints(
        self,
        names: Sequence[str],
        columns: tuple[Sequence[float], Sequence[float], Sequence[float]],
        stamp: int,
        now: float,
    ) -> bool:
        """Positions, velocities and efforts. Returns whether every joint has now spoken anew."""
        rows = {name: row for row, name in enumerate(names) if name in self._joints}
        if not rows:
            return False
        positions, velocities, efforts = columns
        if len(positions) != len(names) or {len(velocities), len(efforts)} - {0, len(names)}:
            self.events.note("malformed_state", "a joint state's columns do not fit its names", now)
            return False
        if len(rows) != sum(name in rows for name in names):
            self.events.note("malformed_state", "a joint state names a joint twice", now)
            return False
        fresh = []
        for name, row in rows.items():
            joint = self._joints[name]
            if self._is_new(stamp, joint.stamp, "a joint state", now):
                joint.take(positions[row], velocities[row] if velocities else math.nan, stamp, now)
                joint.effort = efforts[row] if efforts else math.nan
                fresh.append(name)
        if not fresh:
            return False
        self._watch(fresh, now)
        self._awaited.difference_update(fresh)
        if self._awaited:
            return False
        # Parts from different cycles: start the next round with this one, to get back in step.
        paced = self._joints.keys() - self._grips
        oldest = min(self._joints[name].stamp or 0 for name in paced)
        ahead = 0.75 * self._period < stamp - oldest and len(fresh) < len(paced)
        self._awaited = paced.difference(fresh if ahead else ())
        return True

    def take_imu(self, imu: Imu, stamp: int, now: float) -> None:
        if self._is_new(stamp, self._imu_stamp, "an IMU sample", now):
            imu = self._measured(imu)
            self._imu, self._imu_stamp, self._imu_heard = imu, stamp, now
            self._forces.append(imu.linear_acceleration)

    def joints(self) -> tuple[Array, Array]:
        """The newest positions and velocities."""
        joints = self._joints.values()
        return np.array([j.position for j in joints]), np.array([j.velocity for j in joints])

    def reading(self, now: float) -> Reading | None:
        """Call when every joint has spoken. None thins a faster robot to the profile's rate."""
        stamp, period = self._pacer.stamp or 0, self._period
        last = self._stamps[-1] if self._stamps else None
        if last is not None and last <= stamp < max(self._due - period // 2, last + 1):
            return None
        on_time = last is not None and last < stamp < self._due + period
        self._due = (self._due if on_time else stamp) + period
        self._stamps.append(stamp)
        imu = self._imu if now - self._imu_heard <= IMU_HOLD else None
        if imu is not None and len(self._forces) > 1:
            # Picking one sample of a faster IMU would miss most of each impact.
            imu = Imu(imu.orientation, imu.angular_velocity, np.mean(self._forces, axis=0))
        self._forces.clear()
        efforts = [joint.effort for joint in self._joints.values()]
        measured = any(efforts) and math.isfinite(sum(efforts))
        return Reading(stamp, *self.joints(), imu, np.array(efforts) if measured else None)

    def rate(self) -> float | None:
        """Readings a second by their stamps, leaving out rare gaps; None until there are enough."""
        stamps = self._stamps.copy()
        if len(stamps) < (stamps.maxlen or 0):
            return None
        steps = np.sort(np.diff(stamps))
        trim = len(steps) // 20
        return NANOSECONDS / max(float(steps[trim : len(steps) - trim].mean()), 1.0)

    def age(self, now: float) -> float:
        """Seconds for which the quietest joint but a gripper's has been silent."""
        return now - min(j.heard for name, j in self._joints.items() if name not in self._grips)

    def frozen(self) -> list[str]:
        return [
            name
            for name, joint in self._joints.items()
            if name in self._frozen or joint.heard - joint.moved >= self._keys.frozen_window
        ]

    def stand_ins(self) -> str:
        """What the robot does not measure, and is worked out instead. Empty if nothing is."""
        joints, found = self._joints.items(), []
        if names := [
            n for n, j in joints if j.stamp is not None and not (j.measures_velocity or j.grips)
        ]:
            found.append(
                f"the velocity of {self._list(names)} is NaN or absent, "
                "so it is worked out from positions"
            )
        if self._imu and not self._fuses:
            found.append("the IMU gives no orientation, so tilt is worked out from its samples")
        return "; ".join(found)

    def hazards(self, now: float) -> dict[str, str]:
        found = self.events.present(now)
        patience = self._keys.state_timeout + self._keys.ride_out
        if self._has_imu and now - self._imu_heard > patience:
            found["stale_imu"] = "no IMU sample with a new stamp"
        if stale := [name for name, joint in self._joints.items() if now - joint.heard > patience]:
            found["stale_state"] = f"no joint state with a new stamp for {self._list(stale)}"
        if frozen := self.frozen():
            found["frozen_state"] = f"the position of {self._list(frozen)} repeats in mid-motion"
        return found

    def _measured(self, imu: Imu) -> Imu:
        """What has been NaN from the start is absent. What turns NaN is for the monitor to see."""
        self._fuses |= imu.has_orientation
        self._feels |= not np.isnan(imu.linear_acceleration).all()
        if imu.orientation is not None and not (self._fuses and imu.orientation.any()):
            imu = replace(imu, orientation=None)
        return imu if self._feels else replace(imu, linear_acceleration=np.zeros(3))

    def _is_new(self, stamp: int, last: int | None, what: str, now: float) -> bool:
        if last is None or stamp > last:
            return True
        # A robot whose clock was set back must be able to go on after a reset.
        jumped = last - stamp > self._keys.clock_jump * NANOSECONDS
        if stamp < last:
            name = "clock_jump" if jumped else "out_of_order_state"
            self.events.note(name, f"{what} is older than the one before it", now)
        return jumped

    def _watch(self, names: list[str], now: float) -> None:
        """Whether all the joints of one message repeat, though they claim to move."""
        joints = [self._joints[name] for name in names]
        repeating = all(now - joint.changed >= self._keys.frozen_window for joint in joints)
        if repeating and any(abs(joint.velocity) > STILL * joint.lever for joint in joints):
            self._frozen.update(names)
        else:
            self._frozen.difference_update(names)

    def _list(self, names: list[str]) -> str:
        return "all joints" if len(names) == len(self._joints) else ", ".join(names)
