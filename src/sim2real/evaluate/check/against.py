"""Our observations and actions beside those that the policy's training simulator logged."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.check.training_log import MOST_STEPS, TrainingLog, read_training_log
from sim2real.policy.contract import Contract, History
from sim2real.policy.network import Network
from sim2real.policy.observation import Frames, Observer
from sim2real.policy.runner import Policy
from sim2real.policy.terms import CLOCKS, JOINT_TERMS
from sim2real.robot.state import Array, RobotState

TOLERANCE = 2e-3  # A GPU's TF32 products, and metadata of three decimals, are off by less.
TOPIC = "against"


def compare_with_log(policy: Policy, path: Path) -> list[Finding]:
    """A finding for each term, the actions and the targets, up to the first that differs."""
    if not path.exists():
        raise Refusal(f"The log or dataset {path} does not exist. Check the path.")
    if policy.contract.all_cameras or policy.contract.chunk:
        raise Refusal(
            "A training log holds no images and no chunks. For this policy, give --against a "
            "LeRobot dataset, or use sim2real replay."
        )
    findings = []
    for finding in _findings(policy, read_training_log(path, policy.contract)):
        findings.append(finding)
        if finding.status == "fail":
            break
    return findings


def _findings(policy: Policy, log: TrainingLog) -> Iterator[Finding]:
    contract, observer = policy.contract, Observer(policy.contract)
    if (log.obs.shape[1], log.actions.shape[1]) != (observer.size, len(contract.driven)):
        text = (
            f"the log has {log.obs.shape[1]} inputs and {log.actions.shape[1]} actions, and the "
            f"policy {observer.size} and {len(contract.driven)}. Log the policy's own group"
        )
        yield Finding(TOPIC, "fail", text)
    if not log.names_joints and np.isfinite(log.joint_pos).any():
        yield Finding(TOPIC, "warn", "without joint_names, the log cannot show a wrong joint order")
    observer.steps += _clock_start(contract, log)
    rows, targets = [], []
    for step, action in enumerate(log.actions):
        rows.append(observer.observe(_state(log, [step], contract), log.command[[step]])[0])
        targets.append(observer.targets(action[None])[0])
    inputs, start = [observer.main, *observer.further.values()], 0
    settled = max(frames.history.length for frames in inputs) + 1  # A log may begin in mid-episode.
    for frames in inputs:
        part = np.s_[settled:, start : (start := start + len(frames.layout))]
        yield from _history(frames, log.obs[part], contract)
        yield from _terms(frames, np.array(rows, float)[part], log.obs[part], contract)

    network = Network(policy.model, policy.source, observer.further_sizes, contract.state)
    ours = np.concatenate([network(row[None]) for row in log.obs.astype(np.float32)]).astype(float)
    clip = contract.action.clip or np.inf
    why = (
        "The network is not the one that was logged: a normalizer was left out of the export, or "
        "it is of another checkpoint"
    )
    why += ", or the log does not begin at a reset" if network.recurrent else ""
    names = contract.action.joints or contract.joints
    yield _compare("the actions", ours.clip(-clip, clip), log.actions.clip(-clip, clip), names, why)
    if np.isfinite(log.joint_targets).any():
        own = np.s_[1:, ~contract.by_velocity]
        names, why = (
            np.compress(own[1], contract.joints).tolist(),
            "Compare action and default_pose",
        )
        yield _compare("the targets", np.array(targets)[own], log.joint_targets[own], names, why)


def _state(log: TrainingLog, rows: list[int], contract: Contract) -> RobotState:
    parts = log.joint_pos, log.joint_vel, log.base_quat, log.base_ang_vel, log.base_lin_vel
    state = RobotState(*(part[rows] for part in parts))  # type: ignore[arg-type]
    grid = contract.height_scan
    return replace(state, height_scan=np.full((len(rows), grid.size), np.nan)) if grid else state


def _newest(frames: Frames) -> list[np.ndarray]:
    """For each term, the places in the input of its newest values."""
    places = np.argsort(frames.layout)[: sum(frames.term_sizes)]
    return np.split(places, np.cumsum(frames.term_sizes)[:-1])


def _clock_start(contract: Contract, log: TrainingLog) -> int:
    """The steps before the log's first at which our clocks agree best with it. Any will do."""
    starts, whole = np.arange(-1, MOST_STEPS), Observer(contract).main
    trial = Observer(contract.one_frame(), len(starts))
    clocks = [term.term in CLOCKS for term in contract.observation]
    ours, theirs = (
        np.concatenate([[], *itertools.compress(_newest(frames), clocks)]).astype(int)
        for frames in (trial.main, whole)
    )
    errors = np.zeros(len(starts))
    for step in range(0, len(log.obs) * any(clocks), len(log.obs) // 20):
        trial.steps, rows = starts + step, [step] * len(starts)
        frames = trial.observe(_state(log, rows, contract), log.command[rows])
        errors += np.abs(frames[:, ours] - log.obs[step, theirs]).sum(axis=1)
    return int(starts[np.argmin(errors.round(3))]) if any(clocks) else 0


def _history(frames: Frames, theirs: Array, contract: Contract) -> Iterator[Finding]:
    """Whatever the terms are, each older frame must be the newer one of the step before."""

    def holds(own: Frames) -> bool:
        place = {int(value): i for i, value in enumerate(own.layout)}
        size = sum(own.term_sizes)
        older = [value for value in place if value >= size]
        late, early = ([place[value - back] for value in older] for back in (0, size))
        return bool(np.abs(theirs[1:, late] - theirs[:-1, early]).max(initial=0) < TOLERANCE)

    if holds(frames):
        return
    text = "the history differs: the log's older frames are not where the contract has them"
    for layout, order in itertools.product(("frames", "terms"), ("newest_first", "oldest_first")):
        other = History(length=frames.history.length, layout=layout, order=order)  # type: ignore[arg-type]
        if holds(Frames(contract, frames.terms, other, 1)):
            text += f". Set history.layout to {layout} and history.order to {order}"
            break
    yield Finding(TOPIC, "fail", text)


def _terms(frames: Frames, ours: Array, theirs: Array, contract: Contract) -> Iterator[Finding]:
    for term, places in zip(frames.terms, _newest(frames), strict=True):
        own, logged = ours[:, places], theirs[:, places]
        if np.isnan(own).any():
            lengths = np.linalg.norm(logged / np.where(term.scale, term.scale, np.inf), axis=1)
            if term.term == "projected_gravity" and abs(np.median(lengths) - 1) > 0.1:
                text = f"the log has a vector of length {np.median(lengths):.3g} there, not 1"
                fix = "Compare the terms' order and scales"
                yield Finding(TOPIC, "fail", f"{term.term} differs: {text}. {fix}")
            yield Finding(TOPIC, "warn", f"{term.term} is not compared: the log lacks its state")
            continue
        if term.term in CLOCKS:  # Without a command, the log alone tells when it is at rest.
            running = np.append(np.diff(logged, axis=0).any(axis=1), False)
            if np.isnan(ours).any() and (running & np.roll(running, 1)).any():
                own, logged = (each[running & np.roll(running, 1)] for each in (own, logged))
        names = getattr(term, "joints", None) or contract.joints if term.term in JOINT_TERMS else ()
        names = (contract.action.joints or contract.joints) if term.term == "last_action" else names
        finding = _compare(term.term, own, logged, names, "Compare its options with training's")
        if finding.status == "fail" and len(own) == len(theirs):
            windows = np.lib.stride_tricks.sliding_window_view(theirs, len(places), axis=1)
            for first in (i for i in range(windows.shape[1]) if _agree(own, windows[:, i])):
                text = f"{term.term} differs: the log has it from input {first} on, not {places[0]}"
                finding = Finding(TOPIC, "fail", f"{text}. Put the terms in training's order")
                break
        yield finding


def _compare(
    what: str, ours: Array, theirs: Array, names: Sequence[str], otherwise: str
) -> Finding:
    errors = np.nan_to_num(np.abs(ours - theirs), nan=np.inf)
    if _equal(ours, theirs):
        return Finding(TOPIC, "ok", f"{what}: equal to {errors.max():.1g} in {len(ours)} steps")
    if _agree(ours, theirs):
        return Finding(TOPIC, "ok", f"{what}: equal but for noise of σ {np.std(ours - theirs):.2g}")
    names = names or [f"value {i}" for i in range(ours.shape[1])]
    step, column = divmod(int(errors.argmax()), errors.shape[1])
    values = f"{ours[step, column]:.4g} here and {theirs[step, column]:.4g} in the log"
    why = next(_explanations(ours, theirs, names), otherwise)
    verb = "differ" if what.startswith("the ") else "differs"
    return Finding(TOPIC, "fail", f"{what} {verb}: at worst {names[column]} is {values}. {why}")


def _explanations(ours: Array, theirs: Array, names: Sequence[str]) -> Iterator[str]:
    def listed(values: Array, neutral: float) -> str:
        if np.ptp(values) < 0.03 * np.abs(values).max():
            return f"{values.mean():.3g}"
        odd = np.flatnonzero(np.abs(values - neutral) > 0.02).tolist()
        return ", ".join(f"{values[i]:.3g} for {names[i]}" for i in odd)

    if _agree(ours[1:], theirs[:-1]) or _agree(ours[:-1], theirs[1:]):
        yield "They are a step apart: log the state, obs and the actions that answer it in one row"
    order = np.square(theirs[:, :, None] - ours[:, None, :]).sum(axis=0).argmin(axis=1)
    if len(set(order)) == len(order) and _agree(ours[:, order], theirs):
        yield f"The log has them in the order {', '.join(names[i] for i in order)}"
    offsets = (theirs - ours).mean(axis=0)
    if _agree(ours + offsets, theirs):
        yield f"The log's are ours plus {listed(offsets, 0)}: compare default_pose"
    power = np.square(ours).sum(axis=0)
    factors = np.divide(
        (ours * theirs).sum(axis=0), power, out=np.ones(len(power)), where=power > 0
    )
    if _agree(ours * factors, theirs):
        yield f"The log's are ours times {listed(factors, 1)}: compare the scale"
    if np.abs(theirs).max() < np.abs(ours).max() and _agree(
        ours.clip(-(most := np.abs(theirs).max()), most), theirs
    ):
        yield f"The log's are clipped at {most:.3g}"


def _equal(ours: Array, theirs: Array) -> bool:
    return np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE * max(1, np.abs(theirs).max()))


def _agree(ours: Array, theirs: Array) -> bool:
    """Equal, or apart by noise as training adds it: no mean, no memory, no tie to the values."""
    if _equal(ours, theirs):
        return True
    errors, centred = theirs - ours, ours - ours.mean(axis=0)
    errors[:, np.abs(errors).max(axis=0) < TOLERANCE] = 0
    if not errors.std() < max(ours.std(), 0.1):
        return False
    if (np.square(errors) > 30 * np.square(errors).mean(axis=0)).any():  # a few steps alone
        return False
    # Each is a correlation, which chance keeps within five of its standard deviations.
    for other in (np.ones_like(errors), np.roll(errors, 1, axis=0), centred):
        products, sizes = (
            (errors * other).sum(axis=0),
            np.square(errors).sum(axis=0) * np.square(other).sum(axis=0),
        )
        if (np.square(products) * len(errors) > min(25, len(errors) / 2) * sizes).any():
            return False
    return True
