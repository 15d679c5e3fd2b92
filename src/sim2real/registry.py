"""Parts that are found by name, in this package or in another."""

import functools
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Generic, TypeVar

from sim2real.errors import Refusal, suggest

T = TypeVar("T")


class Registry(Generic[T]):
    """Each entry point of `group` names an instance of `kind`. None is imported until asked for.

    Our own are the modules that match `shipped`, such as hardware/*/plugin.py:DRIVER, each under
    its folder's name. As entry points, they would be missing from a checkout until it is installed
    anew, and a colcon workspace holds two installations.
    """

    def __init__(self, group: str, kind: type[T], what: str, shipped: str):
        self._group, self._kind, self._what, self._shipped = group, kind, what, shipped

    @functools.cached_property
    def _entries(self) -> list[EntryPoint]:
        pattern, _, attribute = self._shipped.partition(":")
        entries, home = list(entry_points(group=self._group)), Path(__file__).parent
        for path in home.glob(pattern):
            module = ".".join(path.relative_to(home.parent).with_suffix("").parts)
            entries.append(EntryPoint(path.parent.name, f"{module}:{attribute}", self._group))
        return entries

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({entry.name for entry in self._entries}))

    def find(self, name: str) -> T:
        offers = {entry.value: entry for entry in self._entries if entry.name == name}
        if not offers:
            raise Refusal(f"There is no {self._what} '{name}'. {suggest(name, self.names)}")
        if len(offers) > 1:
            raise Refusal(
                f"Both {' and '.join(sorted(offers))} are the {self._what} '{name}'. "
                "Uninstall one of their packages."
            )
        (entry,) = offers.values()
        try:
            found = entry.load()
            if not isinstance(found, self._kind):
                raise TypeError(f"it is no {self._kind.__name__}")
        except Exception as error:  # Another package's code can fail in any way.
            raise Refusal(
                f"The {self._what} '{name}' in {entry.value} does not load ({error}). "
                "Repair or uninstall that package."
            ) from error
        return found

    def usable(self) -> dict[str, T]:
        """A broken package costs only those who name its part."""
        found = {}
        for name in self.names:
            try:
                found[name] = self.find(name)
            except Refusal:
                continue
        return found


@functools.cache
def import_plugins(group: str, what: str) -> None:
    """Import the modules that other packages name under `group`, which register their terms."""
    for entry in entry_points(group=group):
        try:
            entry.load()
        except Exception as error:  # Another package's code can fail in any way.
            raise Refusal(
                f"The {what} in '{entry.value}' do not load ({error}). "
                "Repair or uninstall that package."
            ) from error
