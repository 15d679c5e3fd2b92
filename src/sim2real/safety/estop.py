"""Who holds the e-stop. Each source releases only itself."""

from collections.abc import Callable, Hashable


class Sources:
    def __init__(self) -> None:
        self._orders: dict[Hashable, int] = {}
        self.holding: set[Hashable] = set()

    def hear(
        self, source: Hashable, order: int, pressed: bool, gone: Callable[[Hashable], bool]
    ) -> None:
        """`order` grows with each message of a source, which may be heard late or twice.

        A source that has `gone` can release nothing. A newcomer's first word does that for it, as
        when both were typed at a terminal. A button that says false all the time never does.
        """
        new = source not in self._orders
        if not new and order <= self._orders[source]:
            return
        self._orders[source] = order
        if pressed:
            self.holding.add(source)
        elif new:
            for holder in list(filter(gone, self.holding)):
                self.holding.remove(holder)
                del self._orders[holder]  # If it was only out of reach, its press counts again.
        else:
            self.holding.discard(source)
