"""Learning from recorded steps alone, with no simulator."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from sim2real.adapt.finetune.actors import Child, Residual, Retrained
from sim2real.adapt.finetune.parent import Parent
from sim2real.errors import Refusal
from sim2real.robot.state import Array
from sim2real.tasks.velocity.command import course_norm
from sim2real.tasks.velocity.finetuning.transitions import Transitions

BATCH = 512
IMITATION_RATE, CORRECTION_RATE = 5e-3, 2e-3
BLUR = 0.7  # of the last action, as a share of each joint's spread
JITTER = {"joint_positions": 0.01, "joint_velocities": 0.3, "angular_velocity": 0.08}
LOCKED = 0.4  # share of the actions' variance at the clock's frequency
SHIFTS = 25
SETTLING, HORIZON = 0.8, 0.4  # s: to reach a new goal, and in which noise shows its effect
STRIDE = 2.0  # along the gradient that exploration shows, in units of the noise's variance
IDLE = 0.05


class Lessons:
    """Examples of what to answer, drawn afresh for each pass over them."""

    child: Child
    rate: float

    def __init__(self, steps: Transitions, parent: Parent, seed: int):
        self.steps, self.rows = steps, steps.rows
        self._random = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self._clock = _clock(steps, parent)
        self.answers = steps.actions(self.rows)

    def observations(self, blur: float = 0.0) -> Tensor:
        """With `blur`, the senses are noisier and the last action is too vague to be copied."""
        steps, random = self.steps, self._random
        if blur:
            states = {
                name: random.normal(getattr(steps.states, name), size)
                for name, size in JITTER.items()
            }
            applied = random.normal(steps.applied, blur * steps.applied.std(axis=0))
            steps = replace(steps, states=replace(steps.states, **states), applied=applied)
        # A clock that says nothing about the gait is shown at random, so that it gets ignored.
        clock = np.where(np.isnan(self._clock), random.uniform(1e3, 1e4, len(steps)), self._clock)
        return torch.from_numpy(steps.observe(self.rows, clock[self.rows]))

    def examples(self) -> Tensor:
        """The plain observations. When they are asked for does not change what is learned."""
        state = self._random.bit_generator.state
        examples = self.observations()
        self._random.bit_generator.state = state
        return examples

    def draw(self) -> Tensor:
        return self.observations(BLUR)

    def loss(self, x: Tensor, answers: Tensor) -> Tensor:
        return torch.nn.functional.huber_loss(self.child({"actor": x}), answers)

    def study(self, progress: Callable[[], float]) -> Iterator[int]:
        """One pass over the examples, as far as the budget goes. Yields each batch's size."""
        x, answers = self.draw(), torch.from_numpy(self.answers).float()
        for rows in torch.randperm(len(x)).split(BATCH):
            if (done := progress()) >= 1:
                return
            share = min(1, 0.02 + 20 * done) * (1 + math.cos(math.pi * done)) / 2
            for group in self._optimizer.param_groups:
                group["lr"] = share * self.rate
            loss = self.loss(x[rows], answers[rows])
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()
            yield len(rows)

    @cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        return self.child.optimizer(self.answers.shape[1], self.rate)


class Imitation(Lessons):
    """Behaviour cloning: every weight learns to ask for the torque that the controller did."""

    rate = IMITATION_RATE

    def __init__(self, steps: Transitions, parent: Parent, seed: int):
        super().__init__(steps, parent, seed)
        self.child = Retrained(parent)


