"""Parts that are found by name. Shipped ones are entry points, as another package's are."""

import functools
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from sim2real.errors import Refusal, suggest

T = TypeVar("T")


class Registry(Generic[T]):
    """Each entry point of `group` names an instance of `kind`. None is imported until asked for."""

    def __init__(self, group: str, kind: type[T], what: str):
        self._group, self._kind, self._what = group, kind, what

    @functools.cached_property
    def _entries(self) -> list[EntryPoint]:
        return list(entry_points(group=self._group))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({entry.name for entry in self._entries}))

    def find(self, name: str) -> T:
        offers = {entry.value: entry for entry in self._entries if entry.name == name}
        if not offers:
            hint = suggest(name, self.names) if self.names else "Install sim2real again."
            raise Refusal(f"There is no {self._what} '{name}'. {hint}")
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
