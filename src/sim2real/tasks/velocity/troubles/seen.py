"""The troubles of kinds that training and tuning may use."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.robot import rotations
from sim2real.robot.description import Inertia
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import Force
from sim2real.sim.surfaces import Clutter, Ramp
from sim2real.tasks.velocity.course import PUSH_AFTER
from sim2real.tasks.velocity.troubles.trouble import Setup, Trouble, size_of, towards

# In m, for a robot of the usual size:
CELL, CLEAR, MARGIN = 0.4, 0.5, 2.0  # of clutter: for each box, for the start, around the route
RACK = 0.1  # of a load over the base's centre of mass, and half as far to one side
ASTRAY = 0.2  # of the route's length: a further margin, since nothing holds the heading
MOST_BOXES = 2500  # For a small and fast robot they are wider, and not more.


def ramp(setup: Setup, degrees: float) -> Setup:
    size, profile = size_of(setup.profile), setup.profile
    ground = Ramp(math.radians(degrees), setup.heading(), 2 * _route(setup)[1] + 5 * size)
    lying = (profile.base_height(profile.keys.poses.rest) + 0.002) / math.cos(ground.angle)
    height = float(ground.height(0, 0)) + lying
    return replace(setup, ground=ground, orientation=ground.orientation, height=height)


def clutter(setup: Setup, cm: float) -> Setup:
    size, (area, length) = size_of(setup.profile), _route(setup)
    area = area + np.array([[-1], [1]]) * (MARGIN * size + ASTRAY * length)
    cell = max(CELL * size, math.sqrt(np.ptp(area, axis=0).prod() / MOST_BOXES))
    ground = Clutter.scatter(area, cell, cm / 100, CLEAR * size, setup.random)
    return replace(setup, ground=ground)


def pull(setup: Setup, newtons: float) -> Setup:
    """It grows during the lead-in, and keeps its direction in the world."""
    whole = -newtons * towards(setup.heading())

    def events(loop: ControlLoop, time: float) -> None:
        loop.robot.engine.exert(_on_base(setup, whole * _begun(setup, time)))

    return replace(setup, events=events)


def kicks(setup: Setup, speed: float) -> Setup:
    due = dict(enumerate(setup.random.uniform(0, math.tau, len(setup.course.goals))))

    def events(loop: ControlLoop, time: float) -> None:
        goal, into = setup.course.place(time)
        if into >= PUSH_AFTER and goal in due:
            loop.robot.engine.push(speed * towards(due.pop(goal)))

    return replace(setup, events=events)


def slippery(setup: Setup, friction: float) -> Setup:
    return setup.having(ground_friction=friction)


def load(setup: Setup, kg: float) -> Setup:
    description = setup.profile.description
    base = description.bodies[0]
    offset = RACK * size_of(setup.profile) * (towards(setup.heading()) / 2 + (0, 0, 1))
    inertia = base.inertia + Inertia.point(kg, base.inertia.centre + offset)
    loaded = description.with_body(0, replace(base, inertia=inertia))
    return replace(setup, profile=replace(setup.profile, description=loaded))


def weak_leg(setup: Setup, percent: float) -> Setup:
    return setup.having(strength=setup.parameters.strength * (1 - setup.leg * (1 - percent / 100)))


def offsets(setup: Setup, degrees: float) -> Setup:
    profile, own = setup.profile, setup.parameters.encoder_offset
    signs = setup.random.choice([-1, 1], len(own))
    return setup.having(encoder_offset=own + signs * math.radians(degrees) * profile.lever)


def tilted_imu(setup: Setup, degrees: float) -> Setup:
    profile, keys = setup.profile, setup.profile.keys
    tilt = rotations.from_rotation_vector(math.radians(degrees) * towards(setup.heading()))
    rpy = Rotation.from_quat(rotations.multiply(tilt, profile.imu_orientation)).as_euler("xyz")
    keys = keys.model_copy(update={"imu": keys.imu.model_copy(update={"rpy": tuple(rpy)})})
    return replace(setup, profile=replace(profile, keys=keys))


def delay(setup: Setup, ms: float) -> Setup:
    return setup.having(delay=setup.parameters.delay + ms / 1000)


def lost_commands(setup: Setup, ms: float) -> Setup:
    """Once in each second, the motors go on with the last command that reached them."""
    starts = setup.random.uniform(0, 1 - ms / 1000, math.ceil(setup.course.seconds) + 1)
    last: list[JointCommand] = []

    def events(loop: ControlLoop, time: float) -> None:
        lost = 0 <= time % 1 - starts[int(time)] < ms / 1000

        def deliver(command: JointCommand) -> JointCommand:
            if not (lost and last):
                last[:] = [command]
            return last[0]

        loop.robot.spoil = deliver

    return replace(setup, events=events)


def stiff_joints(setup: Setup, percent: float) -> Setup:
    added = setup.profile.motors.torque * percent / 100
    return setup.having(dry_friction=setup.parameters.dry_friction + added)


def _begun(setup: Setup, time: float) -> float:
    """From 0 to 1 during the lead-in."""
    return time / setup.course.lead_in if time < setup.course.lead_in else 1.0


def _on_base(setup: Setup, vector: Array) -> list[Force]:
    centre = setup.profile.description.bodies[0].inertia.centre
    return [Force(0, centre, vector)] if vector.any() else []


def _route(setup: Setup) -> tuple[Array, float]:
    """The (2, 2) corners of the area around a perfect walk, and its length in m."""
    course, step = setup.course.within(np.asarray(setup.profile.keys.limits.goal)), 0.05
    vx, vy, turning = course.goals_at(np.arange(0, course.seconds, step)).T
    moves = step * (vx + 1j * vy) * np.exp(1j * step * np.cumsum(turning))
    path = np.cumsum(moves)
    corners = [[end(path.real), end(path.imag)] for end in (np.min, np.max)]
    return np.array(corners), float(np.abs(moves).sum())


SEEN = (
    Trouble("ramp", "°", 12, (6, 12, 16, 20, 24, 28, 32), ramp, "the whole course on one slope"),
    Trouble(
        "clutter", "cm", 5, (2.5, 5, 6.5, 8, 10, 12, 15), clutter, "small boxes, up to this high"
    ),
    Trouble("pull", "N", 30, (15, 30, 45, 60, 75, 90, 120), pull, "a steady pull, as of a leash"),
    Trouble("kicks", "m/s", 1.4, (0.6, 1, 1.4, 1.8, 2.2, 2.6, 3), kicks, "a shove in each goal"),
    Trouble(
        "slippery",
        "",
        0.25,
        (0.4, 0.25, 0.2, 0.15, 0.1, 0.07, 0.05),
        slippery,
        "the friction of wet tiles",
    ),
    Trouble("load", "kg", 6, (3, 6, 8, 10, 12, 15, 18), load, "on its back, and off centre"),
    Trouble(
        "weak_leg",
        "%",
        60,
        (80, 60, 50, 40, 30, 20, 10),
        weak_leg,
        "of their torque left in one leg's motors",
    ),
    Trouble(
        "offsets", "°", 4, (2, 4, 6, 8, 11, 15, 20), offsets, "every encoder's zero is this far off"
    ),
    Trouble(
        "tilted_imu", "°", 5, (2, 5, 8, 11, 15, 20, 25), tilted_imu, "the IMU is mounted askew"
    ),
    Trouble("delay", "ms", 35, (20, 35, 50, 65, 80, 100, 130), delay, "every command is late"),
    Trouble(
        "lost_commands",
        "ms",
        100,
        (50, 100, 150, 200, 300, 400, 600),
        lost_commands,
        "of each second, no command reaches the motors",
    ),
    Trouble(
        "stiff_joints",
        "%",
        5,
        (2.5, 5, 8, 12, 16, 22, 30),
        stiff_joints,
        "of the peak torque lost to cold or dirty gears",
    ),
)