class Correction(Lessons):
    """A residual, off-policy.

    An action that reached another velocity than its goal is a right one for that velocity
    (hindsight, as in Ghosh et al., 2021). It is then moved towards the exploration noise that
    was followed by better tracking than usual.
    """

    rate = CORRECTION_RATE

    def __init__(self, steps: Transitions, parent: Parent, seed: int, bound: Array):
        if not steps.told.all():
            raise Refusal(
                "--bags-only needs the goals that the robot was given, and a bag holds none. "
                "Name their topic with --topic cmd_vel=TOPIC, or leave --bags-only out."
            )
        super().__init__(steps, parent, seed)
        self.answers = self.answers + STRIDE * self._gradient()
        self.steps = replace(steps, goals=reached_goals(steps))
        self.child = Residual(parent, self.observations(), bound)

    def draw(self) -> Tensor:
        return self.observations()

    def _gradient(self) -> Array:
        """The mean of advantage × noise, as a linear function of the goal and the action."""
        steps, rows = self.steps, self.rows
        ahead = round(HORIZON / steps.contract.period)
        errors = steps.velocities - steps.goals
        for stretch in steps.stretches:
            errors[stretch] = uniform_filter1d(errors[stretch], ahead, 0, origin=-(ahead // 2))
        returns = -course_norm(errors[rows])
        seen = np.hstack([self.observations().numpy(), np.abs(steps.goals[rows])])
        advantages = returns - _ridge(seen, returns[:, None])[:, 0]
        advantages = np.clip(advantages / max(advantages.std(), 1e-9), -3, 3)
        features = np.hstack([steps.goals[rows], self.answers])
        return _ridge(features, advantages[:, None] * steps.noise[rows])


def reached_goals(steps: Transitions) -> Array:
    """(n, 3): for each step's goal, the velocity that such a goal usually led to."""
    goals, settling = steps.goals, round(SETTLING / steps.contract.period)
    moving = np.linalg.norm(goals, axis=1) > IDLE
    changed = np.linalg.norm(goals - np.roll(goals, settling, axis=0), axis=1) > 2 * IDLE
    steady = moving & ~changed & (steps.ages >= settling)
    # Forwards and backwards may each fall short by a share of their own.
    features = np.column_stack([np.maximum(goals, 0), np.minimum(goals, 0), moving])
    known, errors = features[steady], (steps.velocities - goals)[steady]
    prior = settling * IDLE * np.eye(known.shape[1])
    return goals + moving[:, None] * features @ np.linalg.solve(
        known.T @ known + prior, known.T @ errors
    )


def _ridge(features: Array, values: Array) -> Array:
    """The (n, outputs) values as a linear fit gives them."""
    x = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-3)
    weights = np.linalg.solve(x.T @ x + 0.05 * len(x) * np.eye(x.shape[1]), x.T @ values)
    return values.mean(axis=0) + x @ weights


def _clock(steps: Transitions, parent: Parent) -> Array:
    """(n,) the gait's clock in steps, where the recorded gait keeps its time, and else NaN.

    A bag does not say what phase the clock had. It gets the one at which the parent agrees best.
    """
    clock, contract = np.full(len(steps), np.nan), steps.contract
    options = (term.model_extra or {} for term in contract.observation)
    if not (frequency := next((o["frequency"] for o in options if "frequency" in o), 0)):
        return clock
    cycle, reference = 1 / (float(frequency) * contract.period), None
    moving = (np.linalg.norm(steps.goals, axis=1) > IDLE) & (steps.ages >= contract.history.length)
    for stretch in sorted(steps.stretches, key=lambda rows: -moving[rows].sum()):
        if len(rows := stretch[moving[stretch]]) < 2 * cycle:
            continue
        swings = steps.applied[rows] - steps.applied[rows].mean(axis=0)
        waves = np.exp(-2j * np.pi * steps.ages[rows] / cycle) @ swings / len(rows)
        if 2 * np.vdot(waves, waves).real < LOCKED * swings.var(axis=0).sum():
            continue
        if reference is None:
            shift = _best_shift(steps, parent, rows, cycle)
            reference = waves * np.exp(-2j * np.pi * shift / cycle)
        shift = float(np.angle(np.vdot(reference, waves))) / (2 * np.pi) * cycle
        clock[stretch] = steps.ages[stretch] + shift + 100 * cycle  # 1 would mean a reset
    return clock


def _best_shift(steps: Transitions, parent: Parent, rows: np.ndarray, cycle: float) -> float:
    rows = rows[:: -(-len(rows) // 300)]

    def error(shift: float) -> float:
        x = steps.observe(rows, steps.ages[rows] + shift + 100 * cycle)
        return float(np.square(parent(torch.from_numpy(x)).numpy() - steps.actions(rows)).mean())

    return float(min(np.arange(SHIFTS) * cycle / SHIFTS, key=error))
