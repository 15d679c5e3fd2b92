"""Live status: one line that redraws on a terminal, or a line for each change in a log."""

import contextlib
import shutil
import sys


class StatusLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = ("", "")

    def show(self, text: str, detail: str) -> None:
        """A log gets a new line only when `text` changes."""
        if text == self._shown[0] and (detail == self._shown[1] or not self._live):
            return
        self._shown = text, detail
        line = f"{text} ({detail})" if detail else text
        width = shutil.get_terminal_size().columns - 1
        # The cursor goes back to the start, so that another node's message overwrites the line.
        self._write(f"\x1b[K{line[:width]}\r" if self._live else f"{line}\n")

    def close(self) -> None:
        if self._live:
            self._write("\x1b[K")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # The terminal may be gone; the shutdown must go on.
            sys.stderr.write(text)
            sys.stderr.flush()
