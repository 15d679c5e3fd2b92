"""An IMU's three senses against each other. Vectors are in the IMU's own frame.

A mistake is named by trying it: where the senses disagree as they come, and agree once that mistake
is undone, a window speaks for it. Noise, lag and knocks are undone by none, and speak for nothing.
"""

import itertools
import math

import numpy as np

from sim2real.robot import floats
from sim2real.robot.floats import Floats
from sim2real.robot.state import GRAVITY, Array, Imu, level
from sim2real.safety.evidence import Span, Tally, Windows

PROOF, TRUST = 3, 7  # windows
BETTER = 2.5  # times by which undoing a mistake must shrink a disagreement
TURN_NOISE = 0.012  # rad between two windows: an orientation's noise, and a gyro's bias
SETTLING = 0.05  # rad between two windows by which an IMU may correct its own orientation
LEAN_NOISE = 0.1  # rad: an accelerometer's bias
ASKEW = 0.35  # rad between the two senses of up, which is a mistake even if it has no name
STEADY_TURN, STEADY_FORCE = 0.02, 0.5  # rad and m/s² between two windows, at rest
WEAK, STRONG = 3.0, 25.0  # m/s², beyond which an accelerometer is in another unit
IN_G = 0.6  # above which a weak reading is gravity in g, and not a reading without gravity
SWING = 0.2  # rad between two windows that a gyro must claim, for an accelerometer to refute it
FUSED = 0.5  # length of a window's mean quaternion, below which there is no orientation

_DEGREES = "the gyro is in deg/s, not rad/s"
_MISREAD = (
    "the orientation is sent as x, y, z, w but read as w, x, y, z",
    "the orientation is sent as w, x, y, z but read as x, y, z, w",
    "the orientation is inverted, from the world to the IMU",
)
_LEAN_MISTAKES = *_MISREAD, "the accelerometer is negated: it should read +9.8 m/s² upwards"
_TURN_MISTAKES = (
    "the gyro shows too little of the turning",
    f"{_DEGREES}, or the orientation is stuck",
    *_MISREAD,
    "the gyro is in the world's frame, not the IMU's",
)


class ImuChecks:
    """`cause` names the plainest mistake that stands."""

    def __init__(self) -> None:
        self._windows = Windows()
        self._orientation: Floats = level().tolist()
        self._gyro: Floats = ()
        self._scale, self._lean, self._swing = Finding(), Finding(), Finding()
        self._turn = TurnCheck()

    @property
    def cause(self) -> str | None:
        return self._scale.cause or self._lean.cause or self._turn.cause or self._swing.cause

    def update(self, stamp: int, imu: Imu) -> None:
        gyro, force = imu.angular_velocity.tolist(), imu.linear_acceleration.tolist()
        own = [0.0] * 4 if imu.orientation is None else imu.orientation.tolist()
        if (len(own), len(gyro), len(force)) != (4, 3, 3):
            return
        opposite = [-value for value in own]  # It is the same orientation, and would cancel out.
        last = self._orientation
        self._orientation = opposite if math.dist(opposite, last) < math.dist(own, last) else own
        if span := self._windows.add(stamp, np.array([*force, *gyro, *self._orientation])):
            self._judge(span, gyro)

    def _judge(self, span: Span, gyro: Floats) -> None:
        before, after, swept = span.before.tolist(), span.after.tolist(), span.swept[3:6]
        force, change = after[:3], math.dist(before[:3], after[:3])
        # A sample that repeats to the last bit is for `FrozenWatch` to name.
        live, self._gyro = gyro != self._gyro or not any(gyro), gyro
        size = math.hypot(*force)
        felt = WEAK < size < STRONG
        if size:  # Exact zeros are how a driver says that there is no accelerometer.
            self._scale.vote(None if felt else _scale_mistake(size))
        if min(math.hypot(*before[6:]), math.hypot(*after[6:])) > FUSED:
            orientations = _readings_of(after[6:])
            turns = list(map(_between, _readings_of(before[6:]), orientations))
            if live:
                self._turn.update(np.array(turns), swept, after[6:])
            if felt and math.hypot(*turns[0]) < STEADY_TURN and change < STEADY_FORCE:
                self._lean.vote(_lean_mistake(orientations, force))
        elif felt and live:
            claimed, seen = math.hypot(*np.cross(swept, force)) / size, change / size
            if claimed > BETTER * seen + SWING:
                self._swing.vote(f"the gyro turns, and the accelerometer does not: {_DEGREES}")
            elif seen > claimed + TURN_NOISE:
                self._swing.vote(None)


