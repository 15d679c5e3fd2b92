"""A chirp for a hanging robot, which takes the policy's place to make a log for `identify`."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.clearance import gaps
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array, JointCommand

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
    room = np.minimum(
        profile.keys.limits.stop_margin + ARM_ROOM, (allowed.upper - allowed.lower) / 2
    )
    holds = profile.safe_state == "hold"
    return np.clip(stand, allowed.lower + room, allowed.upper - room) if holds else stand


def amplitudes(profile: Profile) -> Array:
    """(joints,) rad about the centre pose, safe however the joints' phases fall."""
    centre, allowed = centre_pose(profile), profile.allowed
    room = np.minimum(centre - allowed.lower, allowed.upper - centre)
    reach = np.minimum(OVERSHOOT * AMPLITUDE, room - profile.keys.limits.stop_margin)
    corners = np.random.default_rng(0).choice([-1.0, 1.0], (128, len(centre)))
    # Shapes that are near each other in any pose, as about a hip, say nothing.
    apart = gaps(profile, centre[None])[0] > 2 * GAP
    while reach.max() > 0.02:
        poses = centre + corners * reach
        if _has_headroom(profile, poses) and (gaps(profile, poses)[:, apart] > GAP).all():
            return reach / OVERSHOOT
        reach = 0.85 * reach
    raise Refusal(
        f"The links of '{profile.name}' touch as soon as they leave poses.stand. "
        "Give the profile a standing pose with more room."
    )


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


class Excitation:
    """Passive, to the standing pose, the sweeps, back and passive again. It plays once.

    Call `step` once each `period`. It answers the calls that a policy's `Sequence` answers.
    """

    def __init__(self, profile: Profile):
        self._profile = profile
        self.period = period_for(profile)
        self.amplitudes = amplitudes(profile)
        self._top_speed = SPEED_SHARE * profile.allowed.speed
        self.problem = ""
        """Why it gave up, if it did."""
        self.completed = self.finished = False
        """Whether every sweep was played, and whether it has moved and is passive again."""
        self._zeros = np.zeros(len(profile.joints))
        self._positions = self._velocities = self._zeros
        self.phase = Phase.PASSIVE
        self.set_armed(False)

    def set_armed(self, armed: bool) -> None:
        self.finished |= self.phase is not Phase.PASSIVE
        self.armed = armed
        self.phase = self._wanted = Phase.PASSIVE
        self._load = 0.0
        self._script = self._play()

    def stand(self) -> None:
        """Move to the standing pose, or end the sweeps and hold it."""
        if not self.armed:
            raise Refusal("The robot is not armed. Call safety/arm first.")
        if self.finished or self.problem:
            raise Refusal(self.problem or "The excitation is over. Start it anew for another.")
        self._wanted = Phase.STANDING

    def start(self) -> None:
        """Begin the sweeps, as soon as the pose is reached."""
        if self._wanted is Phase.PASSIVE:
            raise Refusal(self.problem or "The robot is not standing. Call policy/stand first.")
        self._wanted = Phase.RUNNING

    def sit(self) -> None:
        """Fade out, go back to the first pose and go passive."""
        self._wanted = Phase.PASSIVE

    def step(self, positions: Array, velocities: Array) -> JointCommand:
        if np.isfinite(positions).all() and np.isfinite(velocities).all():
            # The monitor faults on any other state, and until then the last good one serves.
            self._positions, self._velocities = positions, velocities
        command = next(self._script)
        if self.phase in (Phase.STANDING_UP, Phase.STANDING, Phase.RUNNING):
            self._watch_load(command.torque(self._positions, self._velocities))
        return command

    def _watch_load(self, torque: Array) -> None:
        legs = self._profile.legs
        jacobians = legs.motion(self._positions).linear.swapaxes(1, 2)
        pushes = np.linalg.pinv(jacobians, rcond=0.05) @ torque[legs.joints][..., None]
        self._load += (-pushes[:, 2].sum() - self._load) * self.period / LOAD_SECONDS
        if self._load > LOAD_SHARE * self._profile.description.mass * GRAVITY:
            self.problem = self.problem or _ON_THE_GROUND.format(self._load)
            self.sit()

    def _play(self) -> Iterator[JointCommand]:
        while self._wanted is Phase.PASSIVE:
            yield self._hold(self._positions, 0.0)
        self.phase = Phase.STANDING_UP
        first = pose = self._positions
        centre, seconds = self._profile.keys.poses.stand, 2 * self._profile.keys.standing.seconds
        rest = self._profile.keys.poses.rest
        # Folded legs droop inwards, and would cross if they stretched from there.
        folded = np.linalg.norm(first - rest) < np.linalg.norm(first - centre)
        for end, duration in [(rest, seconds / 2)] * bool(folded) + [(centre, seconds)]:
            start = pose
            for share in self._ramp(duration):
                if self._wanted is not Phase.PASSIVE:
                    pose = start + share * (end - start)
                    yield self._hold(pose)
        yield from self._stand_or_sweep(centre)
        self.phase = Phase.SITTING_DOWN
        # On the ground, going back lays the robot down. In the air, the legs are left hanging.
        for share in self._ramp(seconds / 2 if self.problem else 0):
            yield self._hold(pose + share * (first - pose))
        for share in self._ramp(2 * FADE):
            yield self._hold(first if self.problem else pose, 1 - share)
        yield from self._finish()

    def _stand_or_sweep(self, centre: Array) -> Iterator[JointCommand]:
        while self._wanted is not Phase.PASSIVE:
            self.phase = self._wanted
            if self.phase is Phase.STANDING:
                yield self._hold(centre)
            elif (yield from self._sweeps(centre)):
                self.completed = True
                self.sit()

    def _finish(self) -> Iterator[JointCommand]:
        self.phase, self.finished = Phase.PASSIVE, True
        while True:
            yield self._hold(self._positions, 0.0)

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
                fade = _smooth(min(time / FADE, (end - time) / FADE, 1))
                yield self._hold(centre + fade * size * np.sin(rate / growth + phases))
                time += self.period
            if self._wanted is not Phase.RUNNING:
                return False
        return True

    def _ramp(self, seconds: float) -> Iterator[float]:
        steps = round(seconds / self.period)
        return (_smooth(step / steps) for step in range(1, steps + 1))

    def _hold(self, pose: Array, share: float = 1.0) -> JointCommand:
        """Soft gains let the joints' own dynamics show. At a `share` of 0 it only damps."""
        keys, zeros = self._profile.keys, self._zeros
        kp = share * keys.standing.kp / 3
        kd = share * keys.standing.kd / 4 + (1 - share) * keys.safe_state.kd
        return JointCommand(pose, zeros, zeros, kp, kd, self._profile.allowed.torque)


def _smooth(share: float) -> float:
    return share * share * (3 - 2 * share)
