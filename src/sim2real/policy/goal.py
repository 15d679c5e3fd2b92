"""Turning what the user asks for into a goal that the policy was trained for."""

from collections.abc import Callable, Hashable

import numpy as np
import numpy.typing as npt

from sim2real.errors import Refusal
from sim2real.policy.contract import Goal
from sim2real.policy.goal_arbitration import Consensus
from sim2real.policy.motion import Motion, Playback
from sim2real.robot.state import Array

DEAD_ZONE = 0.1
LONGEST_TIMEOUT = 5.0  # s


class GoalShaper:
    """Goals are (3,): vx, vy, yaw rate; capped, ramped, and zero after silence. `now` is in s."""

    def __init__(
        self,
        cap: Array,
        acceleration: npt.ArrayLike,
        timeout: float = 0.5,
        trained: Goal | None = None,
    ):
        if not 0 < timeout <= LONGEST_TIMEOUT:
            raise Refusal(
                f"goal_timeout is {timeout:g} s. Choose a time above 0 and up to "
                f"{LONGEST_TIMEOUT:g} s, so that the robot stops when cmd_vel goes silent."
            )
        self._acceleration, self._timeout = np.asarray(acceleration), timeout
        self.use(trained or Goal(), cap)
        self.capped = 0
        """How many requests were larger than the cap, or not finite."""
        self.overridden = 0
        """In how many steps the sticks, or a dispute, set cmd_vel aside."""
        self.restrain: Callable[[Array], Array] = lambda goal: goal
        """Replace this to lessen what is asked for, before it is ramped."""
        self.reset()

    def use(self, trained: Goal, cap: Array, motion: Motion | None = None) -> None:
        """Serve a policy that was trained for these goals, with what has been asked for so far.

        One that follows a `motion` gets that played instead.
        """
        self._bound, self._cap, self._motion = trained.bound, cap, motion
        self._playback = motion and Playback(motion.seconds)

    def reset(self) -> None:
        self.goal: Array = np.zeros(3)
        self._playback = self._motion and Playback(self._motion.seconds)
        self._requests, self._sticks = Consensus(self._timeout), Consensus(self._timeout)

    def request(self, goal: npt.ArrayLike, now: float, sender: Hashable = None) -> None:
        """Take a velocity command. One that is not finite asks for standing still."""
        wanted = np.asarray(goal, dtype=np.float64)
        finite = wanted if np.isfinite(wanted).all() else np.zeros(3)
        request = self._allowed(finite)
        self.capped += bool((request != wanted).any())
        self._requests.hear(sender, request, now)

    def steer(
        self, sticks: npt.ArrayLike, now: float, sender: Hashable = None, held: bool = False
    ) -> None:
        """Take stick positions from −1 to 1. Moved or `held` ones win, until the timeout."""
        position = np.clip(np.nan_to_num(sticks, nan=0.0, posinf=0.0, neginf=0.0), -1, 1)
        travel = np.maximum(np.abs(position) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
        if held or travel.any():
            self._sticks.hear(sender, self._bound(np.sign(position) * travel * self._cap), now)
        else:
            self._sticks.withdraw(sender)

    def dispute(self, now: float) -> str:
        """Which senders disagree, if some do."""
        if self._sticks.disagree(now):
            return "Two gamepads or remotes disagree, so the goal is zero. Let go of one."
        if self._requests.disagree(now):
            return "Two publishers of cmd_vel disagree, so neither is obeyed. Stop one of them."
        return ""

    def step(self, now: float, seconds: float, halt: bool = False) -> Array:
        """Ramp for `seconds` towards what is asked for, or with `halt` towards zero."""
        if self._playback:
            self.goal = self._playback.step(seconds, halt)
            return self.goal
        wanted = self._sticks.goal(now)
        self.overridden += wanted is not None or bool(self.dispute(now))
        if wanted is None:
            wanted = self._requests.goal(now)
        if wanted is None or halt:
            wanted = np.zeros(3)
        reach = self._acceleration * seconds
        wanted = self.restrain(self._allowed(wanted))  # It may have been asked of another policy.
        self.goal = np.minimum(np.maximum(wanted, self.goal - reach), self.goal + reach)
        return self.goal

    def _allowed(self, goal: Array) -> Array:
        return self._bound(np.minimum(np.maximum(goal, -self._cap), self._cap))


class PositionGoal:
    """A (3,) position in the base frame, kept in the contract's region and held until replaced.

    It answers the calls that a `GoalShaper` answers.
    """

    in_room = False
    """Whether its positions are in `odom` instead."""

    def __init__(self, keys: Goal):
        self._asked: Array | None = None
        self._kind = keys.kind
        self.use(keys)
        self.capped = 0
        """How many requests were moved into the region, or refused."""
        self.problem = ""
        """Why the last request was not taken as it came, if it was not."""

    def use(self, trained: Goal, cap: Array | None = None, motion: Motion | None = None) -> None:
        """The last position goes on to a policy of its kind, and else the default holds."""
        self._region, self.problem = trained.region, ""
        if trained.kind != self._kind:
            self._kind, self._asked = trained.kind, None
        self.goal: Array = np.array(trained.default or (0.0, 0.0, 0.0))
        if self._region and self._asked is not None:
            self.goal = self._region.bound(self._asked)

    def reset(self) -> None:
        """The goal stays, so that it can be given before arming. It moves nothing by itself."""

    def request(self, goal: npt.ArrayLike, now: float = 0.0) -> None:
        """Take a position. One that is not finite is refused, and the last one stays."""
        wanted, self.problem = np.array(goal, dtype=np.float64), ""
        if self._region is None:
            self.problem = "This policy takes no goal: it finds its target by itself."
        elif wanted.shape != (3,) or not np.isfinite(wanted).all():
            self.problem = f"The goal is not three finite numbers, so it stays {self._place()}."
        else:
            self._asked = self.goal = self._region.bound(wanted)
            # A height alone is no mistake where the region is flat: the table decides it.
            axes = 2 if self._region.height[0] == self._region.height[1] else 3
            if np.abs(self.goal - wanted)[:axes].max() > 1e-6:
                self.problem = f"The goal is outside goal.region, so it is now {self._place()}."
        self.capped += bool(self.problem)

    def steer(
        self, sticks: npt.ArrayLike, now: float, sender: Hashable = None, held: bool = False
    ) -> None:
        """Sticks move no position."""

    def step(self, now: float, seconds: float, halt: bool = False) -> Array:
        return self.goal

    def _place(self) -> str:
        return "at ({:.3f}, {:.3f}, {:.3f}) m".format(*self.goal)


Goals = GoalShaper | PositionGoal
