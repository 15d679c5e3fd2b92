"""What a policy's inputs looked like in training, to compare a robot's against later."""

from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real.policy.observation import Observer

MEMORY = 50  # rollouts; the mean and the spread describe the finished policy, not its first tries


class InputStatistics:
    """For each value of one frame, after the contract's scale and clip."""

    def __init__(self, observer: Observer):
        self._observer = observer
        self._rollouts = 0
        self._table = np.zeros((4, observer.frame_size))  # mean, mean square, lowest, highest

    def add(self, frames: npt.NDArray[np.float32]) -> None:
        values = frames.astype(np.float64)
        new = np.array([values.mean(0), (values**2).mean(0), values.min(0), values.max(0)])
        old = self._table if self._rollouts else new
        self._rollouts += 1
        moments = old[:2] + (new[:2] - old[:2]) / min(self._rollouts, MEMORY)
        self._table = np.array([*moments, np.minimum(old[2], new[2]), np.maximum(old[3], new[3])])

    def by_term(self) -> list[dict[str, Any]]:
        mean, square, low, high = self._table
        table = np.round([mean, np.sqrt(np.maximum(square - mean**2, 0)), low, high], 4)
        parts = np.split(table, np.cumsum(self._observer.term_sizes)[:-1], axis=1)
        return [
            {
                "term": term.term,
                **dict(zip(("mean", "std", "min", "max"), part.tolist(), strict=True)),
            }
            for term, part in zip(self._observer.contract.observation, parts, strict=True)
        ]

    def state(self) -> dict[str, Any]:
        return {"rollouts": self._rollouts, "table": self._table.tolist()}

    def restore(self, state: dict[str, Any]) -> None:
        self._rollouts = int(state["rollouts"])
        self._table = np.reshape(state["table"], self._table.shape)
