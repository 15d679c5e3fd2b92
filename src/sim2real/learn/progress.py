"""A run's progress for people: a bar on a terminal, and a line now and then in a log."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from sim2real.learn.run import Status

LINE_EVERY = 30.0  # s
SHOWN = (
    ("task/tracking", "tracking {:.2f}"),
    ("task/turning", "turns {:.2f} rad/s"),
    ("task/falls_per_minute", "{:.1f} falls/min"),
    ("task/arrivals", "{:.1%} arrive"),
    ("task/touches", "{:.1%} touch"),
    ("task/finished", "{:.1%} finish"),
    ("task/lap_seconds", "in {:.2f} s"),
    ("task/error_mm", "within {:.0f} mm"),
    ("cloning/success", "cloning succeeds in {:.0%}"),
    ("teacher/success", "teacher succeeds in {:.0%}"),
    ("teacher/tolerance_mm", "within {:.0f} mm"),
    ("student/success", "student succeeds in {:.0%}"),
    ("student/error_mm", "sees to {:.1f} mm"),
)
"""The metrics to show, of those that a learner gives."""


@contextlib.contextmanager
def showing_progress(shown: bool = True) -> Iterator[Callable[[Status], None]]:
    """Yields the function to call with each status. All goes to standard error."""
    console = Console(stderr=True, quiet=not shown)
    columns = BarColumn(12), TaskProgressColumn(), TextColumn("{task.description}")
    due = 0.0
    with Progress(
        *columns, console=console, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        row = bar.add_task("starting", total=1)

        def show(status: Status) -> None:
            nonlocal due
            bar.update(row, completed=status.progress, description=_describe(status), refresh=True)
            if not console.is_terminal and status.seconds >= due:
                due = status.seconds + LINE_EVERY
                console.out(f"{status.progress:4.0%} {_describe(status)}", highlight=False)

        yield show


def _describe(status: Status) -> str:
    minutes, seconds = divmod(round(status.seconds * (1 / status.progress - 1)), 60)
    figures = [form.format(status.metrics[key]) for key, form in SHOWN if key in status.metrics]
    return ", ".join([f"{status.steps / 1e6:.2f}M steps", *figures, f"{minutes}:{seconds:02} left"])
