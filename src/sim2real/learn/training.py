"""What a run needs of a task and of its learner, whichever kind of robot they are for."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sim2real.errors import Refusal
from sim2real.learn.task import Task
from sim2real.learn.task_file import TaskFile

if TYPE_CHECKING:  # A task is read and refused before torch is imported.
    from sim2real.learn.ranks import Ranks


class Learning(Protocol):
    seed: int
    steps: int
    ranks: "Ranks"

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect and learn once, `progress` (0 to 1) of the way through the run. Gives metrics."""

    def state(self) -> dict[str, Any]:
        """Tensors and plain values only, so that it loads without running code."""

    def restore(self, state: dict[str, Any]) -> None: ...

    def export(self, **made: Any) -> bytes:
        """The policy's file. `made` goes into its provenance, beside what the learner knows."""


class Trainable(Protocol):
    @property
    def arguments(self) -> tuple[str, ...]:
        """Those of `sim2real train` that name the task, without any folder."""

    @property
    def minutes(self) -> float:
        """The budget, unless another is given."""

    def settings(self) -> dict[str, Any]:
        """The task as plain data with no path in it, to tell whether two runs learn the same."""

    def processes(self, asked: int | None, device: str) -> int:
        """How many to train in. Refuses a number or a device that the task cannot use."""


def load_task(
    task: str | Path,
    robot: str | Path | None = None,
    twin: str | Path | None = None,
    changes: dict[str, Any] | None = None,
) -> Trainable:
    """A task of any kind. The arguments are those of `Task.load`."""
    if TaskFile.read(task, changes=changes).for_an_arm:
        from sim2real.learn.arm.task import ArmTask

        return ArmTask.load(task, robot, twin, changes)
    return Task.load(task, robot, twin, changes)


def learner_for(
    task: Trainable, seed: int, steps: int, ranks: "Ranks", shares: dict[str, float] | None
) -> Learning:
    """`steps` were taken before and a curriculum reached `shares`, if the run is resumed."""
    if isinstance(task, Task):
        from sim2real.learn.learner import Learner

        return Learner(task, seed, steps, ranks, shares)
    from sim2real.learn.arm.learner import ArmLearner
    from sim2real.learn.arm.task import ArmTask

    assert isinstance(task, ArmTask)
    if ranks.count > 1:
        raise Refusal("An arm's task trains in one process. Start it without torchrun.")
    return ArmLearner(task, seed, steps)
