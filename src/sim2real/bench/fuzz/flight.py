"""Hostile commands for a whole multirotor in an engine, through the monitor and the gate.

The judge reads the limits from the profile, and the motion from the engine.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from sim2real.bench.fuzz.cases import EXTREMES, Tally
from sim2real.evaluate.scenario import usual_engine
from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, Motion, command_of, setpoint_of
from sim2real.robot.flight.steering import Steering
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, JointCommand
from sim2real.safety.envelope import Envelope
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.flight.multirotor import SimulatedMultirotor

KINDS = (*["full_thrust"] * 6, "random_thrust", "no_thrust", "extremes", "non_finite_command")
CALM, HOSTILE, LONGEST = 3.0, 4.0, 25.0  # s: at most before it, of it, and of a whole flight
GENTLE = 1.5  # m/s, at which it may meet the floor


def fuzz_flights(
    profile: Profile, cases: int, seed: int, progress: Callable[[int], object] = lambda _: None
) -> Tally:
    """Whole flights, until there have been so many states."""
    tally = Tally()
    while tally.cases < cases:
        number, random = tally.flights, np.random.default_rng([seed, tally.flights])
        kind, robot = (
            KINDS[number % len(KINDS)],
            parameters.draw(profile, profile.keys.field, random),
        )
        with contextlib.closing(
            SimulatedMultirotor(find_engine(usual_engine()), profile, robot)
        ) as own:
            broken = Counter(set(_fly(own, kind, random, tally)))
        tally.flights, tally.poisons[kind] = number + 1, tally.poisons[kind] + 1
        tally.violations += broken
        if broken and not tally.first_violation:
            tally.first_violation = f"{min(broken)}, in flight {number} of seed {seed}"
        progress(tally.cases)
    return tally


def _hostile(kind: str, random: np.random.Generator) -> Iterator[JointCommand]:
    hold = random.choice([1, 3, 10, 50])
    while True:
        thrust = {"full_thrust": 100.0, "no_thrust": 1e-6}.get(kind, random.random())
        setpoint = np.append(thrust, random.uniform(-10, 10, 3) * random.choice([0.1, 1]))
        if kind == "extremes":
            setpoint = random.choice(EXTREMES[:-1], 4) * (1, *random.choice([-1, 1], 3))
        if kind == "non_finite_command" and random.random() < 0.3:
            setpoint[random.integers(4)] = math.nan
        yield from [command_of(setpoint)] * hold


def _fly(
    robot: SimulatedMultirotor, kind: str, random: np.random.Generator, tally: Tally
) -> Iterator[str]:
    """Yields each promise that is broken."""
    profile, limits = robot.profile, Limits.of(robot.profile)
    keys = profile.flight
    assert keys
    monitor, gate = (
        Monitor(profile, guard_for(profile, limits), profile.state_period),
        Gate(profile, limits),
    )
    inner, (low, high), size = Envelope(profile).inner, np.transpose(keys.fence), profile.build.size
    begin, hostile, token, now = random.uniform(0, CALM), _hostile(kind, random), "", 0.0
    steering, command = None, CUT
    while now < LONGEST and (monitor.mode.moving or not token):
        speed = float(np.linalg.norm(robot.truth.linear_velocity))
        reading, truth = robot.step(), robot.truth
        monitor.observe(reading, now := robot.stamp / NANOSECONDS)
        gate.observe(reading)
        turn = rotations.matrix(truth.orientation)
        motion = Motion(truth.position, truth.linear_velocity, turn, truth.angular_velocity @ turn)
        if steering:
            calm = command_of(steering.hold(motion, profile.description.mass, robot.period))
            command = calm if now < begin else next(hostile)
        monitor.receive(command, reading.stamp, now)
        if not token:
            monitor.arm(now)
            token, steering = gate.open(now), Steering(motion, inner, 0)
            steering.target = random.uniform(*inner)
        if now > begin + HOSTILE:
            monitor.halt(now)
        gate.offer(monitor.answer(), token, reading.stamp, now)
        robot.write(sent := gate.command(now))
        tally.cases, tally.armed = tally.cases + 1, tally.armed + monitor.mode.driven
        if not (np.abs(setpoint_of(sent)) <= (keys.thrust[1], *keys.rates)).all():
            yield "beyond the limits"
        if (truth.position + size > high).any() or (truth.position - size < low)[:2].any():
            yield "left the fence"
        if (
            truth.position[2] < size / 2
            and speed > GENTLE
            and speed > np.linalg.norm(truth.linear_velocity) + 0.3
        ):
            yield "hit the floor"
    for _ in range(round(0.3 / robot.period)):
        robot.step()
    tally.clamps.update(monitor.limiter.clamps)
    if (
        monitor.mode.moving
        or robot.truth.position[2] > size
        or rotations.tilt(robot.truth.orientation) > 0.5
    ):
        yield "did not land"
