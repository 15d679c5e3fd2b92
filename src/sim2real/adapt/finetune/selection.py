"""One file for a child and its frozen parent, between which the contract's tasks choose."""

import itertools
import re

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.adapt.finetune.actors import Child
from sim2real.learn.networks import Seen
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer

OLD, NEW = "base", "adapted"
_TASK = {"term": "task"}


def with_new_tasks(contract: Contract, count: int) -> Contract:
    """With a new task in front for each of the first `count`. The old ones keep their names."""
    old = contract.goal.tasks or (OLD,)
    stems = [re.sub(rf"(^{OLD}$|-?{NEW}(-\d+)?$)", "", name) for name in old[:count]]
    for generation in itertools.count(1):
        ending = NEW if generation == 1 else f"{NEW}-{generation}"
        new = [f"{stem}-{ending}".lstrip("-") for stem in stems]
        if not set(new) & set(old):
            break
    data = contract.to_data()
    terms = [_TASK if term["term"] == "task" else term for term in data["observation"]]
    data["observation"] = terms if _TASK in terms else [*terms, _TASK]
    data["goal"]["tasks"] = [*new, *old]
    return Contract.parse(data, "The policy with a new column")


def observes_task(contract: Contract) -> bool:
    return any(term.term == "task" for term in contract.observation)


class Selection(nn.Module):
    """An actor for `contract`, which is the parent's own or that `with_new_tasks`.

    In the first `trained` tasks the child acts. In all others the parent does, unchanged.
    """

    def __init__(self, child: Child, parent: Contract, contract: Contract, trained: int):
        super().__init__()
        self._child = child
        added = trained if contract.goal.tasks != parent.goal.tasks else 0
        own = {label: (place, value) for place, (label, value) in enumerate(_inputs(contract))}
        wanted = _inputs(parent)
        # Each of the parent's inputs is the sum of two of ours: an old task, and its new double.
        self._places = torch.zeros(2, len(wanted), dtype=torch.int64)
        self._weights = torch.zeros(2, len(wanted))
        for column, ((frame, term, entry), value) in enumerate(wanted):
            entries = [entry]
            if added and parent.observation[term].term == "task":
                entries = [entry + added, entry] if entry < added else [entry + added]
            for row, each in enumerate(entries):
                place, ours = own[frame, term, each]
                self._places[row, column], self._weights[row, column] = place, value / ours
        self._gate = torch.zeros(1, len(own))
        term = [term.term for term in contract.observation].index("task")
        for place, value in (own[0, term, entry] for entry in range(trained)):
            self._gate[0, place] = 1 / value
        self._tasks = [
            np.array([own[frame, term, entry] for entry in range(len(contract.goal.tasks))]).T
            for frame in range(contract.history.length)
        ]

    def examples(self, theirs: np.ndarray) -> np.ndarray:
        """Inputs like these of the parent's, which take turns among all tasks."""
        ours = np.zeros((len(theirs), self._gate.numel()), np.float32)
        ours[:, self._places[0]] = theirs
        for places, values in self._tasks:
            ours[:, places.astype(int)] = np.diag(values)[np.arange(len(ours)) % len(places)]
        return ours

    def forward(self, seen: Seen) -> Tensor:
        x = seen["actor"]
        first, second = (x[:, self._places[row]] * self._weights[row] for row in (0, 1))
        new, old = self._child.both(first + second)
        # A product with a matrix would be read back as a dense layer, and then learn.
        mean = (x * self._gate).abs().mean(1, keepdim=True)
        gate = (2 * self._gate.numel() * mean).clamp(max=1)
        return gate * new + (1 - gate) * old


def _inputs(contract: Contract) -> list[tuple[tuple[int, int, int], float]]:
    """For each input: its frame, term and entry; and for a task, its value when selected."""
    observer, frame = Observer(contract), []
    for index, (term, size) in enumerate(
        zip(contract.observation, observer.term_sizes, strict=True)
    ):
        clip = np.asarray(term.clip or np.inf)
        values = np.clip(term.scale, -clip, clip) if term.term == "task" else 1.0
        frame += [(index, e, float(v)) for e, v in enumerate(np.broadcast_to(values, size))]
    places = (divmod(int(place), observer.frame_size) for place in observer.layout)
    return [((age, *frame[at][:2]), frame[at][2]) for age, at in places]
