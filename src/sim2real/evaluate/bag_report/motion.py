"""How the joints followed their targets, the base its goal, and the torques their limits."""

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.evaluate.bag_report.series import Series, Spread
from sim2real.evaluate.bag_report.traces import MOST_POINTS, Traces
from sim2real.evaluate.policy_replay import UNDER_POLICY
from sim2real.robot.state import Array, JointCommand

AT_LIMIT = 0.95  # share of the limit
CLOSE_UP = 3.0  # s
JOINT_POINTS = 150_000  # in the plot of all joints
LONGEST_LAG = 0.2  # s
LEAST_TRAVEL = 0.02  # rad
STUCK = 0.08  # share of its target's travel; a trotting robot's joints make 0.2 or more
SMOOTHING = 0.5  # s over which velocities are averaged, as for the score


class Motion:
    def __init__(self, torque_limits: Array, lever: Array):
        joints, self.limits, self._lever = len(torque_limits), torque_limits, lever
        self.errors = Spread(joints)  # rad, target less position, while driven
        self.torques = Spread(joints)
        self.saturation = Spread(joints)  # 1 at the limit, and else 0
        self.measured = False  # whether the torques are the motors' own figures
        self.temperatures = Spread(joints)
        self.load = Traces(1)  # the largest share of a limit
        self.velocities = Series()  # the goal, then the estimate
        self.raw_velocities = Traces(6)  # the same, not averaged
        self.angles = Traces(2 * joints, min(MOST_POINTS, JOINT_POINTS // (2 * joints)))
        """Every joint's target, then every joint's position."""
        self.sent: tuple[float, float] | None = None  # the first and the last time with a goal
        self.close_up: tuple[Array, Array, Array] | None = None  # times, targets, positions
        self._worst = False, -1.0
        self._lags = np.zeros(0)
        self._travel = Spread(joints), Spread(joints)  # of targets and of positions, over 0.1 s

    def add(self, samples: Columns, period: float, max_gap: float) -> None:
        times, positions = samples["times"], samples["positions"]
        torques, steered = samples.get("efforts"), np.ones(len(times), bool)
        if "phases" in samples:
            steered = np.isin(samples["phases"], UNDER_POLICY)
        goals = np.where(steered[:, None], samples.get("goals", np.full(3, np.nan)), np.nan)
        if len(sent := times[np.nan_to_num(goals).any(axis=1)]):
            self.sent = (self.sent or sent)[0], sent[-1]
        if torques is not None and np.nan_to_num(torques).any():
            self.measured = True
        elif not self.measured:
            torques = None  # Some drivers fill in zeros.
        if (commands := samples.get("commands")) is not None:
            command = JointCommand(*commands.swapaxes(0, 1))
            targets = np.where(command.kp == 0, np.nan, command.position)
            self.errors.add(targets - positions)
            self.angles.add(times, np.hstack([targets, positions]))
            self._find_close_up(times, targets, positions, steered)
            self._try_lags(times, targets, positions, period, max_gap)
            if torques is None and not self.measured and len(times) > 1:
                speeds = samples.get("velocities")
                speeds = np.gradient(positions, times, axis=0) if speeds is None else speeds
                torques = np.clip(command.torque(positions, speeds), -command.limit, command.limit)
        if torques is not None:
            shares = np.abs(torques) / np.maximum(self.limits, 1e-9)
            self.torques.add(torques)
            self.saturation.add(np.where(np.isnan(shares), np.nan, shares >= AT_LIMIT))
            self.load.add(times, np.fmax.reduce(shares, axis=1)[:, None])
        if "temperatures" in samples:
            self.temperatures.add(samples["temperatures"])
        if "odometry" in samples:
            both = np.hstack([goals, samples["odometry"][:, [7, 8, 12]]])
            self.velocities.add(times, both)
            self.raw_velocities.add(times, both)

    @property
    def asked(self) -> Array:
        """(joints,) rad that each target moves in 0.1 s."""
        return np.nan_to_num(self._travel[0].mean)

    @property
    def stuck(self) -> np.ndarray:
        """(joints,) whether each hardly moves, although its target does."""
        targets, positions = (travel.mean for travel in self._travel)
        return np.asarray((targets > LEAST_TRAVEL * self._lever) & (positions < STUCK * targets))

    def lag(self, period: float) -> float | None:
        """Seconds by which shifting the targets best fits the positions, if there is a best."""
        best = int(self._lags.argmin()) if len(self._lags) else 0
        return best * period if 0 < best < len(self._lags) - 1 and not self.stuck.any() else None

    def velocity_error(self) -> Array | None:
        """(3,) the RMS of goal less estimate, with both averaged over half a second."""
        if not self.velocities:
            return None
        _, values = self.velocities.points(0.0, SMOOTHING)
        errors = Spread(3)
        errors.add(values[:, :3] - values[:, 3:])
        return errors.rms if errors.count.all() else None

    def _find_close_up(
        self, times: Array, targets: Array, positions: Array, steered: np.ndarray
    ) -> None:
        """Around the largest error under the policy, if there is one, or else of all."""
        errors = np.nan_to_num(
            np.fmax.reduce(np.abs(targets - positions) / self._lever, axis=1), nan=-1.0
        )
        if walks := bool((errors[steered] >= 0).any()):
            errors[~steered] = -1.0
        if (walks, errors.max()) > self._worst:
            self._worst, middle = (walks, errors.max()), times[errors.argmax()]
            start = max(min(middle - CLOSE_UP / 2, times[-1] - CLOSE_UP), times[0])
            rows = (times >= start) & (times <= start + CLOSE_UP)
            self.close_up = times[rows], targets[rows], positions[rows]

    def _try_lags(
        self, times: Array, targets: Array, positions: Array, period: float, max_gap: float
    ) -> None:
        count = round(LONGEST_LAG / period) + 1 if period else 0
        if not 0 < count < len(times):
            return
        driven = np.isfinite(targets).any(axis=0)  # A wheel never is, nor a joint left unlogged.
        broken = ~np.isfinite(targets + positions)[:, driven].all(axis=1)
        broken |= np.diff(times, prepend=times[0]) > max_gap
        breaks = broken.cumsum()
        rows = count + np.flatnonzero(breaks[count:] == breaks[:-count])[:: max(1, count // 6)]
        for travel, values in zip(self._travel, (targets, positions), strict=True):
            travel.add(np.abs(values[rows] - values[rows - count // 2]))
        if len(rows) > 1 and driven.any():
            targets, positions = targets[:, driven], positions[rows][:, driven]
            misfits = [(targets[rows - lag] - positions).var(0).sum() for lag in range(count)]
            self._lags = len(rows) * np.array(misfits) + (self._lags if len(self._lags) else 0)
