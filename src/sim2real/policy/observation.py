"""The one observation builder and action decoder, for a batch in training or one real robot."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt
import pydantic

from sim2real.errors import Refusal, suggest
from sim2real.policy import flight_terms  # noqa: F401 (It registers its terms.)
from sim2real.policy.contract import Contract, History, Term
from sim2real.policy.motion import Follower, Reference
from sim2real.policy.terms import Inputs, find_term
from sim2real.policy.visits import PLACES, Visits
from sim2real.robot.flight.track import ahead_of
from sim2real.robot.state import Array, RobotState, level


class Frames:
    """One input of the network: its terms, and the frames of them that it remembers."""

    def __init__(self, contract: Contract, terms: Sequence[Term], history: History, robots: int):
        self.terms, self.history = terms, history
        self._functions = [_bind(term) for term in terms]
        self.term_sizes = _measure(contract, terms, self._functions)
        sized = list(zip(terms, self.term_sizes, strict=True))
        self._scale = np.concatenate([np.broadcast_to(t.scale, size) for t, size in sized])
        self._clip = np.concatenate([np.broadcast_to(t.clip or np.inf, size) for t, size in sized])
        self.layout = _layout(history, sized)
        """(size,): where each input comes from, in whole frames with the newest first."""
        self.kept = np.zeros((robots, history.length, sum(self.term_sizes)), np.float32)

    def add(self, inputs: Inputs, steps: np.ndarray) -> npt.NDArray[np.float32]:
        """The (robots, size) input, after so many steps since each robot's reset."""
        frame = np.concatenate([function(inputs) for function in self._functions], axis=1)
        frame = np.minimum(np.maximum(frame * self._scale, -self._clip), self._clip)
        self.kept[:, 1:] = self.kept[:, :-1]
        self.kept[:, 0] = frame
        if self.history.fill == "repeat":
            first = steps == 1
            self.kept[first] = frame[first, None]
        return self.kept.reshape(len(frame), -1).take(self.layout, axis=1)

    def __str__(self) -> str:
        parts = " + ".join(
            f"{term.term} {size}" + (f" in {term.frames} frames" if term.frames else "")
            for term, size in zip(self.terms, self.term_sizes, strict=True)
        )
        frames = f", × {self.history.length} frames" if self.history.length > 1 else ""
        return f"{parts} = {sum(self.term_sizes)}{frames}"


class Observer:
    """Keeps what a contract remembers between steps: history, last action and target, clock.

    Each step is one call to `observe` and then one to `targets`.
    """

    def __init__(self, contract: Contract, robots: int = 1):
        self.contract = contract
        self.main = Frames(contract, contract.observation, contract.history, robots)
        self.further = {
            name: Frames(contract, own.observation or contract.observation, own.history, robots)
            for name, own in contract.inputs.items()
        }
        self.term_sizes, self.layout = self.main.term_sizes, self.main.layout
        self.frame_size = sum(self.term_sizes)
        self.further_sizes = {name: len(frames.layout) for name, frames in self.further.items()}
        self.size = len(self.layout) + sum(self.further_sizes.values())
        self._driven, self._origin = contract.driven, contract.origin
        held = np.setdiff1d(range(len(contract.joints)), self._driven)
        self._held = held if len(held) else None
        self.last_action = np.zeros((robots, len(self._driven)))
        self.last_target = np.tile(contract.default_pose, (robots, 1))
        """(robots, joints) rad. With relative actions it starts as the first measured pose."""
        self.steps = np.zeros(robots, dtype=np.int64)
        self.task = np.zeros(robots, dtype=np.int64)
        """(robots,): each one's index in `goal.tasks`. Write to it; a reset leaves it alone."""
        self._measured = contract.default_pose
        self._one_hot = _one_hot(contract)
        motion = contract.motion
        self._follower = Follower(motion, contract.joints, robots) if motion else None
        self.visits = Visits(robots, contract.period) if contract.navigates else None

    def reset(self, robots: Any = slice(None)) -> None:
        """Forget the past of all robots, or of those indexed."""
        for frames in (self.main, *self.further.values()):
            frames.kept[robots] = 0
        self.last_action[robots] = 0
        self.last_target[robots] = self.contract.default_pose
        self.steps[robots] = 0
        if self._follower:
            self._follower.heading[robots] = np.nan
        if self.visits:
            self.visits.reset(robots)

    def observe(self, state: RobotState, goal: Array) -> npt.NDArray[np.float32]:
        """(robots, size): the network's inputs, side by side. Each array has a row a robot."""
        self.steps += 1
        self._measured = state.joint_positions
        if self.contract.action.relative:
            np.copyto(self.last_target, state.joint_positions, where=self.steps[:, None] == 1)
        inputs = Inputs(
            state.joint_positions,
            state.joint_velocities,
            state.orientation,
            state.angular_velocity,
            state.linear_velocity,
            goal,
            self.last_action,
            self.steps * np.float64(self.contract.period),
            self.contract.default_pose,
            self._one_hot[self.task],
            self.last_target,
            self.contract.joints,
            self._scan(state),
            self._reference(state, goal),
            state.depth_rays,
            self.visits.around(state.joint_positions, self.steps) if self.visits else None,
            state.position,
            state.track,
            state.wrench,
        )
        main = self.main.add(inputs, self.steps)
        further = [frames.add(inputs, self.steps) for frames in self.further.values()]
        return np.concatenate([main, *further], axis=1) if further else main

    def _reference(self, state: RobotState, goal: Array) -> Reference | None:
        if not self._follower:
            return None
        return self._follower.reference(goal, state.orientation, state.joint_positions)

    def _scan(self, state: RobotState) -> Array | None:
        if not (grid := self.contract.height_scan):
            return None
        if state.height_scan is None:
            raise Refusal("This policy reads a height scan. Give RobotState a height_scan.")
        return grid.filled(state.height_scan)

    def by_joint(self, action: Array) -> Array:
        """(..., actions) as (..., joints), with zeros for the joints that only hold."""
        if self.contract.action.joints is None:
            return action
        spread = np.zeros((*action.shape[:-1], len(self._origin)))
        spread[..., self._driven] = action
        return spread

    def unclipped(self, action: Array) -> Array:
        """The (robots, joints) targets of these actions, before any filter or clip."""
        rule = self.contract.action
        return (self.last_target if rule.relative else self._origin) + rule.scale * action

    def targets(self, action: npt.NDArray[Any]) -> Array:
        """The (robots, joints) positions or velocities that the network's output stands for."""
        rule = self.contract.action
        action = np.array(action, dtype=np.float64)
        if rule.clip is not None:
            action = np.minimum(np.maximum(action, -rule.clip), rule.clip)
        applied = rule.filter * action + (1 - rule.filter) * self.last_action
        self.last_action = action
        targets = self.unclipped(self.by_joint(applied))
        if rule.target_range is not None:
            targets = np.clip(targets, *rule.target_range.T)
        if rule.reach is not None:
            targets = np.clip(targets, self._measured - rule.reach, self._measured + rule.reach)
        if self._held is not None:
            targets[:, self._held] = self._origin[self._held]
        self.last_target = targets.copy()
        return targets

    def describe(self) -> str:
        """Each input's size as a sum of its terms."""
        further = (f"'{name}': {frames}" for name, frames in self.further.items())
        return "; ".join([str(self.main), *further])

    def wrong_size(self, source: str, size: int) -> Refusal:
        """The refusal of a network whose main input has `size` values."""
        fix = "Correct the observation or the history."
        if size % self.frame_size == 0:
            fix = f"Is history.length {size // self.frame_size}?"
        return Refusal(
            f"{source} takes {size} inputs, but its contract builds {len(self.layout)}: "
            f"{self.main}. {fix}"
        )


