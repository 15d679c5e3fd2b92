"""Passive, stand up, run, sit down: all that the policy node does around the policy itself."""

import itertools
from collections.abc import Callable, Generator, Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.goal import Goals
from sim2real.policy.moves import move_seconds, smooth
from sim2real.policy.output_watch import OutputWatch
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, RobotState

HAND_OVER = 0.3  # s over which one controller fades into the next
SETTLE = 0.4  # s at a zero goal before the policy hands back
NOTICE = 0.3  # s that a request to sit may take to arrive
GRIP = 0.02  # rad by which an object keeps a gripper from its target
ARRIVED = 0.15  # rad from its target, which is more than a loaded servo sags


def require_time_to_sit(profile: Profile) -> None:
    """Refuse a profile by which the monitor would let go of a robot that is still sitting down."""
    keys = profile.keys
    braking = max(np.divide(keys.limits.goal, keys.limits.goal_acceleration))
    needed = round(NOTICE + braking + SETTLE + 2 * HAND_OVER + keys.standing.seconds, 2)
    if hand := keys.hand:
        stand, poses = keys.poses.stand, profile.sample_poses(50)
        back = max(move_seconds(profile, pose, stand, hand.speed) for pose in poses)
        needed = round(NOTICE + back + move_seconds(profile, stand, keys.poses.rest, hand.speed), 1)
    if keys.hazards.sit_timeout < needed:
        raise Refusal(
            f"The profile of '{profile.name}' has a hazards.sit_timeout of "
            f"{keys.hazards.sit_timeout:g} s, but stopping and sitting down take {needed:g} s. "
            "Raise it, or lower standing.seconds."
        )


def require_recovery(recovery: Policy, policy: Policy, profile: Profile) -> None:
    """Refuse a recovery policy that cannot run beside this walking one."""
    if profile.fixed_base:
        raise Refusal(f"'{profile.name}' has a fixed base and cannot fall. Give it no recovery.")
    recovery.contract.require_kind("recovery", recovery.source)
    recovery.contract.require_fit(profile, recovery.source)
    if recovery.period != policy.period:
        raise Refusal(
            f"{recovery.source} steps every {recovery.period:g} s, and {policy.source} every "
            f"{policy.period:g} s. Train the recovery with policy.period {policy.period:g}."
        )


