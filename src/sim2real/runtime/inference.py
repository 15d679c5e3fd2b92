"""Running a network whose answer comes some steps after the question."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

from sim2real.policy.network import Floats
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array, Pixels


class InferenceFailed(Exception):
    """Its text is the hazard's cause."""


class Inference(ABC):
    """One question at a time. A new one voids the last."""

    @abstractmethod
    def ask(self, observation: Floats, frames: Mapping[str, Pixels]) -> None: ...

    @abstractmethod
    def answer(self) -> Array | None:
        """Call it at each later step, until it returns the (steps, actions) chunk."""

    def give_up(self) -> None:  # noqa: B027
        """The answer is overdue."""


class DelayedInference(Inference):
    """For simulated time, which waits for the network and then lets `chunk.delay` pass."""

    def __init__(self, policy: Policy):
        assert policy.contract.chunk
        self._policy = policy
        self._steps = math.ceil(policy.contract.chunk.delay / policy.period - 1e-6)
        self._chunk: Array | None = None
        self._waited = 0

    def ask(self, observation: Floats, frames: Mapping[str, Pixels]) -> None:
        try:
            self._chunk, self._waited = self._policy.infer(observation, frames), 0
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InferenceFailed(f"the network does not run ({str(error)[-120:]})") from error

    def answer(self) -> Array | None:
        self._waited += 1
        return self._chunk if self._waited >= self._steps else None
