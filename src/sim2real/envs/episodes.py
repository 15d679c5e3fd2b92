"""A batch of robots at any task: episodes, events, observations and rewards, by named terms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import numpy.typing as npt

from sim2real.envs.catalogue import Function
from sim2real.envs.config import Config
from sim2real.envs.curriculum import Curriculum, Staircase
from sim2real.errors import Refusal
from sim2real.robot.state import Array, RobotState


@dataclass(frozen=True, slots=True)
class Transition:
    reward: Array  # (robots,)
    failed: np.ndarray  # (robots,) whether the episode ended in failure, such as a fall
    timed_out: np.ndarray  # (robots,) whether it ended otherwise
    terms: Array  # (terms,) each reward term's mean


class Command(ABC):
    """What each robot is asked to do, and how it is getting on. A step calls these in order."""

    goal: Array
    """(robots, 3), as the policy is told it."""

    def staircases(self) -> dict[str, Staircase]:
        """Its own difficulties that follow success."""
        return {}

    def restrain(self, targets: Array) -> Array:
        """What the safety monitor would let through to the motors."""
        return targets

    @abstractmethod
    def measure(self) -> None:
        """Work out from the new truth what its terminations and rewards read."""

    @abstractmethod
    def advance(self) -> None:
        """Move the goals on, once the step is rewarded."""

    @abstractmethod
    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        """Whether the episodes that these robots have just ended went well enough."""

    def carry_on(self, robots: np.ndarray) -> np.ndarray:
        """Which of them begin the next one as they are, without a reset."""
        return np.zeros(len(robots), bool)

    @abstractmethod
    def reset(self, robots: np.ndarray) -> None:
        """These robots have been placed anew."""

    @abstractmethod
    def observe(self) -> None:
        """Prepare what the policy's observation and the privileged terms read."""

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """For the log, since the last call."""


C = TypeVar("C", bound=Command)


