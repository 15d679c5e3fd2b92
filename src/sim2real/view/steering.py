"""The buttons. What they ask for is done by whoever polls, but for the e-stop."""

import queue
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import viser

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.view.holding import RATE, Holding
from sim2real.view.panel import Text

SIT = "safety/sit"
"""It only stops, so whoever watches may ask for it."""
_CALLS = {
    "Arm": "safety/arm",
    "Stand": "policy/stand",
    "Start": "policy/start",
    "Get up": "safety/recover",
    "Reset": "safety/reset",
}
_MOVES = {
    "Forward": (0, 1),
    "Back": (0, -1),
    "Left": (1, 1),
    "Right": (1, -1),
    "Turn left": (2, 1),
    "Turn right": (2, -1),
}
CHOICES = {"policy": "policy/select", "task": "policy/task"}
Wish = tuple[str, str | None]
"""A service, or a topic and its text."""


class Steering:
    """Callbacks are coroutines, so that they run in the order of their messages."""

    def __init__(self, server: viser.ViserServer, profile: Profile, estop: Callable[[], None]):
        gui, self._holding = server.gui, Holding()
        self._wishes: queue.SimpleQueue[Wish] = queue.SimpleQueue()
        self._allowed, self._cap = False, profile.keys.limits.goal

        async def stop(_: Any) -> None:
            self._holding = Holding()
            estop()

        button = gui.add_button("E-STOP", color="red", hint="Or press Escape")
        button.on_click(stop)
        button.on_hold(stop, callback_hz=2)  # at the press, and not only at the release
        gui.add_command("E-stop", hotkey="escape").on_trigger(stop)
        gui.add_button("Sit down").on_click(self._wishing(lambda _: (SIT, None)))
        with gui.add_folder("Steer", visible=False) as self._folder:
            calls = gui.add_button_group("Robot", list(_CALLS))
            calls.on_click(self._wishing(lambda event: (_CALLS[event.target.value], None)))
            self._choices: dict[str, Any] = {
                name: gui.add_dropdown(name.capitalize(), ["-"], visible=False) for name in CHOICES
            }
            for name, choice in self._choices.items():
                choice.on_update(self._wishing(lambda e, n=name: (CHOICES[n], e.target.value)))
            with gui.add_folder("Hold to drive", visible=not profile.fixed_base):
                self._speed = gui.add_slider("Speed, % of top", 10, 100, 10, 40)
                for label, (axis, sign) in _MOVES.items():
                    gui.add_button(label, color="gray").on_hold(self._moving(axis, sign), RATE)
        self.reply = Text(server)

    def lose(self, tab: int) -> None:
        self._holding.lose(tab)

    def allow(self, allowed: bool) -> None:
        """Hiding the buttons is a courtesy. What decides is this."""
        self._allowed = self._folder.visible = allowed

    def offer(self, name: str, options: Sequence[str], selected: str) -> None:
        choice = self._choices[name]
        choice.visible = len(options) > 1
        if choice.visible:
            choice.options = options
            if selected in options and choice.value != selected:
                choice.value = selected

    def goal(self) -> Array:
        return self._allowed * self._holding.goal(time.monotonic())

    def wishes(self) -> Iterator[Wish]:
        while not self._wishes.empty():
            if (wish := self._wishes.get())[0] == SIT or self._allowed:
                yield wish

    def _wishing(self, wish: Callable[..., Wish]) -> Any:
        async def callback(event: Any) -> None:
            if event.client_id is not None:  # A change that `offer` made is nobody's wish.
                self._wishes.put(wish(event))

        return callback

    def _moving(self, axis: int, sign: int) -> Any:
        async def callback(event: Any) -> None:
            speed = sign * self._cap[axis] * min(self._speed.value, 100) / 100
            self._holding.hear(event.client_id, axis, speed, time.monotonic())

        return callback
