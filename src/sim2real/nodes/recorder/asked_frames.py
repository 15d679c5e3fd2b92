"""Of a policy with chunks, only the frames that an inference was given are worth their room."""

import contextlib
from collections import deque
from collections.abc import Callable

from sim2real.nodes import cdr
from sim2real.policy.step_rows import ASKED_ROW, image_rows
from sim2real.robot.state import NANOSECONDS

KEPT = 30  # frames, and steps that wait for theirs


class AskedFrames:
    """One camera's. A frame and the step that names it come in either order."""

    def __init__(self, camera: str, write: Callable[[bytes], None]):
        self._rows, self._write = (ASKED_ROW, *image_rows(camera)), write
        self._frames: deque[tuple[int, bytes]] = deque(maxlen=KEPT)
        self._wanted: deque[int] = deque(maxlen=KEPT)

    def take_frame(self, data: bytes) -> None:
        with contextlib.suppress(*cdr.UNREADABLE):
            self._frames.append((cdr.read_image(data).stamp, data))
        self._match()

    def take_step(self, step: cdr.Joints) -> None:
        values = dict(zip(step.name, step.position, strict=False))
        asked, seconds, nanoseconds = (int(values.get(row, 0)) for row in self._rows)
        if asked:
            self._wanted.append(seconds * NANOSECONDS + nanoseconds)
            self._match()

    def _match(self) -> None:
        for frame in [frame for frame in self._frames if frame[0] in self._wanted]:
            self._frames.remove(frame)
            self._write(frame[1])
