"""Live status: one line that redraws on a terminal, or a line for each change in a log."""

import sys

from sim2real.nodes.console import on_terminal

_ERASE, _NO_WRAP, _WRAP = "\x1b[K", "\x1b[?7l", "\x1b[?7h"


class StatusLine:
    def __init__(self) -> None:
        self._live = on_terminal()
        self._shown = ("", "")

    def show(self, text: str, detail: str) -> None:
        """A log gets a new line only when `text` changes."""
        if text == self._shown[0] and (detail == self._shown[1] or not self._live):
            return
        self._shown = text, detail
        line = f"{text} ({detail})" if detail else text
        # The cursor goes back to the start, so that another node's message overwrites the line.
        self._write(f"{_ERASE}{_NO_WRAP}{line}{_WRAP}\r" if self._live else f"{line}\n")

    def close(self) -> None:
        if self._live:
            self._write(_ERASE)

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)
