"""Controllers written by hand, which the teacher imitates before it learns from rewards.

They have no phases and no memory: each move is a smooth function of what a student can sense. So a
network can copy it, and a grasp that misses is simply tried again.
"""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.robot.outline import with_slopes
from sim2real.robot.state import Array
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.grasp import symmetry
from sim2real.tasks.tabletop.restraint import top_speed
from sim2real.tasks.tabletop.workbench import Workbench

ABOVE, CARRY = 0.036, 0.05  # m of the fingertips over the object, and of that over the table
GRASP = 0.001  # m of the hand over where it is to hold the object
PITCH_WEIGHT = 0.06  # m of the hand's position that are worth one radian of its pitch
DAMPING = 0.015  # m/rad, of the least squares
ROLL_GAIN, ROLL_SPRING = 1.0, 0.4  # rad/s: towards the object's faces, and for each rad of offset
CLOSED, GRIP, OPENED = -0.1, 0.12, 0.6  # any gripper's positions, on the scale of the SO-101's


def ramp(value: Array, zero: Array | float, one: Array | float) -> Array:
    """0 at `zero` and 1 at `one`, straight between them and level beyond."""
    return np.clip((value - zero) / (one - zero), 0, 1)


@dataclass(frozen=True, slots=True)
class Known:
    """What a script goes by, with a row for each robot. Positions are in the base frame."""

    hand: Array  # (robots, 4, 4)
    thing: Array  # (robots, 3) m
    turn: Array  # (robots, 2), as in a sighting
    goal: Array  # (robots, 3) m, or (robots, 0) for a reach
    joints: Array  # (robots, joints)
    targets: Array  # (robots, joints)


@dataclass(frozen=True, slots=True)
class Move:
    way: Array  # (robots, 3) m that the hand is to go
    closing: Array | None = None  # (robots,) from 0, which opens the jaws, to 1
    roll: Array | float = 0.0  # (robots,) rad/s about the vertical


class Script:
    """It reaches for the object. Another task gives its own `move`."""

    def __init__(self, task: Workbench):
        self.task, self._keys, hand = task, task.keys.script, task.hand
        self._pitch = math.radians(task.pitch_degrees)
        self._speed = min(self._keys.speed, top_speed(task.profile))
        pose = task.contract.default_pose
        last = task.profile.description.joints[task.profile.joints[hand.joints[-1]]]
        axis = hand.link_poses(pose)[-1, :3, :3] @ last.axis
        self._rolls = not last.slides and abs(axis @ hand.pose(pose)[:3, 2]) > 0.7
        self._up = math.copysign(1, axis[2])

    def __call__(self, observation: np.ndarray, sighting: Array) -> Array:
        """The (robots, joints) actions."""
        task, contract = self.task, self.task.contract
        offsets, errors, goal = np.split(observation, np.arange(1, 3) * len(contract.joints), 1)
        angles = contract.default_pose + offsets
        thing = sightings.from_frame(task.lens.pose(angles), sighting[:, sightings.POSITION])
        hand, turn = task.hand.pose(angles), sighting[:, sightings.TURN]
        move = self.move(Known(hand, thing, turn, goal, angles, angles + errors))
        length = np.linalg.norm(move.way, axis=1, keepdims=True) + 1e-9
        speed = self._speed * np.tanh(self._keys.gain * length / self._speed)
        rates = self._joint_rates(angles, speed * move.way / length, move.roll)
        action = rates * contract.period / contract.action.scale
        if move.closing is not None:
            action[:, task.hand.gripper] = task.hand.opening * (1 - 2 * move.closing)
        return action

    def move(self, known: Known) -> Move:
        return Move(known.thing - known.hand[:, :3, 3])

    def _joint_rates(self, angles: Array, velocity: Array, roll: Array | float) -> Array:
        """Damped least squares for the hand's velocity, and with less weight for its tilt."""
        task, chain = self.task, self.task.hand
        values, slopes = with_slopes(self._placing, angles)
        rates, offsets = np.zeros_like(angles), angles - task.contract.default_pose
        moving = chain.joints[:-1] if self._rolls else chain.joints
        if self._rolls:
            wrist = chain.joints[-1]
            rates[:, wrist] = self._up * roll - ROLL_SPRING * offsets[:, wrist]
        tilt = np.array([self._pitch, 0]) * PITCH_WEIGHT - values[:, 3:]
        turn = 0.7 * PITCH_WEIGHT * np.tanh(self._keys.gain * tilt / PITCH_WEIGHT)
        if len(moving) > 5:  # What the hand leaves free goes back to the default pose.
            rates[:, moving] = -offsets[:, moving]
        wanted = np.column_stack([velocity, turn]) - (rates[:, None] @ slopes)[:, 0]
        rows, start = slopes[:, moving], rates.copy()
        normal, pull = rows @ rows.swapaxes(1, 2), rows @ wanted[..., None]
        allowed, damping = task.profile.allowed, np.full((len(angles), len(moving)), DAMPING)
        for _ in range(2):  # The second time, a joint that heads for its stop is dearer.
            stiffened = normal + np.square(damping)[..., None] * np.eye(len(moving))
            rates[:, moving] = start[:, moving] + np.linalg.solve(stiffened, pull)[..., 0]
            room = np.where(rates > 0, allowed.upper - angles, angles - allowed.lower)[:, moving]
            damping = DAMPING * (1 + 20 * ramp(room, 0.15, 0.03) ** 2)
        return rates

    def _placing(self, angles: Array) -> Array:
        """(..., 5): the hand's position, its pitch going on past the vertical, and its lean."""
        hand = self.task.hand.pose(angles)
        x, y = np.moveaxis(hand[..., :2, 3] - self.task.workplace.area.centre, -1, 0)
        (ahead, aside, up), radius = np.moveaxis(hand[..., :3, 2], -1, 0), np.hypot(x, y)
        tilt = np.arctan2(-up, (ahead * x + aside * y) / radius), (aside * x - ahead * y) / radius
        return np.concatenate([hand[..., :3, 3], PITCH_WEIGHT * np.stack(tilt, -1)], axis=-1)