class Episodes(ABC, Generic[C]):
    """Plain numpy, so that any learner can drive it. A robot whose episode ends starts anew.

    A subclass says what the robots are. Its public attributes are what a term may read.
    """

    sensed: RobotState
    """The state, with sensor errors, that the observation was built from."""
    targets: Array
    """(robots, joints) rad, as the policy gave them."""
    action_change: Array
    """(robots, joints) since the step before."""
    failed: np.ndarray
    """(robots,) whether the step has ended the episode in failure."""
    actor_input: npt.NDArray[np.float32]
    """(robots, size): the contract's observation."""
    critic_input: npt.NDArray[np.float32]
    """(robots, size): its newest frame, then the privileged terms."""

    def __init__(
        self,
        config: Config,
        random: np.random.Generator,
        robots: int,
        difficulty: float = 1.0,
        shares: dict[str, float] | None = None,
        staggered: bool = True,
        severity: float = 1.0,
        warp: str | None = None,
    ):
        """`shares` are a curriculum's, to go on from. `warp` is a device for the physics."""
        self.config, self.profile, self.random, self.robots = config, config.profile, random, robots
        self.period, self.steps = config.contract.period, 0
        self.difficulty = difficulty
        """The share of the full ranges, pushes and penalties that applies from now on."""
        self.severity = severity
        """The same for faults and rare robots."""
        staircases = self._build(warp)
        self.observer = config.observer(robots, random)
        self.newest = np.argsort(self.observer.layout)[: self.observer.frame_size]
        """Where the newest frame lies in `actor_input`."""
        self.seconds_left = np.zeros(robots)
        self._memories: dict[str, Array] = {}
        self.command: C = config.command(self)
        aim = config.keys.curriculum.success
        self.curriculum = Curriculum(aim, staircases | self.command.staircases())
        self.curriculum.restore(shares or {})
        self._equip()
        self._timers = [
            (np.zeros(robots), term.every, event)
            for term, event in config.events.values()
            if term.every
        ]
        self._reset(np.arange(robots))
        if staggered:  # Episodes that all ended together would show each rollout one moment.
            self.seconds_left *= random.random(robots)
        self._observe()

    @abstractmethod
    def _build(self, warp: str | None) -> dict[str, Staircase]:
        """Make the robots. Returns their own difficulties that follow success."""

    @abstractmethod
    def _equip(self) -> None:
        """Give them their sensors, once there is a command."""

    @abstractmethod
    def _move(self, targets: Array) -> None:
        """For one period."""

    @abstractmethod
    def _restart(self, robots: np.ndarray) -> None:
        """These have been placed anew."""

    @abstractmethod
    def _sense(self) -> RobotState: ...

    @abstractmethod
    def provenance(self) -> dict[str, Any]:
        """What a policy says of the robots that it was trained on."""

    def prepare(self, progress: float) -> None:
        """Before each rollout, `progress` (0 to 1) of the way through a run."""

    def step(self, action: npt.NDArray[Any]) -> Transition:
        config, command, observer = self.config, self.command, self.observer
        for timer, every, event in self._timers:
            timer -= self.period
            if len(due := np.flatnonzero(timer < 0)):
                event(self, due)
                timer[due] = self.random.uniform(*every, len(due))
        previous = observer.last_action
        self.targets = observer.targets(action)
        self.action_change = observer.last_action - previous
        self._move(command.restrain(self.targets))
        self.seconds_left -= self.period
        self.steps += 1

        command.measure()
        failed, timed_out = ends = np.zeros((2, self.robots), bool)
        for name, (term, function) in config.terminations.items():
            ends[int(term.time_out)] |= self._answer(name, function, 1)
        self.failed, timed_out = failed, timed_out & ~failed
        weights = np.where(config.weights < 0, self.difficulty, 1.0) * config.weights
        terms = weights[:, None] * [self._answer(*term, 1) for term in config.rewards.items()]
        total = terms.sum(axis=0)
        reward = self.period * np.where(failed, total, np.maximum(total, config.least_reward))

        command.advance()
        if len(ended := np.flatnonzero(failed | timed_out)):
            self.curriculum.judge(ended, command.succeeded(ended) & ~failed[ended])
            self.seconds_left[ended] = config.keys.episode.seconds
            if len(anew := ended[~command.carry_on(ended)]):
                self._reset(anew)
        self._observe()
        return Transition(reward, failed, timed_out, terms.mean(axis=1))

    def memory(self, name: str, *shape: int) -> Array:
        """(robots, *shape) values that a term keeps between steps. An episode starts with zeros."""
        if name not in self._memories:
            self._memories[name] = np.zeros((self.robots, *shape))
        return self._memories[name]

    def _answer(self, name: str, term: Function, axes: int) -> Any:
        values = term(self)
        if np.ndim(values) != axes or len(values) != self.robots:
            wanted = "(robots,)" if axes == 1 else "(robots, size)"
            raise Refusal(f"The term '{name}' returns shape {np.shape(values)}. Return {wanted}.")
        return values

    def _reset(self, robots: np.ndarray) -> None:
        for memory in self._memories.values():
            memory[robots] = 0
        for term, event in self.config.events.values():
            if not term.every:
                event(self, robots)
        self.observer.reset(robots)
        self.command.reset(robots)
        self._restart(robots)
        for timer, every, _ in self._timers:
            timer[robots] = self.random.uniform(0, every[1], len(robots))
        self.seconds_left[robots] = self.config.keys.episode.seconds

    def _observe(self) -> None:
        self.sensed = self._sense()
        self.command.observe()
        self.actor_input = self.observer.observe(self.sensed, self.command.goal)
        parts = [self._answer(*term, 2) for term in self.config.privileged.items()]
        frame = self.actor_input.take(self.newest, axis=1)
        self.critic_input = np.concatenate([frame, *parts], axis=1, dtype=np.float32)
