"""A chirp that takes the policy's place, to make a log for `identify`."""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.clearance import gaps
from sim2real.robot.profile import Profile
from sim2real.robot.soles import Soles
from sim2real.robot.state import GRAVITY, Array, JointCommand, RobotState
from sim2real.runtime.lifecycle import PACE, Lifecycle, Move, move_seconds, smooth

SWEEPS = 3  # Each covers every frequency, so the last can be held out.
SWEEP_SECONDS = 8.0
SLOWEST, FASTEST = 0.3, 6.0  # Hz
FADE = 0.5  # s at each end of a sweep
AMPLITUDE = 0.4  # rad, where there is room
OVERSHOOT = 1.25  # times the amplitude, which is kept clear of stops and of other links
SPEED_SHARE = 0.2  # of each joint's speed limit, which the targets stay under
GAP = 0.01  # m between links
ARM_ROOM = 0.25  # rad
HEADROOM = 0.04  # m between an arm and its table
LOAD_SHARE = 0.4  # of the robot's weight. Friction alone can look like 0.3, and standing is 0.6.
LOAD_SECONDS = 0.4  # over which that load is averaged
_ON_THE_GROUND = (
    "The legs carry {:.0f} N, so the robot is on the ground or caught on something. "
    "Hang it with every leg free, and start again."
)


def period_for(profile: Profile) -> float:
    """The whole number of states that is nearest to a walking policy's 20 ms."""
    return max(1, round(0.02 / profile.state_period)) * profile.state_period


def centre_pose(profile: Profile) -> Array:
    """The standing pose. An arm's may be at its stops, and is moved away from them."""
    stand, allowed = profile.keys.poses.stand, profile.allowed
    room = profile.stop_margin + ARM_ROOM * profile.lever
    room = np.minimum(room, (allowed.upper - allowed.lower) / 2)
    holds = profile.safe_state == "hold"
    return np.clip(stand, allowed.lower + room, allowed.upper - room) if holds else stand


def amplitudes(profile: Profile) -> Array:
    """(joints,) rad about the centre pose, safe however the joints' phases fall."""
    centre, allowed = centre_pose(profile), profile.allowed
    room = np.minimum(centre - allowed.lower, allowed.upper - centre)
    reach = np.minimum(OVERSHOOT * AMPLITUDE * profile.lever, room - profile.stop_margin)
    corners = np.random.default_rng(0).choice([-1.0, 1.0], (128, len(centre)))
    # Shapes that are near each other in any pose, as about a hip, say nothing.
    apart = _gaps(profile, centre[None])[0] > 2 * GAP
    while (reach / profile.lever).max() > 0.02:
        poses = centre + corners * reach
        if _has_headroom(profile, poses) and (_gaps(profile, poses)[:, apart] > GAP).all():
            return reach / OVERSHOOT
        reach = 0.85 * reach
    raise Refusal(
        f"The links of '{profile.name}' touch as soon as they leave poses.stand. "
        "Give the profile a standing pose with more room."
    )


def _gaps(profile: Profile, poses: Array) -> Array:
    return gaps(profile.description, [dict(zip(profile.joints, q, strict=True)) for q in poses])


def _has_headroom(profile: Profile, poses: Array) -> bool:
    if hand := profile.hand:
        points = hand.position(poses)
        if np.minimum(points - hand.low, hand.high - points).min() <= GAP:
            return False
    if profile.safe_state == "damp":  # Such a robot is hung up for this.
        return True
    # The first links are near the table in any pose.
    heights, stand = profile.outline.heights, profile.keys.poses.stand
    floor = np.minimum(HEADROOM - profile.base_height(stand), heights(stand) - GAP)
    return bool((heights(poses) > floor).all())


