"""One moment of a robot, as the view and videos show it, whatever it came from."""

from dataclasses import dataclass

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.contact.part import Part
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Pixels, level
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.tabletop import Layout, TabletopState


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """Joints are in the profile's order. What is not known is None."""

    time: float  # s
    joint_positions: Array
    position: Array | None = None  # (3,) m, of the base; or (2,), as odometry knows no ground
    orientation: Array | None = None  # (4,) base to world
    torques: Array | None = None  # (joints,)
    limits: Array | None = None  # (joints,) of the torques, as the monitor gives them
    goal: Array | None = None  # (3,) vx, vy and yaw rate, as the policy is told
    velocity: Array | None = None  # (3,) the same, as estimated
    state: str = ""  # the monitor's mode, and the policy's phase
    hazards: tuple[str, ...] = ()  # each in words
    image: Pixels | None = None
    layout: Layout | None = None
    table: TabletopState | None = None
    part: Part | None = None  # It is drawn at the goal, where it is believed to be.

    def base(self, profile: Profile) -> tuple[Array, Array]:
        """Its position and orientation. One whose height is unknown stands on the ground."""
        orientation = self.orientation if _known(self.orientation) else level()
        assert orientation is not None
        if profile.fixed_base:
            return np.zeros(3), level()
        place = self.position if self.position is not None and _known(self.position) else (0, 0)
        if len(place) == 3:
            return np.array(place), orientation
        angles = dict(zip(profile.joints, np.nan_to_num(self.joint_positions), strict=True))
        return np.append(place, profile.description.lowest(angles, orientation)), orientation

    @staticmethod
    def of(loop: ControlLoop) -> "Snapshot":
        robot, monitor, truth = loop.robot, loop.monitor, loop.robot.truth
        turn = rotations.matrix(truth.orientation)
        return Snapshot(
            time=loop.now,
            joint_positions=robot.joint_positions,
            position=truth.position,
            orientation=truth.orientation,
            torques=robot.torque,
            limits=monitor.limits.torque,
            goal=loop.sequence.goals.goal,
            velocity=planar(truth.linear_velocity @ turn, truth.angular_velocity @ turn),
            state=f"{monitor.mode.value}, {loop.sequence.phase.value}",
            hazards=tuple(dict.fromkeys(map(str, filter(None, [monitor.fault, *monitor.hazards])))),
            image=loop.sequence.policy.pixels,
            layout=robot.layout,
            table=robot.tabletop if robot.layout else None,
            part=loop.sequence.policy.contract.part,
        )


def planar(linear: Array, angular: Array) -> Array:
    return np.array([linear[0], linear[1], angular[2]])


def hazards_in(fault: str, hazards: str) -> tuple[str, ...]:
    """From the monitor's diagnostics. A cause may hold a semicolon too, but then no name."""
    found: list[str] = []
    for part in filter(None, hazards.split("; ")):
        if found and " " in part.partition(":")[0]:
            found[-1] += f"; {part}"
        else:
            found.append(part)
    return tuple(dict.fromkeys(filter(None, [fault, *found])))


def _known(values: Array | None) -> bool:
    return values is not None and bool(np.isfinite(values).all())