def _bind(term: Term) -> Callable[[Inputs], Array]:
    function = find_term(term.term)
    known = dict(list(inspect.signature(function, eval_str=True).parameters.items())[1:])
    options = dict(term.model_extra or {})
    where = f"The observation term '{term.term}'"
    for key, value in options.items():
        if key not in known:
            raise Refusal(
                f"{where} has no key '{key}'. {suggest(key, [*Term.model_fields, *known])}"
            )
        if known[key].annotation is not inspect.Parameter.empty:
            try:
                adapter = pydantic.TypeAdapter(
                    known[key].annotation, config={"allow_inf_nan": False}
                )
                options[key] = adapter.validate_python(value)
            except pydantic.ValidationError as error:
                raise Refusal(f"{where}, key '{key}': {error.errors()[0]['msg']}.") from None
    for key, parameter in known.items():
        if parameter.default is inspect.Parameter.empty and key not in options:
            raise Refusal(f"{where} lacks the key '{key}'. Add it.")
    return functools.partial(function, **options)


def _one_hot(contract: Contract) -> Array:
    """A row for each task, or one empty row."""
    tasks = len(contract.goal.tasks)
    return np.eye(max(tasks, 1), tasks)


def _measure(
    contract: Contract, terms: Sequence[Term], functions: list[Callable[[Inputs], Array]]
) -> list[int]:
    pose, still = contract.default_pose, np.zeros((1, 3))
    sensed = pose[None], np.zeros((1, len(pose))), level()[None], still, still
    past = np.zeros((1, len(contract.driven))), np.ones(1), pose, _one_hot(contract)[:1], pose[None]
    scan = np.zeros((1, contract.height_scan.size)) if contract.height_scan else None
    reference = Reference(*sensed[:2], np.eye(3)[None]) if contract.motion else None
    rays = contract.depth_rays
    seen, visits = (np.ones((1, rays.count)), np.zeros((1, PLACES))) if rays else (None, None)
    probe = Inputs(*sensed, still, *past, contract.joints, scan, reference, seen, visits)
    if contract.flies:
        gates, poles, fence = np.ones((1, 1, 4)), np.ones((1, 0, 2)), np.eye(2, 3)
        track = ahead_of(gates, poles, np.zeros(1, int), still, fence)
        races = contract.goal.kind == "race"
        probe = replace(probe, position=still, track=track if races else None)
    if contract.part:
        probe = replace(probe, wrench=np.zeros((1, 6)))
    sizes = []
    for term, function in zip(terms, functions, strict=True):
        shape = np.shape(function(probe))
        if len(shape) != 2 or shape[0] != 1:
            raise Refusal(f"The term '{term.term}' returns shape {shape}. Return (robots, size).")
        for key, values in (("scale", term.scale), ("clip", term.clip)):
            if isinstance(values, list) and len(values) != shape[1]:
                raise Refusal(
                    f"The term '{term.term}' has {shape[1]} values and {len(values)} {key}s. "
                    f"Give one {key} for each value, or a single number."
                )
        sizes.append(shape[1])
    return sizes


def _layout(history: History, sized: list[tuple[Term, int]]) -> npt.NDArray[np.intp]:
    sizes = [size for _, size in sized]
    kept = np.repeat([term.frames or history.length for term, _ in sized], sizes)
    index = np.arange(history.length * len(kept)).reshape(history.length, -1)
    if history.order == "oldest_first":
        index = index[::-1]
    parts = [index] if history.layout == "frames" else np.split(index, np.cumsum(sizes)[:-1], 1)
    layout = np.concatenate([part.ravel() for part in parts])
    ages, places = np.divmod(layout, len(kept))
    return layout[ages < kept[places]]
