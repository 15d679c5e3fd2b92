"""Settling what no file tells: by the network's size, by simulation, or by the tool's default."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.importers.draft import Choice, Draft

WALKS = 0.5  # the least score of a candidate that is believed
CLEAR_GAIN = 0.08  # over a likelier one
Judge = Callable[[Sequence[Contract]], Sequence[float]]
"""Scores each contract in simulation, from 0 to 1, or raises a Refusal that says why it cannot."""


class Incomplete(Refusal):
    """The files leave gaps, which the draft's `missing` names."""

    def __init__(self, draft: Draft, tried: str = ""):
        keys = ", ".join(f"'{key}'" for key in draft.missing)
        super().__init__(f"{' with '.join(draft.sources)} does not give {keys}.{tried}")
        self.draft, self.tried = draft, tried


@dataclass(frozen=True)
class _Candidate:
    labels: tuple[str, ...]  # one of each choice
    draft: Draft
    contract: Contract


def settle(draft: Draft, build: Callable[[Draft], Contract], judge: Judge) -> Draft:
    """With each choice made, and said among the assumptions. `build` refuses what cannot be."""
    choices = [
        c for c in draft.choices if any(_with(draft, c, o).keys != draft.keys for o in c.options)
    ]
    draft = Draft(draft.keys, draft.sources, draft.assumptions, held=draft.held)
    if not choices:
        return draft
    defaults = draft
    for choice in (choice for choice in choices if choice.has_default):
        label = next(iter(choice.options))
        untried = Draft(assumptions=[f"{choice.gap}, so: {label}. That was not simulated."])
        defaults = _with(defaults, choice, label).over(untried)
    candidates: dict[str, _Candidate] = {}
    refusals = []
    for labels in itertools.product(*(choice.options for choice in choices)):
        own = draft
        for choice, label in zip(choices, labels, strict=True):
            own = _with(own, choice, label)
        try:
            contract = build(own)
            candidates.setdefault(contract.to_json(), _Candidate(labels, own, contract))
        except Incomplete:
            raise Incomplete(defaults) from None
        except Refusal as refusal:
            refusals.append(refusal)
    if not candidates:
        raise refusals[0]

    field, is_default = list(candidates.values()), all(choice.has_default for choice in choices)
    best, evidence = (None, "") if is_default and len(field) == 1 else _try(field, judge)
    if not best and not is_default:
        untold = "; ".join(choice.gap for choice in choices if not choice.has_default)
        if not defaults.missing:
            raise Refusal(f"{untold}.{evidence} Give it in a file for --contract.")
        raise Incomplete(defaults, evidence)
    chosen = best or field[0]
    if not best and chosen.labels != tuple(next(iter(choice.options)) for choice in choices):
        raise refusals[0]  # That of the tool's own default, and nothing speaks for another.
    notes = [f"{c.gap}, so: {label}." for c, label in zip(choices, chosen.labels, strict=True)]
    notes[-1] += evidence
    return chosen.draft.over(Draft(assumptions=notes))


def _with(draft: Draft, choice: Choice, label: str) -> Draft:
    return draft.over(Draft(choice.options[label]))


def _try(field: list[_Candidate], judge: Judge) -> tuple[_Candidate | None, str]:
    """The likeliest of those that walk best, and the evidence as a sentence."""
    try:
        scores = list(judge([each.contract for each in field]))
    except Refusal as refusal:
        return None, f" No candidate could be simulated: {refusal}"
    if max(scores) < WALKS:
        return None, f" None of {len(field)} usual candidates walks in simulation."
    place = next(i for i, s in enumerate(scores) if s >= max(max(scores) - CLEAR_GAIN, WALKS))
    evidence = f" In simulation that scores {scores[place]:.2f}"
    if others := [(score, i) for i, score in enumerate(scores) if i != place]:
        score, other = max(others)
        differs = [
            a for a, b in zip(field[other].labels, field[place].labels, strict=True) if a != b
        ]
        evidence += f", and the best other of {len(field)} {score:.2f} ({'; '.join(differs)})"
    return field[place], evidence + "."
