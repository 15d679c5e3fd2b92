"""The hand-held remote, whose 40 bytes come in every LowState."""

import math
import struct
from collections.abc import Iterable

BUTTONS = (
    *("R1", "L1", "start", "select", "R2", "L2", "F1", "F2"),
    *("A", "B", "X", "Y", "up", "right", "down", "left"),
)
"""From bit 0."""

# B alone is enough, so that Unitree's own L2 + B for damping works, and so does half of it.
ACTIONS = {"estop": ("B",), "stand": ("L2", "A"), "start": ("start",), "sit": ("L2", "down")}
LOST_AFTER = 3.0  # s of nothing but zeros, as Unitree's own software has it

_LAYOUT = struct.Struct("<2sHfff4xf16x")  # head, buttons, lx, rx, ry, ly
SILENCE = bytes(_LAYOUT.size)


def _mask(buttons: Iterable[str]) -> int:
    return sum(1 << BUTTONS.index(name) for name in set(buttons))


_MASKS = {action: _mask(buttons) for action, buttons in ACTIONS.items()}


def pack(buttons: Iterable[str] = (), lx: float = 0.0, ly: float = 0.0, rx: float = 0.0) -> bytes:
    """What a remote that is switched on sends. Its sticks are positive rightwards and forwards."""
    return _LAYOUT.pack(b"\x55\x51", _mask(buttons), lx, rx, 0.0, ly)


class Remote:
    def __init__(self) -> None:
        self.axes = (0.0, 0.0, 0.0)
        """Leftwards, forwards and turning left, each from −1 to 1."""
        self.buttons = 0
        self.heard: float | None = None
        self._held = set(ACTIONS)  # A button that is down at start-up was not pressed for us.
        self._now = 0.0

    @property
    def estop(self) -> bool:
        return bool(self.buttons & _MASKS["estop"])

    @property
    def lost(self) -> bool:
        return self.heard is not None and self._now - self.heard >= LOST_AFTER

    def update(self, data: bytes, now: float) -> list[str]:
        """The actions whose buttons have just gone down. None counts beside the e-stop."""
        self._now = now
        if data != SILENCE:
            self.heard = now
        _, self.buttons, lx, rx, _, ly = _LAYOUT.unpack(data)
        self.axes = _axis(-lx), _axis(ly), _axis(-rx)
        held = {action for action, mask in _MASKS.items() if self.buttons & mask == mask}
        pressed, self._held = held - self._held, held
        return [] if self.estop else sorted(pressed)


def _axis(value: float) -> float:
    return max(-1.0, min(1.0, value)) if math.isfinite(value) else 0.0
