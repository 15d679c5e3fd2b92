"""The troubles of kinds that no shipped policy is trained or tuned on.

They measure how a policy copes with what it has never met. Training on one ends that.
"""

import math
from dataclasses import replace

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.description import Inertia
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Reading
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import Force
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.velocity.troubles.trouble import Setup, Trouble, size_of, towards

MIDWAY = 0.5  # of each goal, when a passing trouble begins
SNAG_SECONDS = 0.3
SWAY_RATE = 0.5  # Hz
# In m, for a robot of the usual size:
SLACK = 0.05  # that a cable gives before it slips
SUCTION = (0.005, 0.02)  # of lift, at which mud holds a foot fully, and lets it go
SHORTEST_BONE = 0.08
_LEVEL = np.array([1.0, 1.0, 0.0])


def snag(setup: Setup, newtons: float) -> Setup:
    """In each goal, a foot is caught where it next leaves the ground. The feet take turns."""
    course, slack = setup.course, SLACK * size_of(setup.profile)
    caught: dict[int, tuple[float, Array]] = {}  # by goal: when and where

    def events(loop: ControlLoop, time: float) -> None:
        robot, (goal, into) = loop.robot, course.place(time)
        foot, forces = (setup.foot + goal) % len(setup.profile.feet), []
        due = goal >= 0 and goal not in caught and into >= MIDWAY * course.goal_seconds
        if due and robot.engine.foot_forces()[foot] <= 0:
            caught[goal] = time, _feet(robot)[0][foot]
        if goal in caught and time < caught[goal][0] + SNAG_SECONDS:
            back = (caught[goal][1] - _feet(robot)[0][foot]) * _LEVEL
            forces = [_on(setup.profile, foot, newtons * back / max(math.hypot(*back), slack))]
        robot.engine.exert(forces)

    return replace(setup, events=events)


def grass(setup: Setup, drag: float) -> Setup:
    def events(loop: ControlLoop, time: float) -> None:
        forces = -drag * _feet(loop.robot)[1] * _LEVEL
        loop.robot.engine.exert([_on(setup.profile, *each) for each in enumerate(forces)])

    return replace(setup, events=events)


def mud(setup: Setup, newtons: float) -> Setup:
    """A foot that has touched the ground is held down, until it has been lifted clear."""
    profile, stuck = setup.profile, np.zeros(len(setup.profile.feet), bool)
    full, free = np.multiply(SUCTION, size_of(profile))
    sunk = np.zeros(len(stuck))  # the height at which each last touched

    def events(loop: ControlLoop, time: float) -> None:
        heights, touching = _feet(loop.robot)[0][:, 2], loop.robot.engine.foot_forces() > 0
        sunk[touching] = heights[touching]
        stuck[:] = touching | (stuck & (heights - sunk < free))
        forces = np.outer(newtons * stuck * np.clip((heights - sunk) / full, 0, 1), (0, 0, -1))
        loop.robot.engine.exert([_on(profile, *each) for each in enumerate(forces)])

    return replace(setup, events=events)


def swaying_floor(setup: Setup, peak: float) -> Setup:
    """Seen from the floor, every body is thrown against its acceleration, which the IMU feels."""
    bodies, direction = setup.profile.description.bodies, towards(setup.heading() + math.pi / 2)
    masses = [body.inertia.mass * float(setup.parameters.link_mass) for body in bodies]
    masses[0] += float(setup.parameters.payload)

    def events(loop: ControlLoop, time: float) -> None:
        floor = peak * math.sin(math.tau * SWAY_RATE * time) * direction

        def felt(reading: Reading) -> Reading:
            imu = reading.imu
            assert imu
            turn = rotations.multiply(loop.robot.truth.orientation, setup.profile.imu_orientation)
            force = imu.linear_acceleration + floor @ rotations.matrix(turn)
            return replace(reading, imu=replace(imu, linear_acceleration=force))

        loop.spoil = felt
        loop.robot.engine.exert(
            [Force(i, body.inertia.centre, -masses[i] * floor) for i, body in enumerate(bodies)]
        )

    return replace(setup, events=events)


def boots(setup: Setup, kg: float) -> Setup:
    description = setup.profile.description
    for frame in (description.frames[foot] for foot in setup.profile.feet):
        body = description.bodies[frame.body]
        inertia = body.inertia + Inertia.point(kg, frame.pose[:3, 3])
        description = description.with_body(frame.body, replace(body, inertia=inertia))
    return replace(setup, profile=replace(setup.profile, description=description))


