"""A controller written by hand, which the teacher imitates before it learns from rewards.

It has no phases and no memory: each move is a smooth function of what a student can sense. So a
network can copy it, and a grasp that misses is simply tried again.
"""

import math

import numpy as np

from sim2real.robot.state import Array
from sim2real.robot.thing import USUAL_SIZE
from sim2real.robot.workplace import USUAL
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.recipe import TabletopRecipe

HOVER, CARRY = 0.055, 0.05  # m of the hand over the cube, and of the cube over the table
GRASP = 0.001  # m of the hand's point over the cube's centre
PITCH_WEIGHT = 0.06  # m of the hand's position that are worth one radian of its pitch
DAMPING = 0.015  # m/rad, of the least squares
ROLL_GAIN, ROLL_SPRING = 1.0, 0.4  # rad/s: towards the cube's faces, and for each rad of offset


def ramp(value: Array, zero: Array | float, one: Array | float) -> Array:
    """0 at `zero` and 1 at `one`, straight between them and level beyond."""
    return np.clip((value - zero) / (one - zero), 0, 1)


class Script:
    def __init__(self, task: TabletopRecipe):
        self._task, self._keys = task, task.keys.script

    def __call__(self, observation: np.ndarray, sighting: Array) -> Array:
        """The (robots, joints) actions."""
        task, contract, gripper = self._task, self._task.contract, self._task.hand.gripper
        joints = len(contract.joints)
        angles = contract.default_pose + observation[:, :joints]
        hand = task.hand.pose(angles)
        thing = sightings.from_frame(task.lens.pose(angles), sighting[:, sightings.POSITION])
        if task.places:
            target = angles[:, gripper] + observation[:, joints + gripper]
            goal = observation[:, 2 * joints :]
            move, closing, loose = self._pick(hand, thing, goal, angles[:, gripper], target)
            near = ramp(np.linalg.norm(thing - hand[:, :3, 3], axis=1), 0.16, 0.1)
            roll = ROLL_GAIN * loose * near * sighting[:, sightings.TURN][:, 0]
        else:
            move, closing, roll = thing - hand[:, :3, 3], np.zeros(len(hand)), np.zeros(len(hand))
        length = np.linalg.norm(move, axis=1, keepdims=True) + 1e-9
        speed = self._keys.speed * np.tanh(self._keys.gain * length / self._keys.speed)
        rates = self._joint_rates(angles, hand, speed * move / length, roll)
        action = rates * contract.period / contract.action.scale
        action[:, gripper] = 1 - 2 * closing if task.places else 0
        return action

    def _pick(
        self, hand: Array, cube: Array, goal: Array, jaw: Array, jaw_target: Array
    ) -> tuple[Array, Array, Array]:
        """The hand's move in m; how much the jaws should close; and how much the cube is free."""
        (closed, opened), grip = self._task.keys.policy.jaws, self._keys.grip
        wide, firm = ramp(jaw, grip, opened), ramp(jaw_target, grip - 0.04, closed + 0.05)
        shut = ramp(jaw_target, opened, grip)
        gap = cube - sightings.from_frame(hand, wide[:, None] * self._keys.aside)
        miss, above = np.linalg.norm(gap[:, :2], axis=1), -gap[:, 2]
        to_goal = goal - cube
        way, height = np.linalg.norm(to_goal[:, :2], axis=1), cube[:, 2] - USUAL_SIZE / 2

        # Once the jaws close or open, it takes more to change their mind.
        slack = 0.008 * shut
        between = ramp(miss - slack, 0.013, 0.007) * ramp(above - slack, 0.015, 0.008)
        between *= ramp(jaw, grip - 0.13, grip - 0.07)
        slack = 0.02 * ramp(jaw_target, closed, grip + 0.1)
        placed = ramp(way - slack, 0.018, 0.01) * ramp(height - slack, 0.02, 0.01)
        held = between * firm

        funnel = np.clip(1.5 * (miss - 0.006), 0, HOVER)
        leaving = HOVER * np.maximum(
            placed * ramp(wide, 0.3, 0.7), (1 - between) * shut * (1 - placed)
        )
        free = np.maximum(ramp(above, 0.015, 0.035), ramp(miss, 0.025, 0.015))
        rise = GRASP + np.maximum(funnel, leaving) - above
        fetch = np.column_stack([1.3 * gap[:, :2] * free[:, None], rise])

        clear = np.maximum(ramp(height, 0.005, 0.03), ramp(way, 0.04, 0.025))
        rise = np.clip(1.2 * (way - 0.008), 0, CARRY) - height - 0.004
        bring = np.column_stack([to_goal[:, :2] * clear[:, None], 1.3 * rise])
        move = fetch + held[:, None] * (bring - fetch)
        return move, between * (1 - placed), (1 - shut) * (1 - placed)

    def _joint_rates(self, angles: Array, hand: Array, velocity: Array, roll: Array) -> Array:
        """Damped least squares for the hand's velocity, and with less weight for its pitch."""
        task, chain = self._task, self._task.hand
        jacobian, wrist = chain.jacobian(angles), chain.joints[-1]
        rates = np.zeros_like(angles)
        rates[:, wrist] = roll - ROLL_SPRING * (angles - task.contract.default_pose)[:, wrist]
        velocity = velocity - jacobian[..., wrist] * rates[:, wrist, None]

        moving = chain.joints[:-1]
        nudged = angles[:, None] + 1e-4 * np.eye(angles.shape[1])[moving]
        pitch = _pitch(hand)
        pitching = (_pitch(chain.pose(nudged)) - pitch[:, None]) / 1e-4
        turn = np.tanh(self._keys.gain * (math.radians(self._keys.pitch_degrees) - pitch)) * 0.7
        rows = np.concatenate([jacobian[..., moving], PITCH_WEIGHT * pitching[:, None]], axis=1)
        wanted = np.column_stack([velocity, PITCH_WEIGHT * turn])[..., None]
        normal, pull = rows.swapaxes(1, 2) @ rows, rows.swapaxes(1, 2) @ wanted
        allowed, damping = task.profile.allowed, np.full((len(angles), len(moving)), DAMPING)
        for _ in range(2):  # The second time, a joint that heads for its stop is dearer.
            stiffened = normal + np.square(damping)[..., None] * np.eye(len(moving))
            rates[:, moving] = np.linalg.solve(stiffened, pull)[..., 0]
            room = np.where(rates > 0, allowed.upper - angles, angles - allowed.lower)[:, moving]
            damping = DAMPING * (1 + 20 * ramp(room, 0.15, 0.03) ** 2)
        return rates


def _pitch(hand: Array) -> Array:
    """Of the fingers below the horizon, going on past the vertical."""
    outwards = hand[..., :2, 3] - USUAL.area.centre
    outwards /= np.linalg.norm(outwards, axis=-1, keepdims=True)
    return np.arctan2(-hand[..., 2, 2], (hand[..., :2, 2] * outwards).sum(axis=-1))