class Sequence:
    """Call `step` once each policy period. States and commands are in the profile's joint order."""

    def __init__(
        self,
        profile: Profile,
        policy: Policy,
        goals: Goals,
        recovery: Policy | None = None,
        hand_speed: float | None = None,
    ):
        """An arm paces its moves by `hand_speed`, the limit in force, or else by the profile's."""
        if not policy.contract.goal.for_hand and not profile.fixed_base:
            policy.contract.require_kind("velocity", policy.source)
        policy.contract.require_fit(profile, policy.source)
        if recovery:
            require_recovery(recovery, policy, profile)
        self._profile, self.policy, self.goals, self.recovery = profile, policy, goals, recovery
        self._walker = _Ordered(policy, profile)
        self._stand_pose = policy.default_pose[self._walker.from_policy]
        if hand := profile.keys.hand:
            self._stand_pose, self._hand_speed = profile.keys.poses.stand, hand_speed or hand.speed
        self._zeros = np.zeros(len(profile.joints))
        self._state = RobotState(profile.keys.poses.rest, self._zeros)
        self._now = 0.0
        self.explore: Callable[[], Array] | None = None
        """Gives (joints,) offsets for the targets, at each step while the policy alone runs."""
        self.noise = self._zeros
        """The offsets that the last step added."""
        self.set_armed(False)

    def set_armed(self, armed: bool) -> None:
        """Either way the robot is then passive, with no memory of what it did."""
        self.armed, self.recovering = armed, False
        self.phase = self._wanted = Phase.PASSIVE
        self.hazards: dict[str, str] = {}
        """Causes by name, once a network's output was unfit. No command follows until a stop."""
        self.goals.reset()
        hand = self._profile.hand
        self._script: Iterator[JointCommand] = (
            self._play_arm(hand.gripper) if hand else self._play()
        )

    def recover(self) -> None:
        """Run the recovery policy until told to sit, then stay passive. It never walks."""
        self.set_armed(False)
        self.recovering = True
        if self.recovery:
            self._wanted = Phase.RECOVERING
            self._script = itertools.chain(self._get_up(self.recovery), self._script)

    def stand(self) -> None:
        """Stand up, or stop walking and stand."""
        self._require_armed()
        self._wanted = Phase.STANDING

    def start(self) -> None:
        """Hand over to the policy, as soon as the robot stands."""
        self._require_armed()
        if self._wanted is Phase.PASSIVE:
            raise Refusal("The robot is not standing. Call policy/stand first.")
        self._wanted = Phase.RUNNING

    def sit(self) -> None:
        """Stop, sit down and go passive."""
        self._wanted = Phase.PASSIVE

    def step(self, state: RobotState, now: float) -> JointCommand | None:
        """None if the command is withheld, for the reason in `hazards`."""
        self._state, self._now, self.noise = state, now, self._zeros
        try:
            return None if self.hazards else next(self._script)
        except _Unfit as unfit:
            self.hazards = unfit.hazards
            return None

    def _require_armed(self) -> None:
        if not self.armed:
            raise Refusal("The robot is not armed. Call safety/arm first.")

    def _play(self) -> Iterator[JointCommand]:
        while True:
            while self._wanted is Phase.PASSIVE:
                self.phase = Phase.PASSIVE
                yield self._passive()
            pose = yield from self._stand_up()
            while self._wanted is not Phase.PASSIVE:
                if self._wanted is Phase.RUNNING:
                    yield from self._run()
                else:
                    self.phase = Phase.STANDING
                    yield self._hold(pose)
            yield from self._sit_down(pose)

    def _stand_up(self) -> Generator[JointCommand, None, Array]:
        """Returns the pose reached, which is short of standing if told to sit on the way."""
        self.phase = Phase.STANDING_UP
        seconds, rest = self._profile.keys.standing.seconds, self._profile.keys.poses.rest
        pose = self._state.joint_positions
        legs = [(self._stand_pose, seconds)]
        if np.linalg.norm(pose - rest) < np.linalg.norm(pose - self._stand_pose):
            # Splayed legs are tucked in first, so that the feet are under the body as it rises.
            legs.insert(0, (rest, seconds / 3))
        for end, duration in legs:
            start = pose
            for share in self._ramp(duration):
                if self._wanted is Phase.PASSIVE:
                    return pose
                pose = start + share * (end - start)
                yield self._hold(pose)
        return pose

    def _run(self) -> Iterator[JointCommand]:
        self._walker.reset()
        self.phase = Phase.RUNNING
        standing = self._hold(self._stand_pose)
        for share in self._ramp(HAND_OVER):
            yield _blend(standing, self._act(halt=True), share)
        while self._wanted is Phase.RUNNING:
            if self.explore:
                self.noise = self.explore()
            yield self._act(halt=False)
        self.phase = Phase.STOPPING
        while self.goals.goal.any():
            yield self._act(halt=True)
        for _ in self._ramp(SETTLE):
            yield self._act(halt=True)
        for share in self._ramp(HAND_OVER):
            yield _blend(self._act(halt=True), standing, share)

    def _get_up(self, recovery: Policy) -> Iterator[JointCommand]:
        ordered, still = _Ordered(recovery, self._profile), np.zeros(3)
        ordered.reset()
        self.phase = Phase.RECOVERING
        while self._wanted is Phase.RECOVERING:
            yield JointCommand(*ordered.act(self._state, still))
        lean = np.degrees(rotations.tilt(self._state.orientation))
        if not lean < self._profile.keys.hazards.tilt_degrees / 2:
            return  # Called off while it lies fallen, it cannot sit.
        pose = self._state.joint_positions
        for share in self._ramp(HAND_OVER):
            yield _blend(JointCommand(*ordered.act(self._state, still)), self._hold(pose), share)
        yield from self._sit_down(pose)

    def _sit_down(self, pose: Array) -> Iterator[JointCommand]:
        self.phase = Phase.SITTING_DOWN
        rest = self._profile.keys.poses.rest
        for share in self._ramp(self._profile.keys.standing.seconds):
            yield self._hold(pose + share * (rest - pose))
        for share in self._ramp(HAND_OVER):
            yield _blend(self._hold(rest), self._passive(), share)

    def _play_arm(self, gripper: int) -> Iterator[JointCommand]:
        """Passive asks for no target, which the monitor answers by holding the last one."""
        while True:
            while self._wanted is Phase.PASSIVE:
                self.phase = Phase.PASSIVE
                yield self._passive()
            pose = yield from self._move(Phase.STANDING_UP, self._held_pose(), self._stand_pose)
            rest = self._profile.keys.poses.rest.copy()
            while self._wanted is not Phase.PASSIVE:
                if self._wanted is Phase.STANDING:
                    self.phase = Phase.STANDING
                    yield self._hold(pose)
                elif pose[gripper] != self._stand_pose[gripper]:  # A policy starts with no grip.
                    pose = yield from self._move(Phase.STANDING_UP, pose, self._stand_pose)
                    rest = self._profile.keys.poses.rest.copy()
                else:
                    # The policy's last target may lie beyond a wall, but its grip is wanted.
                    grip = (yield from self._run_arm())[gripper]
                    pose, end = self._held_pose(), self._stand_pose.copy()
                    if grip < pose[gripper] - GRIP:
                        pose[gripper] = end[gripper] = rest[gripper] = grip
                    pose = yield from self._move(Phase.STOPPING, pose, end)
            yield from self._move(Phase.SITTING_DOWN, pose, rest)

    def _run_arm(self) -> Generator[JointCommand, None, Array]:
        """Returns the last target. Relative targets start where the arm is, and need no blend."""
        self._walker.reset()
        self.phase = Phase.RUNNING
        command = standing = self._hold(self._stand_pose)
        fade = iter(()) if self.policy.contract.action.relative else self._ramp(HAND_OVER)
        while self._wanted is Phase.RUNNING:
            share = next(fade, None)
            if self.explore and share is None:
                self.noise = self.explore()
            command = self._act(halt=False)
            if share is not None:
                command = _blend(standing, command, share)
            yield command
        return command.position

    def _move(self, phase: Phase, start: Array, end: Array) -> Generator[JointCommand, None, Array]:
        """Returns the last target, which falls short if told to sit while standing up."""
        assert self._profile.hand
        self.phase, pose = phase, start
        ramp = list(self._ramp(move_seconds(self._profile, start, end, self._hand_speed)))
        # A tighter limit than is known here holds the arm back, so it gets as long again to arrive.
        for step, share in enumerate(ramp + [1.0] * len(ramp)):
            away = np.delete(self._state.joint_positions - end, self._profile.hand.gripper)
            arrived = step >= len(ramp) and np.abs(away).max() < ARRIVED
            if arrived or (phase is Phase.STANDING_UP and self._wanted is Phase.PASSIVE):
                break
            pose = end + (1 - share) * (start - end)
            yield self._hold(pose)
        return pose

    def _held_pose(self) -> Array:
        """The target that keeps an arm where it is. At the measured pose it would sag."""
        profile, pose = self._profile, self._state.joint_positions
        if not np.abs(pose).max() < 100:  # The monitor stops on such a state.
            return self._stand_pose.copy()
        return pose + profile.outline.load(pose) / profile.servo.kp

    def _ramp(self, seconds: float) -> Iterator[float]:
        """One share for each step, rising smoothly to 1."""
        steps = max(1, round(seconds / self.policy.period))
        for step in range(1, steps + 1):
            yield float(smooth(step / steps))

    def _act(self, halt: bool) -> JointCommand:
        goal = self.goals.step(self._now, self.policy.period, halt)
        table = self._walker.act(self._state, goal)
        table[0] += self.noise
        return JointCommand(*table)

    def _hold(self, pose: Array) -> JointCommand:
        gains, limit = self._profile.keys.standing, self._profile.allowed.torque
        return JointCommand(pose, self._zeros, self._zeros, gains.kp, gains.kd, limit)

    def _passive(self) -> JointCommand:
        zeros, kd = self._zeros, self._profile.keys.safe_state.kd
        limit = self._profile.allowed.torque
        return JointCommand(self._state.joint_positions, zeros, zeros, zeros, kd, limit)


