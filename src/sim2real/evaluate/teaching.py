"""The part of a task that `sim2real dataset` asks for simulated episodes."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sim2real.bags.lerobot.demonstrations import Demonstrations, Moment
from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin

HOPELESS = 50  # failures in a row


@dataclass(frozen=True)
class Request:
    episodes: int  # that succeed
    fps: int = 30
    seed: int = 0
    engine: str = "mujoco"
    size: tuple[int, int] | None = None  # width and height, in the place of each camera's own
    look: str = ""  # a named one, in the place of those that training draws


class Teacher(Demonstrations):
    """Randomized episodes from the training stream, of which only successes are kept."""

    simulated = True

    def __init__(self, profile: Profile, request: Request):
        self.profile, self.request, self.fps = profile, request, request.fps
        self.count, self.failed = request.episodes, 0

    @classmethod
    @abstractmethod
    def of_task(cls, load: Callable[[dict[str, Any]], Any], request: Request) -> "Teacher":
        """The task's own. `load` gives its `Recipe`, with changes merged into the file's keys."""

    @classmethod
    @abstractmethod
    def of_policy(
        cls, policy: Policy, profile: Profile, twin: Twin | None, request: Request
    ) -> "Teacher":
        """A trained policy as the teacher."""

    @abstractmethod
    def attempts(self) -> Iterator[Iterable[Moment] | None]:
        """Without end, with None for each failure."""

    def episodes(self) -> Iterator[Iterable[Moment]]:
        kept = streak = 0
        for attempt in self.attempts():
            if attempt is not None:
                yield attempt
                kept, streak = kept + 1, 0
                if kept == self.count:
                    return
                continue
            self.failed, streak = self.failed + 1, streak + 1
            if streak == HOPELESS:
                raise Refusal(
                    f"The teacher failed {HOPELESS} times in a row, after {kept} successes. "
                    "Check that the arm can reach and hold the object, or choose another teacher."
                )