class PickScript(Script):
    """Its lengths suit a cube of 25 mm in the SO-101's jaws, and grow with the grasp's."""

    def move(self, known: Known) -> Move:
        task, grasp, shape = self.task, self.task.grasp, self.task.shape
        assert grasp
        jaw, jaw_target = (self._jaw(each) for each in (known.joints, known.targets))
        wide, firm = ramp(jaw, GRIP, OPENED), ramp(jaw_target, GRIP - 0.04, CLOSED + 0.05)
        shut = ramp(jaw_target, OPENED, GRIP)
        point = grasp.held + wide[:, None] * (grasp.aside - grasp.held)
        gap = known.thing - sightings.from_frame(known.hand, point)
        miss, above = np.linalg.norm(gap[:, :2], axis=1), -gap[:, 2]
        miss += self._askew(known.turn) * wide
        to_goal, height = known.goal - known.thing, known.thing[:, 2] - shape.extents[2] / 2
        way = np.linalg.norm(to_goal[:, :2], axis=1)

        # Once the jaws close or open, it takes more to change their mind.
        slack = 0.008 * shut
        between = ramp(miss - slack, 0.013, 0.007) * ramp(above - slack, 0.015, 0.008)
        between *= ramp(jaw, GRIP - 0.13, GRIP - 0.07)
        slack = 0.02 * ramp(jaw_target, CLOSED, GRIP + 0.1)
        placed = ramp(way - slack, 0.018, 0.01) * ramp(height - slack, 0.02, 0.01)
        held = between * firm * ramp(jaw, GRIP + 0.2, GRIP + 0.1)

        hover, loose = grasp.overlap + ABOVE, grasp.room / 3
        funnel = np.clip((miss - loose) * grasp.overlap / (2 * loose), 0, hover)
        leaving = hover * np.maximum(
            placed * ramp(wide, 0.3, 0.7), (1 - between) * shut * (1 - placed)
        )
        free = np.maximum(ramp(above - grasp.overlap, -0.004, 0.016), ramp(miss, 0.025, 0.015))
        rise = GRASP + np.maximum(funnel, leaving) - above
        fetch = np.column_stack([1.3 * gap[:, :2] * free[:, None], rise])

        clear = np.maximum(ramp(height, 0.005, 0.03), ramp(way, 0.04, 0.025))
        rise = np.clip(1.2 * (way - 0.008), 0, CARRY) - height - 0.004
        bring = np.column_stack([to_goal[:, :2] * clear[:, None], 1.3 * rise])
        distance = np.linalg.norm(known.thing - known.hand[:, :3, 3], axis=1)
        near = ramp(distance / task.workplace.area.scale, 0.16, 0.1)
        roll = ROLL_GAIN * (1 - shut) * (1 - placed) * near * known.turn[:, 0]
        return Move(fetch + held[:, None] * (bring - fetch), between * (1 - placed), roll)

    def _jaw(self, joints: Array) -> Array:
        grasp, hand = self.task.grasp, self.task.hand
        assert grasp
        own = hand.opening * np.array([grasp.closed, grasp.grip, grasp.opened])
        return np.interp(hand.opening * joints[:, hand.gripper], own, (CLOSED, GRIP, OPENED))

    def _askew(self, turn: Array) -> Array:
        """m by which an object that lies askew takes up more than half of a jaw's room."""
        assert self.task.grasp
        narrow, long = np.sort(self.task.shape.extents[:2])
        angle = np.arctan2(np.abs(turn[:, 0]), turn[:, 1]) / (symmetry(self.task.shape) or 1)
        across = narrow * np.cos(angle) + long * np.sin(angle)
        return np.maximum(across - narrow - self.task.grasp.room, 0) / 2