class _Unfit(Exception):
    def __init__(self, hazards: dict[str, str]):
        self.hazards = hazards


class _Ordered:
    """A policy that takes and gives joints in the profile's order."""

    def __init__(self, policy: Policy, profile: Profile):
        self._policy, self._limit = policy, profile.allowed.torque
        self._to_policy = policy.contract.positions_in(profile.joints)
        self.from_policy = np.argsort(self._to_policy)
        self._watch = OutputWatch(policy.contract, profile)

    def reset(self) -> None:
        self._policy.reset()
        self._watch.reset()

    def act(self, state: RobotState, goal: Array) -> Array:
        """The command's table. An output that is unfit to send ends the script."""
        reordered = RobotState(
            state.joint_positions[self._to_policy],
            state.joint_velocities[self._to_policy],
            state.orientation,
            state.angular_velocity,
            state.linear_velocity,
            state.image,
        )
        table = self._policy.act(reordered, goal).table()[:, self.from_policy]
        if hazards := self._watch.update(self._policy.output, self._policy.unclipped):
            raise _Unfit(hazards)
        table[-1] = np.minimum(table[-1], self._limit)
        return table


def _blend(first: JointCommand, second: JointCommand, share: float) -> JointCommand:
    """A command whose torque is that share of the way from the first's to the second's."""
    table = (1 - share) * first.table() + share * second.table()
    pull = (1 - share) * first.kp * first.position + share * second.kp * second.position
    kp = table[3]
    np.divide(pull, kp, out=table[0], where=kp > 0)
    return JointCommand(*table)