class Excitation(Lifecycle):
    """Passive, to the centre pose, the sweeps, back and passive again. It plays once."""

    def __init__(self, profile: Profile, power: float):
        self.problem = ""
        """Why it gave up, if it did."""
        self.completed = self.finished = False
        """Whether every sweep was played, and whether it has moved and is passive again."""
        super().__init__(profile, period_for(profile), power)
        self.amplitudes, self._centre = amplitudes(profile), centre_pose(profile)
        self._top_speed = SPEED_SHARE * profile.allowed.speed
        if hand := profile.hand:
            # About two joints add up at a time. The monitor slows down what is left over.
            levers = 2 * np.linalg.norm(hand.jacobian(self._centre), axis=0) + 1e-9
            self._top_speed = np.minimum(self._top_speed, PACE * (hand.speed * power) / levers)

    def set_armed(self, armed: bool) -> None:
        self.finished |= self.phase is not Phase.PASSIVE
        super().set_armed(armed)

    def step(self, positions: Array, velocities: Array) -> JointCommand:
        if np.isfinite(positions).all() and np.isfinite(velocities).all():
            # The monitor faults on any other state, and until then the last good one serves.
            self._state = RobotState(positions, velocities)
        return next(self._script)

    def _require_ready(self) -> None:
        super()._require_ready()
        if self.finished or self.problem:
            raise Refusal(self.problem or "The excitation is over. Start it anew for another.")

    @abstractmethod
    def _rise(self) -> Move: ...

    @abstractmethod
    def _settle(self, pose: Array, first: Array) -> Iterator[JointCommand]:
        """From `pose`. It began at `first`."""

    def _play(self) -> Iterator[JointCommand]:
        yield from self._idle()
        first = self._state.joint_positions
        pose = yield from self._rise()
        while self._wanted is not Phase.PASSIVE:
            self.phase = self._wanted
            if self.phase is Phase.STANDING:
                yield self._hold(self._centre)
            elif (yield from self._sweeps(self._centre)):
                self.completed = True
                self.sit()
        yield from self._settle(pose, first)
        self.phase, self.finished = Phase.PASSIVE, True
        while True:
            yield self._passive()

    def _sweeps(self, centre: Array) -> Generator[JointCommand, None, bool]:
        """Returns whether all were played."""
        growth = math.log(FASTEST / SLOWEST) / SWEEP_SECONDS
        # New phases for each sweep tell a joint's own inertia from its neighbours'.
        for phases in np.random.default_rng(0).uniform(0, 2 * np.pi, (SWEEPS, len(centre))):
            time, end = 0.0, SWEEP_SECONDS
            while time < end:
                if self._wanted is not Phase.RUNNING:
                    end = min(end, time + min(time, FADE))
                rate = 2 * np.pi * SLOWEST * math.exp(growth * time)
                size = np.minimum(self.amplitudes, self._top_speed / rate)
                fade = smooth(min(time / FADE, (end - time) / FADE, 1))
                wave = fade * np.sin(rate / growth + phases)
                rolling = self._profile.wheels * self._top_speed * wave  # A wheel has no stiffness.
                yield replace(self._hold(centre + size * wave), velocity=rolling)
                time += self.period
            if self._wanted is not Phase.RUNNING:
                return False
        return True


class HangingExcitation(Excitation):
    """For joints that damp. It gives up if the legs carry the robot."""

    _load = 0.0  # N

    def step(self, positions: Array, velocities: Array) -> JointCommand:
        command = super().step(positions, velocities)
        if self._profile.feet and self.phase not in (Phase.PASSIVE, Phase.SITTING_DOWN):
            q = self._state.joint_positions
            load = self._carried(q, command.torque(q, self._state.joint_velocities))
            self._load += (load - self._load) * self.period / LOAD_SECONDS
            if self._load > LOAD_SHARE * self._profile.description.mass * GRAVITY:
                self.problem = self.problem or _ON_THE_GROUND.format(self._load)
                self.sit()
        return command

    def _carried(self, q: Array, torques: Array) -> float:
        """N."""
        profile, legs = self._profile, self._profile.legs
        if profile.has_soles:
            return Soles(profile).bearing(q, torques).least * profile.description.mass * GRAVITY
        inverse = np.linalg.pinv(legs.motion(q).linear.swapaxes(1, 2), rcond=0.05)
        return float(-(inverse @ torques[legs.joints][..., None])[:, 2].sum())

    def _rise(self) -> Move:
        seconds = self._profile.keys.standing.seconds
        return self._unfold(self._centre, 2 * seconds, seconds)

    def _settle(self, pose: Array, first: Array) -> Iterator[JointCommand]:
        """On the ground, going back lays the robot down. In the air, the legs are left hanging."""
        self.phase = Phase.SITTING_DOWN
        if self.problem:
            yield from self._glide(self.phase, pose, first, self._profile.keys.standing.seconds)
        for share in self._ramp(2 * FADE):
            yield self._hold(first if self.problem else pose, 1 - share)

    def _hold(self, pose: Array, share: float = 1.0) -> JointCommand:
        """Soft gains let the joints' own dynamics show. At a `share` of 0 it only damps."""
        keys = self._profile.keys
        kd = share * keys.standing.kd / 4 + (1 - share) * keys.safe_state.kd
        return self._command(pose, share * keys.standing.kp / 3, kd)


class HoldingExcitation(Excitation):
    """For joints that hold. They are never limp, and end in the rest pose."""

    def _rise(self) -> Move:
        return self._move(Phase.STANDING_UP, self._state.joint_positions, self._centre)

    def _settle(self, pose: Array, first: Array) -> Iterator[JointCommand]:
        return self._move(Phase.SITTING_DOWN, pose, self._profile.keys.poses.rest)

    def _move(self, phase: Phase, start: Array, end: Array) -> Move:
        return self._glide(phase, start, end, move_seconds(self._profile, start, end, self._power))


def excitation_for(profile: Profile, power: float = 1.0) -> Excitation:
    kind = HoldingExcitation if profile.safe_state == "hold" else HangingExcitation
    return kind(profile, power)
