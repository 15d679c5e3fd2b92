"""One robot whose policy stops in mid-stride."""

from dataclasses import dataclass

import numpy as np

from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.hand import Chain
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, RobotState
from sim2real.runtime.lifecycle import smooth
from sim2real.runtime.ordered import Ordered
from sim2real.runtime.sequence import blend
from sim2real.safety.fallback import BRACE, DESCENT
from sim2real.safety.limits import Limits
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

GOALS = ((0.0, 0.0, 0.0), (0.5, 0.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.4, 0.0))
GAPS = (0.12, 0.2, 0.3, 0.48)  # s
WAITS = ("hold", "brace", "damp")
ENDINGS = {"damp": None, "stay stiff": np.inf, "crouch fast": 0.6, "crouch slowly": DESCENT}
"""With the seconds that a crouch takes."""
WALK, CYCLE, AFTER = 1.5, 0.8, 2.5  # s: robots stop at different points of a gait's cycle
CROUCH = 0.55  # of the standing height, by which the hips come down
_GOLDEN = 0.6180339887


@dataclass(frozen=True)
class Trial:
    policy: Policy
    profile: Profile
    goal: tuple[float, float, float]
    number: int

    def falls(self, gap: float, wait: str) -> bool:
        """Whether it does, though the policy comes back. Silence is noticed after a timeout."""
        walk, keys = _Walk(self), self.profile.keys
        other = {"hold": walk.last, "brace": walk.holding(keys.poses.stand), "damp": walk.limp}[
            wait
        ]
        for time in walk.times(gap):
            share = np.clip((time - keys.hazards.state_timeout) / BRACE, 0, 1)
            walk.step(blend(walk.last, other, float(share)))
        for _ in walk.times(AFTER):
            walk.act()
            if walk.robot.clearance < keys.fall_height:
                return True
        return False

    def lands(self, ending: str) -> tuple[float, float]:
        """The m/s and the m of its head, once the monitor has waited in vain."""
        walk, keys, seconds = _Walk(self), self.profile.keys, ENDINGS[ending]
        start, stand, low = walk.robot.truth.position, keys.poses.stand, _crouch(self.profile)
        heads, waiting = [], keys.hazards.state_timeout + keys.hazards.ride_out
        for time in walk.times(waiting + AFTER):
            if time < waiting:
                walk.step(walk.last)
            elif seconds is None:
                walk.step(walk.limp)
            else:
                share = smooth(min((time - waiting) / seconds, 1))
                walk.step(walk.holding(stand + share * (low - stand)))
            heads.append(walk.head() - start)
        path = np.array(heads)
        return -np.diff(path[:, 2]).min() / self.policy.period, np.hypot(*path[:, :2].T).max()


class _Walk:
    last: JointCommand

    def __init__(self, trial: Trial):
        self._profile = profile = trial.profile
        self._goal, self._policy = np.array(trial.goal), Ordered(trial.policy, profile)
        self._policy.reset()
        own, period = parameters.field(profile, trial.number), trial.policy.period
        pose = trial.policy.default_pose[self._policy.from_policy]
        engine = find_engine("mujoco")
        self.robot = SimulatedRobot(
            engine, profile, own, seed=trial.number, period=period, pose=pose
        )
        self.limp = Limits.of(profile).safe_state(pose, 0 * pose)
        trunk = profile.description.bodies[profile.trunk]
        top = (
            max(trunk.shapes, key=lambda shape: shape.pose[2, 3]).pose
            if trunk.shapes
            else np.eye(4)
        )
        self._head = Chain(profile.description, profile.joints, trunk.name, top)
        self._reading = self.robot.step()
        for _ in self.times(WALK + CYCLE * (trial.number * _GOLDEN % 1)):
            self.act()

    def times(self, seconds: float) -> Array:
        return np.arange(round(seconds / self.robot.period), dtype=float) * self.robot.period

    def step(self, command: JointCommand) -> None:
        self.robot.write(command)
        self._reading = self.robot.step()

    def act(self) -> None:
        reading, truth = self._reading, self.robot.truth
        turn = rotations.matrix(truth.orientation)
        base = truth.orientation, truth.angular_velocity @ turn, truth.linear_velocity @ turn
        state = RobotState(reading.joint_positions, reading.joint_velocities, *base)
        self.last = JointCommand(*self._policy.act(state, self._goal))
        self.step(self.last)

    def holding(self, pose: Array) -> JointCommand:
        gains, zeros = self._profile.keys.standing, 0 * pose
        return JointCommand(pose, zeros, zeros, gains.kp, gains.kd, self._profile.allowed.torque)

    def head(self) -> Array:
        truth, own = self.robot.truth, self._head.position(self.robot.joint_positions)
        return np.asarray(truth.position + rotations.matrix(truth.orientation) @ own, float)


def _crouch(profile: Profile) -> Array:
    """The feet come straight up and stay level, as far as the joints' stops allow."""
    legs, pose, allowed = profile.legs, profile.keys.poses.stand.copy(), profile.allowed
    rise = np.array([0, 0, CROUCH * profile.base_height(pose) / 100, 0, 0, 0])
    for _ in range(100):
        feet = legs.motion(pose)
        pose[legs.joints] += np.linalg.pinv(np.hstack([feet.linear, feet.angular])) @ rise
        pose = np.clip(pose, allowed.lower, allowed.upper)
    return pose
