"""What a user chooses about a fine-tuning. Importing this needs no torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sim2real.bags.options import LogOptions
from sim2real.errors import Refusal, suggest

if TYPE_CHECKING:
    from sim2real.envs.script import Script

ALIGNING = ("adversarial", "mmd")
DOMAIN = (*ALIGNING, "pixel")
METHODS = ("twin", "residual", "progressive", "imitate", *DOMAIN)
STEPS, RUNS = 1_000_000, 6  # for a walking policy: of learning, and of the course to compare by
FRAMES, EPISODES = 20_000, 40  # and for an arm's
LARGEST_BOUND = 1.5  # rad


@dataclass(frozen=True)
class Choices:
    method: str = "twin"
    bags_only: bool = False  # learn from nothing simulated: a residual, or an arm's imitation
    bound: float = 0.5  # rad, of a residual's correction to each target
    minutes: float | None = None
    steps: int | None = None  # With neither of these two, it is STEPS or FRAMES.
    seed: int = 0
    runs: int | None = None  # for each side of the comparison; by default RUNS or EPISODES
    pixel: bool = False  # with an aligning method: retouch the rendered frames too
    log_options: LogOptions | None = None  # with which the bags were read
    terms: "tuple[Script, ...]" = ()  # that hold the parent's own terms, which are else left out

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise Refusal(f"There is no method '{self.method}'. {suggest(self.method, METHODS)}")
        if self.bags_only and self.method not in ("residual", "imitate"):
            raise Refusal(
                "--bags-only is for --method residual or imitate. Add one, or leave it out."
            )
        if self.pixel and self.method not in DOMAIN:
            raise Refusal("--pixel is for --method adversarial or mmd. Add one, or leave it out.")
        if not 0 < self.bound <= LARGEST_BOUND:
            raise Refusal(
                f"--bound is {self.bound:g} rad. Choose above 0 and up to {LARGEST_BOUND:g}."
            )

    @property
    def offline(self) -> bool:
        """Whether it learns from the bags themselves."""
        return self.bags_only or self.method in ("imitate", *DOMAIN)

    @property
    def retouches(self) -> bool:
        return self.pixel or self.method == "pixel"

    def limit(self, usual: int) -> int | None:
        return self.steps or (None if self.minutes else usual)
