"""The buttons. What they ask for is done by whoever polls, but for the e-stop."""

import queue
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import viser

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
_SPEEDS = {"20%": 0.2, "40%": 0.4, "70%": 0.7, "100%": 1.0}  # of the top speed
PICK, CANCEL = "Pick a goal", "Cancel"
PICKING = 10.0  # s
CHOICES = {"policy": "policy/select", "task": "policy/task"}
Wish = tuple[str, str | None]
"""A service, or a topic and its text."""


class Steering:
    """Callbacks are coroutines, so that they run in the order of their messages.

    It has buttons alone: while a field or a list has the focus, viser passes on no key.
    """

    def __init__(self, server: viser.ViserServer, cap: Sequence[float], estop: Callable[[], None]):
        """`cap` is the largest vx, vy and yaw rate, or empty for a robot that takes none."""
        gui, self._holding = server.gui, Holding()
        self._wishes: queue.SimpleQueue[Wish] = queue.SimpleQueue()
        self._allowed, self._cap = False, cap
        self._picking: tuple[int, float] | None = None  # the tab, and until when
        self._ray: tuple[Any, Any] | None = None

        async def stop(_: Any) -> None:
            self._holding, self._picking, self._ray = Holding(), None, None
            estop()

        button = gui.add_button("E-STOP", color="red", hint="Or press Escape")
        button.on_click(stop)
        # At the press, and often: of the messages of 50 ms, the page sends only the last.
        button.on_hold(stop, callback_hz=100)
        gui.add_command("E-stop", hotkey="escape").on_trigger(stop)
        gui.add_button("Sit down").on_click(self._wishing(lambda _: (SIT, None)))
        with gui.add_folder("Steer", visible=False) as self._folder:
            calls = gui.add_button_group("Robot", list(_CALLS))
            calls.on_click(self._wishing(lambda event: (_CALLS[event.target.value], None)))
            self._choices: dict[str, Any] = {
                name: gui.add_button_group(name, ["-"], visible=False) for name in CHOICES
            }
            for name, choice in self._choices.items():
                choice.on_click(self._wishing(lambda e, n=name: (CHOICES[n], e.target.value)))
            with gui.add_folder("Hold to drive", visible=bool(cap)):
                self._speed = speed = gui.add_button_group("Speed: 40%", list(_SPEEDS))
                speed.on_click(lambda _: setattr(speed, "label", f"Speed: {speed.value}"))
                for label, (axis, sign) in _MOVES.items():
                    gui.add_button(label, color="gray").on_hold(self._moving(axis, sign), RATE)
            self._navigation = gui.add_button_group("Navigation", [PICK, CANCEL], visible=False)
        self.reply = Text(server)

        @self._navigation.on_click
        async def _(event: Any) -> None:
            self._ray, picking = None, event.target.value == PICK
            self._picking = (event.client_id, time.monotonic() + PICKING) if picking else None
            self.reply.show(f"Click the floor within {PICKING:g} s." * picking)
            if not picking:
                self._wishes.put(("navigation/cancel", None))

        def pick(event: Any) -> None:
            if (picking := self._picking) and picking[0] == event.client_id:
                in_time = time.monotonic() < picking[1]
                self._ray = (event.ray_origin, event.ray_direction) if in_time else None
                self._picking = None
                self.reply.show("")

        server.scene.remove_click_callback()
        server.scene.on_click()(pick)

    def lose(self, tab: int) -> None:
        self._holding.lose(tab)

    def allow(self, allowed: bool) -> None:
        """Hiding the buttons is a courtesy. What decides is this."""
        self._allowed = self._folder.visible = allowed

    def offer(self, name: str, options: Sequence[str], selected: str) -> None:
        choice = self._choices[name]
        choice.visible = len(options) > 1
        if choice.visible:
            choice.options, choice.label = tuple(options), f"{name.capitalize()}: {selected}"

    def show_navigation(self, state: str) -> None:
        """It is empty without a navigator."""
        self._navigation.visible, self._navigation.label = bool(state), state

    def picked(self) -> tuple[Any, Any] | None:
        """Once: the origin and direction of the ray that was clicked for a goal."""
        ray, self._ray = self._ray, None
        return ray if self._allowed else None

    def goal(self) -> Array:
        return self._allowed * self._holding.goal(time.monotonic())

    def wishes(self) -> Iterator[Wish]:
        while not self._wishes.empty():
            if (wish := self._wishes.get())[0] == SIT or self._allowed:
                yield wish

    def _wishing(self, wish: Callable[..., Wish]) -> Any:
        async def callback(event: Any) -> None:
            self._picking = self._ray = None
            self._wishes.put(wish(event))

        return callback

    def _moving(self, axis: int, sign: int) -> Any:
        async def callback(event: Any) -> None:
            share = _SPEEDS.get(self._speed.label.removeprefix("Speed: "), 0)
            speed = sign * share * (self._cap[axis] if self._cap else 0)
            self._holding.hear(event.client_id, axis, speed, time.monotonic())

        return callback
