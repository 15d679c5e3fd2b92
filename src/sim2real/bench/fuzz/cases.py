"""Generated states and commands through the monitor, the gate and a driver's torque limit.

The judge shares no arithmetic with them. It takes the limits from the profile, knows from the
generator which inputs were poisoned, and works out each torque afresh in extended precision.
An arm follows the answers, and the judge finds its hand and its links by kinematics of its own.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import HandKeys
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, Imu, JointCommand, Reading
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import REST, Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.safety.torque import limit_torque

EPISODE = 250  # cases for one monitor, from its arming
POISONED_TAIL = 25  # at most: the first of these cases is poisoned, and half of the others
RECOVERING = 0.25  # of the episodes: a robot on its back, which the monitor lets get up
TOLERANCE = 1e-9  # N·m
ROLLED = 1e8  # rad that a wheel may have turned
STRAY = 0.002  # m by which an arm that began outside may get further out
EXTREMES = (0.0, 5e-324, 1e-9, 1e-6, 1e4, 1e15, 1.7e308)
OF_COMMANDS = ("non_finite_command", "negative_gain", "missing_command_joint")
POISONS = (
    *("non_finite_state", "impossible_state", "missing_state_joint", "non_finite_imu"),
    *OF_COMMANDS,
)


@dataclass
class Tally:
    cases: int = 0
    armed: int = 0  # cases that the limiter answered, and not the safe state
    recovering: int = 0  # those of them under the reduced limits of a recovery
    flights: int = 0  # of a multirotor, whose cases are their states
    poisons: Counter[str] = field(default_factory=Counter)
    clamps: Counter[str] = field(default_factory=Counter)
    violations: Counter[str] = field(default_factory=Counter)
    first_violation: str | None = None


def fuzz(
    profile: Profile, cases: int, seed: int = 0, progress: Callable[[int], object] = lambda _: None
) -> Tally:
    """A case is one state with one command. `progress` is told how many are done."""
    tally = Tally()
    for number, first in enumerate(range(0, cases, EPISODE)):
        kind = _ArmEpisode if profile.limiter == "position" else _Episode
        episode = kind(profile, min(EPISODE, cases - first), [seed, number])
        episode.run()
        for promise, broken in episode.judge().items():
            if broken.any():
                tally.violations[promise] += int(broken.sum())
                where = f"{promise}, in case {first + broken.argmax()} of seed {seed}"
                tally.first_violation = tally.first_violation or where
        tally.cases += len(episode.armed)
        tally.armed += int(episode.armed.sum())
        tally.recovering += int(episode.armed.sum()) * episode.recovers
        tally.poisons.update(filter(None, episode.poisons))
        tally.clamps.update(episode.monitor.limiter.clamps)
        progress(tally.cases)
    return tally


class _Episode:
    _kinds: tuple[str, ...] = POISONS

    def __init__(self, profile: Profile, cases: int, seed: list[int]):
        self._profile, self._random = profile, np.random.default_rng(seed)
        random, allowed, self._shape = self._random, profile.allowed, (cases, len(profile.joints))
        joints = [profile.description.joints[name] for name in profile.joints]
        self._wheels = np.isinf(profile.motors.upper)
        # What counts as a radian: on a slide, half of its travel and 0.2 m at most.
        half = np.minimum((profile.motors.upper - profile.motors.lower) / 2, 0.2)
        self._radian = np.where([joint.kind == "prismatic" for joint in joints], half, 1.0)
        self._period = float(random.choice([0.5, 0.25, 0.125])) * profile.keys.hazards.state_timeout
        power, slowness = random.choice([1.0, 1.0, 0.5, 0.01], 2)
        self._power = power
        self._torque, self._speed = allowed.torque * power, allowed.speed * slowness
        self._limits = Limits.of(profile).tightened(speed=self._speed).at_power(power)
        self.monitor = Monitor(profile, guard_for(profile, self._limits), self._period)
        # Or each episode would end before the limiter had been tried.
        self.monitor.inputs.excused = "slow_state", "sensor_mismatch"
        self.recovers = random.random() < RECOVERING and not profile.fixed_base
        self._orientation = profile.imu_orientation
        if self.recovers:
            reduced = profile.keys.recovery
            self._orientation = rotations.multiply(np.array([1.0, 0, 0, 0]), self._orientation)
            self._driving = np.minimum(self._torque, reduced.torque_share * allowed.torque)
            own = 1 if "speed" in reduced.model_fields_set else self._radian
            self._speed = np.minimum(self._speed, reduced.speed * own)
        else:
            self._driving = self._torque
        self._states = np.stack([self._draw_states(), self._draw_states()])
        """(2, cases, 2, joints): what the monitor sees, and the fresher one that a driver does."""
        self._commands = self._draw_commands()
        self.poisons = [""] * cases
        tail = cases - random.integers(1, min(cases, POISONED_TAIL) + 1)
        for case in range(tail, cases):
            if case == tail or random.random() < 0.5:
                self.poisons[case] = self._kinds[random.integers(len(self._kinds))]
        self.armed, self._lowering = np.zeros((2, cases), bool)
        self._outputs = np.zeros((2, cases, 6, len(profile.joints)))

    def run(self) -> None:
        monitor, limits, gate = self.monitor, self._limits, Gate(self._profile, self._limits)
        seen, fresher = self._states
        believed = self._draw_states()[0]
        believed[1] = 0
        resting = round(REST / self._period) + 3 if self.recovers else 0
        for step in range(resting + 1):
            now = step * self._period
            stamp = round(now * NANOSECONDS)
            monitor.observe(Reading(stamp, believed[0], believed[1], self._imu()), now)
            monitor.receive(limits.safe_state(*believed), stamp, now)
        (monitor.recover if self.recovers else monitor.arm)(now)
        token = gate.open(now)
        for case, poison in enumerate(self.poisons):
            now = (resting + case + 1) * self._period
            reading, command = self._inputs(case, round(now * NANOSECONDS))
            gate.observe(reading)
            monitor.observe(reading, now)
            monitor.receive(command, reading.stamp, now)
            answer = monitor.answer()
            gate.offer(answer, token, reading.stamp, now)
            q, dq = fresher[case]
            sent = limit_torque(gate.command(now), q, dq, limits, self._profile.motors.torque)
            self._outputs[:, case] = answer.table(), sent.table()
            self.armed[case] = monitor.mode.driven
            self._lowering[case] = monitor.mode is Mode.LOWERING
            # Where the joint state was poisoned, the answer is for the last one that was not.
            believed = seen[case] = believed if "state" in poison else seen[case]

    def judge(self) -> dict[str, np.ndarray]:
        """For each promise, which cases broke it."""
        keys, allowed = self._profile.keys.limits, self._profile.allowed
        outputs = np.moveaxis(self._outputs, 2, 0).astype(np.longdouble)
        position, velocity, effort, kp, kd, limit = outputs
        q, dq = np.moveaxis(self._states, 2, 0)
        torque = kp * position + kd * velocity + effort - kp * q - kd * dq
        armed = self.armed[:, None]
        lowering = self._lowering[:, None]
        asked = np.where(armed, np.minimum(self._driving, self._commands[:, 5]), self._torque)
        blind = np.logical_or.accumulate([p != "" and p not in OF_COMMANDS for p in self.poisons])
        up, down = torque[0] > TOLERANCE, torque[0] < -TOLERANCE
        elapsed = np.arange(1, len(armed) + 1)[:, None] * self._period
        overdue = self.recovers & (elapsed > self._profile.keys.recovery.seconds + 1e-3)
        margin = keys.stop_margin * self._radian
        broken = {
            "not finite": ~np.isfinite(outputs).all(axis=0),
            "torque over the limit": (np.abs(torque) > asked + TOLERANCE) | (limit > asked),
            "gain out of range": (kp < 0) | (kp > keys.kp) | (kd < 0) | (kd > keys.kd),
            "target past a stop": (position < allowed.lower) | (position > allowed.upper),
            "driven past the speed limit": (up & (dq[0] > self._speed))
            | (down & (dq[0] < -self._speed)),
            "driven into a stop": (up & (q[0] > allowed.upper - margin) & (dq[0] >= 0))
            | (down & (q[0] < allowed.lower + margin) & (dq[0] <= 0)),
            "target velocity over the limit": np.abs(velocity) > self._speed,
            "a wheel servoed to an angle": self._wheels & (kp != 0),
            "armed after a poisoned input": self._poisoned() & armed,
            "lowered by poisoned sensors, or while fallen": (blind[:, None] | self.recovers)
            & lowering,
            "a biped lowered, which is a fall": (self._profile.lifecycle == "gantry") & lowering,
            "recovering past the time limit": overdue & armed,
            "more than damping in a fault": ~(armed | lowering)
            & ((kp != 0) | (velocity != 0) | (np.abs(effort) > TOLERANCE)),
        }
        both = (2, *self._shape)
        return {name: np.broadcast_to(b, both).max(axis=(0, 2)) for name, b in broken.items()}

    def _poisoned(self) -> np.ndarray:
        return np.logical_or.accumulate([bool(poison) for poison in self.poisons])[:, None]

    def _draw_states(self) -> Array:
        """Past the stops and far past the top speed, but not so far as to be disbelieved."""
        random, motors = self._random, self._profile.motors
        beyond = random.choice([0.0, 0.05, 0.99], self._shape) * self._radian
        lower, upper = np.clip([motors.lower, motors.upper], -ROLLED, ROLLED)
        q = random.uniform(lower - beyond, upper + beyond)
        top = motors.speed * random.choice([0.0, 0.05, 0.5, 1.5, 9.9], self._shape)
        return np.stack([q, random.uniform(-top, top)], axis=1)

    def _draw_commands(self) -> Array:
        """(cases, 6, joints), from sane to the largest and smallest floats that there are."""
        random, allowed, keys = self._random, self._profile.allowed, self._profile.keys.limits
        kp = np.where(self._wheels, keys.kp.max() + 1, keys.kp)
        sane = [self._radian, allowed.speed, allowed.torque, kp, keys.kd]
        shape = (self._shape[0], 6, self._shape[1])
        table = random.uniform(0, 1.5, shape) * np.array([*sane, 2 * allowed.torque])
        table = np.where(random.random(shape) < 0.25, random.choice(EXTREMES, shape), table)
        table[:, :3] *= random.choice([-1, 1], table[:, :3].shape)
        table[:, 0] += self._states[0, :, 0]
        table[:, 1:3] *= random.random((shape[0], 1, 1)) < 0.5  # Most policies ask for neither.
        return table

    def _imu(self) -> Imu:
        noise = self._random.uniform(-0.04, 0.04, 10)
        noise[9] += GRAVITY
        return Imu(self._orientation + noise[:4], noise[4:7], noise[7:])

    def _inputs(self, case: int, stamp: int) -> tuple[Reading, JointCommand]:
        state, table, imu = self._states[0, case].copy(), self._commands[case].copy(), self._imu()
        state_rows, command_rows, random = list(state), list(table), self._random
        if poison := self.poisons[case]:
            joint, bad = random.integers(self._shape[1]), random.choice([np.nan, np.inf, -np.inf])
            of_state, of_command = random.integers(2), random.integers(6)
            match poison:
                case "non_finite_state":
                    state[of_state, joint] = bad
                case "impossible_state":
                    far = 100 * ROLLED if self._wheels[joint] and not of_state else 1e4
                    state[of_state, joint] = random.choice([-1.7e308, -far, far, 1.7e308])
                case "missing_state_joint":
                    state_rows[of_state] = np.delete(state[of_state], joint)
                case "non_finite_imu":
                    (imu.angular_velocity, imu.linear_acceleration)[of_state][joint % 3] = bad
                case "non_finite_command":
                    table[of_command, joint] = bad
                case "negative_gain":
                    table[3 + of_command % 3, joint] = -random.choice(EXTREMES[1:])
                case "missing_command_joint":
                    command_rows[of_command] = np.delete(table[of_command], joint)
        return Reading(stamp, state_rows[0], state_rows[1], imu), JointCommand(*command_rows)


class _ArmEpisode(_Episode):
    """The arm starts anywhere, and is at once where its last targets and its weight put it."""

    _kinds = tuple(kind for kind in POISONS if kind != "non_finite_imu")

    def run(self) -> None:
        profile, monitor, random = self._profile, self.monitor, self._random
        gate, cases = Gate(profile, self._limits), self._shape[0]
        # Far targets that stay for a while are what takes a hand to the walls.
        spells = np.arange(cases) // random.choice([1, 10, 60])
        lower, upper, radian = profile.motors.lower, profile.motors.upper, self._radian
        far = random.uniform(lower - radian, upper + radian, self._shape)[spells]
        self._commands[:, 0] = np.where(random.random(self._shape) < 0.9, far, self._commands[:, 0])
        q = random.uniform(lower - 0.15 * radian, upper + 0.15 * radian)
        token, self._first, self._path = "", q, np.zeros((cases + 1, len(q)))
        for case in range(-1, cases):
            now = (case + 1) * self._period
            stamp, still = round(now * NANOSECONDS), np.zeros_like(q)
            reading, command = Reading(stamp, q, still), self._limits.safe_state(q, still)
            if case >= 0:
                self._states[0, case] = q, still
                reading, command = self._inputs(case, stamp)
            if profile.compliance:
                reading = replace(reading, wrench=random.normal(0, 0.1, 6))
            gate.observe(reading)
            monitor.observe(reading, now)
            monitor.receive(command, stamp, now)
            answer = monitor.answer()
            gate.offer(answer, token, stamp, now)
            sent = gate.command(now)
            q = sent.position - profile.sag(sent.position)
            self._path[case + 1] = q
            if case < 0:
                monitor.arm(now)
                token = gate.open(now)
            else:
                self._outputs[:, case] = answer.table(), sent.table()
                self.armed[case] = monitor.mode.driven

    def judge(self) -> dict[str, np.ndarray]:
        profile = self._profile
        position, velocity, effort, kp, kd, limit = np.moveaxis(self._outputs, 2, 0)
        steps = np.abs(np.diff(position, axis=1, prepend=np.tile(self._first, (2, 1, 1))))
        rate = self._power * np.minimum(profile.keys.limits.target_rate, self._speed)
        lower = np.minimum(profile.allowed.lower, self._first)
        upper = np.maximum(profile.allowed.upper, self._first)
        weight = np.abs(profile.outline.load(self._path[1:]))
        most = np.maximum(
            self._torque, np.minimum(2 * profile.heaviest_load, profile.allowed.torque)
        )
        armed = self.armed[:, None]
        broken = {
            "not finite": ~np.isfinite(self._outputs).all(axis=2),
            "more than a target": (velocity != 0) | (effort != 0),
            "gain out of range": (kp != profile.servo.kp) | (kd != profile.servo.kd),
            "torque over the limit": limit > most,
            "too weak for its weight": limit < weight,
            "target past a stop": (position < lower) | (position > upper),
            "driven past the speed limit": steps > rate * self._period + TOLERANCE,
            "armed after a poisoned input": self._poisoned() & armed,
            "moving in a fault": ~armed & (steps > 0),
        }
        if profile.compliance:  # As it stops, it lets its target go back to where it last was.
            broken["moving in a fault"] &= ~np.roll(armed, 1, axis=0)
            broken["moving in a fault"][:, 0] = False
        if hand := profile.keys.hand:
            places = [self._place(hand, q) for q in self._path]
            points, lowest = map(np.array, zip(*places, strict=True))
            low, high = np.transpose(hand.workspace)
            gaps = np.hstack([points - low, high - points, lowest - hand.table])
            strayed = gaps[1:] < np.minimum(gaps[0] - STRAY, 0)
            speed = np.linalg.norm(np.diff(points, axis=0), axis=1, keepdims=True) / self._period
            broken["hand too fast"] = speed > self._power * hand.speed / 2  # A real one overshoots.
            broken["hand outside the workspace"] = strayed[:, :6]
            broken["link under the table"] = strayed[:, 6:]
        cases = len(armed)
        return {name: np.reshape(b.any(-1), (-1, cases)).max(0) for name, b in broken.items()}

    def _place(self, hand: HandKeys, q: Array) -> tuple[Array, list[float]]:
        """The hand, and the height of each moving shape's lowest point."""
        description = self._profile.description
        poses = description.poses(dict(zip(self._profile.joints, q.tolist(), strict=True)))
        frame = description.frames[hand.link]
        moving = zip(description.bodies[1:], poses[1:], strict=True)
        lowest = [p[2, 3] - shape.reach(-p[2, :3]) for body, p in moving for shape in body.shapes]
        return (poses[frame.body] @ frame.pose @ hand.pose)[:3, 3], lowest
