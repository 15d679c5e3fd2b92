"""The gap between a recording and its policy's simulation, as far as it can be measured here."""

from collections.abc import Callable

from sim2real.errors import Refusal, require
from sim2real.evaluate.gap.excerpts import Excerpt, follows_targets
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.measure import IMAGES, PROPRIOCEPTION, Gap
from sim2real.evaluate.gap.repeating import input_gap, repeated
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Pixels

FEWEST_FRAMES = 10


class Distances:
    """What cannot be measured gets a sentence in `reasons`, and the rest of a report goes on."""

    def __init__(
        self, policy: Policy, profile: Profile, excerpts: list[Excerpt], footage: Footage | None
    ):
        self._policy, self._profile = policy, profile
        self.gaps: dict[str, Gap] = {}
        self.reasons: dict[str, str] = {}
        self.rendered: Pixels | None = None
        """A simulated frame for each of the footage's."""
        if policy.contract.camera:
            self._measure(IMAGES, lambda: self._images(footage))
        self._measure(PROPRIOCEPTION, lambda: self._proprioception(excerpts))

    def _measure(self, sense: str, measure: Callable[[], Gap]) -> None:
        try:
            self.gaps[sense] = measure()
        except Refusal as refusal:
            self.reasons[sense] = str(refusal)

    def _images(self, footage: Footage | None) -> Gap:
        if footage is None or len(footage) < FEWEST_FRAMES:
            raise Refusal(f"The log holds fewer than {FEWEST_FRAMES} frames.")
        require("onnx", "import", "Reading a policy's encoder")
        from sim2real.evaluate.gap.posing import Stage
        from sim2real.evaluate.gap.sight import counterparts, image_gap

        with Stage(self._policy.contract, self._profile) as stage:
            runs = counterparts(footage, stage)
        self.rendered = runs[0]
        return image_gap(self._policy, footage.pixels, runs)

    def _proprioception(self, excerpts: list[Excerpt]) -> Gap:
        if excerpts:
            recorded, *runs = repeated(excerpts, self._policy, self._profile)
            if gap := input_gap(recorded, runs):
                return gap
        needed = "targets" if follows_targets(self._profile) else "goals"
        raise Refusal(f"The log holds no whole second of the policy's work with its {needed}.")
