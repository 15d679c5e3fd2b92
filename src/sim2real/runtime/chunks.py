"""Playing chunks of actions that come late, one action a step, with no wait and no leap."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from sim2real.policy.contract import Contract
from sim2real.policy.network import Floats
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Pixels
from sim2real.runtime.inference import Inference, InferenceFailed
from sim2real.runtime.lifecycle import smooth

JOIN = 0.2  # s over which one chunk fades into the next, at least
JOIN_SPEED = 0.7  # rad/s at which two that disagree are brought together, on average
SOON = 0.2  # s, in which fresh frames reach the policy node
RESERVE = 1.25  # times the last inference's steps, which the next may take


class ChunkPlayer:
    """Actions are (actions,) or (steps, actions), in the network's own units.

    A chunk's first action belongs to the step of its observation. So as many are skipped as the
    arm has played since then, and none for the steps in which it only held still.
    """

    def __init__(self, contract: Contract, profile: Profile, inference: Inference):
        assert contract.chunk
        self._contract, self._keys, self._inference = contract, contract.chunk, inference
        driven = contract.positions_in(profile.joints)[contract.driven]
        self._scale = contract.action.scale[contract.driven]
        # A gripper that changes its mind need not slow the arm's correction down.
        self._radians = np.abs(self._scale) / profile.lever[driven] * ~profile.grips[driven]
        self._join = max(1, round(JOIN / contract.period))
        self.chunks = self.held = self.latency = 0
        """How many have come; steps with none left to play; the steps that the last one took."""
        self.reset(contract.default_pose)

    def reset(self, pose: Array) -> None:
        """Forget any chunk, also one on its way, and hold these (joints,) targets."""
        offset = (pose - self._contract.origin)[self._contract.driven]
        self._last = np.divide(offset, self._scale, out=0 * offset, where=self._scale != 0)
        self._plan = np.empty((0, len(offset)))
        self._played = 0  # since the last question
        self._after_fade = 0  # the steps of the plan that are left when a long fade ends
        self._waited: int | None = None  # steps since a question that is still open
        self._begun = False
        self.asked = self.arrived = False
        """At the last step."""

    @property
    def steps_to_asking(self) -> int:
        """At least so many come before the one that asks for the next chunk."""
        if self._waited is not None:
            return 0
        return self._steps_left(len(self._plan), self.latency, len(self._plan) - self._after_fade)

    @property
    def asks_soon(self) -> bool:
        """Whether it is likely to, and so needs frames that are fresh.

        An answer that is overdue does not count, or a busy computer would be given more to do.
        """
        soon = SOON / self._contract.period
        if (waited := self._waited) is None:
            return self.steps_to_asking <= soon
        expected = self.latency - soon <= waited <= RESERVE * self.latency + soon
        after = self._steps_left(self._keys.length - self._played, waited, 0)
        return expected and after <= soon

    def step(
        self,
        observation: Floats,
        look: Callable[[], Mapping[str, Pixels]],
        judge: Callable[[Array], None],
    ) -> Array:
        """This step's action. `judge` sees each chunk as it came, and raises if it is unfit."""
        self.asked = self.arrived = False
        if self._waited is not None:
            self._waited += 1
            if (chunk := self._inference.answer()) is not None:
                judge(chunk)
                self._take(chunk)
                self.latency, self._waited = self._waited, None
            elif self._waited * self._contract.period > self._keys.timeout:
                self._inference.give_up()
                raise InferenceFailed(f"the network gave no chunk in {self._keys.timeout:g} s")
        if self._waited is None and self.steps_to_asking <= 0:
            self._inference.ask(observation, look())
            self.asked, self._waited, self._played = True, 0, 0
        if len(self._plan):
            self._last, self._plan, self._played = self._plan[0], self._plan[1:], self._played + 1
        else:
            self.held += self._begun
        return self._last

    def _steps_left(self, planned: int, latency: int, fading: int) -> int:
        reserve = math.ceil(RESERVE * latency) + self._join
        # Fades that overlap add up their speeds, so a long one is left to end.
        return min(planned - reserve, max(self._keys.played - latency - self._played, fading))

    def _take(self, chunk: Array) -> None:
        new = chunk[min(self._played, len(chunk) - 1) :]
        old = np.vstack([self._last, self._plan])
        steps = np.arange(1, len(new) + 1)
        old = old[np.minimum(steps, len(old) - 1)]
        apart = (np.abs(new - old)[: self._join] * self._radians).max()
        fading = max(min(self._join, len(chunk)), apart / (JOIN_SPEED * self._contract.period))
        share = np.asarray(smooth(np.minimum(steps / fading, 1)))
        self._plan = old + share[:, None] * (new - old)
        self._after_fade = len(new) - (math.ceil(fading) if fading > self._join else 0)
        self.arrived, self._begun, self.chunks = True, True, self.chunks + 1