def short_leg(setup: Setup, cm: float) -> Setup:
    """The shin is shorter: what lies between the foot and the knee, or a wheel's or ankle's."""
    description, name = setup.profile.description, setup.profile.feet[setup.foot]
    frame, bone = description.frames[name], SHORTEST_BONE * size_of(setup.profile)

    def drawn_in(pose: Array, end: Array) -> Array:
        moved = pose.copy()
        moved[:3, 3] *= 1 - cm / 100 / np.linalg.norm(end[:3, 3])
        return moved

    index, body = frame.body, description.bodies[frame.body]
    if np.linalg.norm(frame.pose[:3, 3]) >= bone:
        shapes = tuple(
            replace(shape, pose=drawn_in(shape.pose, frame.pose)) for shape in body.shapes
        )
        frames = description.frames | {name: replace(frame, pose=drawn_in(frame.pose, frame.pose))}
        description, body = replace(description, frames=frames), replace(body, shapes=shapes)
    else:
        while body.joint and body.parent and np.linalg.norm(body.joint.pose[:3, 3]) < bone:
            index, body = body.parent, description.bodies[body.parent]
        joint = body.joint
        assert joint
        body = replace(body, joint=replace(joint, pose=drawn_in(joint.pose, joint.pose)))
    shortened = replace(setup.profile, description=description.with_body(index, body))
    return replace(setup, profile=shortened)


def flat_battery(setup: Setup, percent: float) -> Setup:
    """A motor's top speed goes with its voltage."""
    motors = replace(setup.profile.motors, speed=setup.profile.motors.speed * percent / 100)
    return replace(setup, profile=replace(setup.profile, motors=motors))


def cutout(setup: Setup, ms: float) -> Setup:
    course, working = setup.course, 1 - setup.leg
    # Within a stride or two, so that it meets the leg both in the air and under load.
    starts = MIDWAY * course.goal_seconds + setup.random.uniform(-0.5, 0.5, len(course.goals))

    def events(loop: ControlLoop, time: float) -> None:
        goal, into = course.place(time)
        out = 0 <= goal < len(starts) and 0 <= into - starts[goal] < ms / 1000
        loop.robot.spoil = lambda sent: replace(sent, limit=sent.limit * working) if out else sent

    return replace(setup, events=events)


def _feet(robot: SimulatedRobot) -> tuple[Array, Array]:
    """Their true (feet, 3) positions and velocities, in the world."""
    legs, base = robot.profile.legs, robot.truth
    motion, turn = legs.motion(robot.joint_positions), rotations.matrix(base.orientation).T
    arms = motion.positions @ turn
    own = (motion.linear @ robot.joint_velocities[legs.joints][..., None])[..., 0] @ turn
    turning = arms @ rotations.skew(base.angular_velocity).T
    return base.position + arms, base.linear_velocity + turning + own


def _on(profile: Profile, foot: int, vector: Array) -> Force:
    frame = profile.description.frames[profile.feet[foot]]
    return Force(frame.body, frame.pose[:3, 3], vector)


HELD_OUT = (
    Trouble(
        "snag",
        "N",
        40,
        (20, 40, 60, 80, 110, 150, 200),
        snag,
        "a cable catches a foot in each goal",
    ),
    Trouble("grass", "N·s/m", 6, (3, 6, 10, 15, 22, 30, 40), grass, "of drag on every foot"),
    Trouble("mud", "N", 15, (8, 15, 25, 35, 50, 70, 100), mud, "holds each foot as it lifts"),
    Trouble(
        "swaying_floor",
        "m/s²",
        1.5,
        (0.75, 1.5, 2.5, 3.5, 4.5, 6, 8),
        swaying_floor,
        "to and fro, as in a bus or a boat",
    ),
    Trouble(
        "boots",
        "kg",
        0.25,
        (0.1, 0.25, 0.4, 0.6, 0.9, 1.3, 2),
        boots,
        "of boot or clay on each foot",
    ),
    Trouble(
        "short_leg",
        "cm",
        1.5,
        (0.75, 1.5, 3, 4.5, 6, 8, 10),
        short_leg,
        "a lost rubber foot, or a bent shin",
    ),
    Trouble(
        "flat_battery",
        "%",
        75,
        (85, 75, 60, 50, 40, 30, 20),
        flat_battery,
        "of the motors' top speed is left",
    ),
    Trouble(
        "cutout",
        "ms",
        150,
        (75, 150, 250, 400, 600, 900, 1400),
        cutout,
        "one leg's drivers trip, in each goal",
    ),
)