class Finding:
    """One suspicion, in the words of the last window that spoke for it."""

    def __init__(self) -> None:
        self._tally = Tally(1, PROOF, TRUST)
        self.cause: str | None = None

    def vote(self, mistake: str | None) -> None:
        self._tally.vote(bool(mistake), not mistake)
        self.cause = (mistake or self.cause) if self._tally.upheld.item() else None


class TurnCheck:
    """The orientation turns as the gyro says."""

    def __init__(self) -> None:
        x, y, z = np.eye(3)
        units = {"x": x, "y": y, "z": z, "-x": -x, "-y": -y, "-z": -z}
        pairs = ("x", "-x"), ("y", "-y"), ("z", "-z")
        self._axes = [
            axes for order in itertools.permutations(pairs) for axes in itertools.product(*order)
        ]
        """What a gyro's three values may really be."""
        self._table = np.array([[units[axis] for axis in axes] for axes in self._axes])
        count = len(_TURN_MISTAKES) + len(self._axes)
        self._tally, self._misfit = Tally(count, PROOF, TRUST), np.zeros(count)
        self._noise = np.full(count, TURN_NOISE)
        self._noise[0] = SETTLING
        self.cause: str | None = None

    def update(self, turns: Array, gyro: Array, orientation: Floats) -> None:
        """`turns` is (4, 3) rad, by each way to read the orientation. `gyro` is (3,) rad."""
        turn, own = turns[0], floats.turned_back(floats.matrix(orientation), *gyro.tolist())
        named = [gyro, turn - np.radians(gyro), *(turns[1:] - gyro), turn - own]
        errors = np.concatenate((named, turn - gyro @ self._table))
        apart, left = math.dist(turn, gyro), np.linalg.norm(errors, axis=1)
        pro = apart > BETTER * left + self._noise
        self._tally.vote(pro, left > apart + TURN_NOISE)
        if pro.any():  # The mean of late, so that what came before the mistake is forgotten.
            self._misfit += (left - self._misfit) / TRUST
        self.cause = self._name() if self._tally.upheld.any() else None

    def _name(self) -> str:
        """A turn about one axis alone cannot tell some mistakes apart, so each is named."""
        likely = self._misfit < BETTER * self._misfit[self._tally.upheld].min() + TURN_NOISE / TRUST
        named = list(itertools.compress(_TURN_MISTAKES, likely))
        if axes := list(itertools.compress(self._axes, likely[len(_TURN_MISTAKES) :])):
            spelt = f": it gives {', '.join(axes[0])}" if len(axes) == 1 else ""
            named.append(f"the gyro's axes are swapped or negated{spelt}")
        return f"gyro and orientation disagree: {', or '.join(named)}"


def _scale_mistake(size: float) -> str:
    """Nothing falls freely, or is pushed at several g, for long."""
    why = "it is not in m/s²"
    if size < GRAVITY:
        why = "it is in g, not m/s²" if size > IN_G else "gravity has been taken out of it"
    return f"the accelerometer reads {size:.1f} where gravity is 9.8: {why}"


def _lean_mistake(orientations: list[Floats], force: Floats) -> str | None:
    """At rest, the accelerometer points where the orientation has up."""
    apart, *undone = (_from_up(orientation, force) for orientation in orientations)
    fits = [
        left < LEAN_NOISE and apart > BETTER * left + LEAN_NOISE
        for left in (*undone, math.pi - apart)
    ]
    if not (any(fits) or apart > ASKEW):
        return None
    why = ", or ".join(itertools.compress(_LEAN_MISTAKES, fits)) or "their axes differ"
    return f"orientation and accelerometer differ by {math.degrees(apart):.0f}° at rest: {why}"


def _readings_of(orientation: Floats) -> list[Floats]:
    """As it came, then with each mistake of `_MISREAD` undone."""
    x, y, z, w = orientation
    return [(x, y, z, w), (w, x, y, z), (y, z, w, x), (x, y, z, -w)]


def _between(first: Floats, second: Floats) -> Floats:
    """The rotation vector from one orientation to the next, in their own frame."""
    x, y, z, w = first
    x, y, z, w = floats.multiply((-x, -y, -z, w), second)
    sine = math.hypot(x, y, z)
    scale = sine and 2 * math.atan2(sine, w) / sine
    return scale * x, scale * y, scale * z


def _from_up(orientation: Floats, force: Floats) -> float:
    x, y, z = floats.turned(floats.matrix(orientation), *force)
    return math.atan2(math.hypot(x, y), z)
