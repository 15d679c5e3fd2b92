"""The side panel: the mode and hazards, velocities, torques and the camera."""

import html
import time
from collections import deque
from typing import Any

import numpy as np
import viser

from sim2real.evaluate.snapshot import Snapshot
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

PERIOD = 0.2  # s between its updates
WINDOW = 10.0  # s of velocities
COLOURS = ("#1c7ed6", "#2f9e44", "#e8590c")
_AXES = ("forward, m/s", "left, m/s", "turn, rad/s")
LARGEST_IMAGE = 480  # pixels wide


class Text:
    """Lines of plain text. viser's Markdown would run what is between braces."""

    def __init__(self, server: viser.ViserServer, style: str = "", order: float | None = None):
        self._handle, self._style = server.gui.add_html("", order=order), style

    def show(self, *lines: str) -> None:
        body = "<br>".join(map(html.escape, filter(None, lines)))
        style = f"padding: 0 0.75em 0.4em; font-size: 0.85em; {self._style}"
        self._handle.content = f'<div style="{style}">{body}</div>' if body else ""


def plot(server: viser.ViserServer, across: str, series: list[dict[str, Any]]) -> Any:
    empty = tuple(np.zeros((1 + len(series), 1)))
    own: Any = ({"label": across}, *series)
    return server.gui.add_uplot(
        empty, own, scales={"x": {"time": False}}, legend={"live": False}, height=170
    )


class Panel:
    """Controls that are added before `add_readings` stand above those."""

    def __init__(self, server: viser.ViserServer, profile: Profile):
        self._server, self._profile, self._shown = server, profile, 0.0
        self._state = Text(server, "font-weight: bold; font-size: 1.1em")
        # Last, so that no button moves under the pointer when a hazard comes.
        self._hazards: Text | None = None
        self._past: deque[Array] = deque()

    def add_readings(self) -> None:
        gui, profile = self._server.gui, self._profile
        self._hazards = Text(self._server, "color: #c92a2a")
        self._camera = gui.add_image(np.zeros((1, 1, 3), np.uint8), label="Camera", visible=False)
        self._image: Any = None
        self._flight = Text(self._server)
        with gui.add_folder("Velocity: commanded (dashed) and measured", visible=profile.walks):
            self._velocities = Text(self._server)
            measured = [
                {"label": axis, "stroke": c} for axis, c in zip(_AXES, COLOURS, strict=True)
            ]
            commanded = [each | {"label": "commanded", "dash": (5, 4)} for each in measured]
            self._plot = plot(self._server, "s", [*measured, *commanded])
        with gui.add_folder("Torque, in % of its limit", visible=not profile.rotors):
            self._strongest = Text(self._server)
            self._torques: list[Any] = [
                gui.add_slider(
                    name.removesuffix("_joint"), -100, 100, 1, 0, marks=(), disabled=True
                )
                for name in profile.joints
            ]

    def say(self, state: str, *hazards: str) -> None:
        self._state.show(state)
        if self._hazards:
            self._hazards.show(*hazards)

    def remember(self, snapshot: Snapshot) -> None:
        """For the plot of the velocities. A step back in time begins it anew."""
        past, unknown = self._past, np.full(3, np.nan)
        if past and snapshot.time < past[-1][0]:
            past.clear()
        if not past or snapshot.time > past[-1][0]:
            own = (unknown if each is None else each for each in (snapshot.velocity, snapshot.goal))
            past.append(np.concatenate([[snapshot.time], *own]))
        while past[0][0] < snapshot.time - WINDOW:
            past.popleft()

    def show(self, snapshot: Snapshot, at_once: bool = False) -> None:
        self.remember(snapshot)
        if time.monotonic() - self._shown < PERIOD and not at_once:
            return
        self._shown = time.monotonic()
        self.say(snapshot.state.replace("_", " "), *snapshot.hazards)
        if self._profile.rotors:
            place = zip("xyz", snapshot.base(self._profile)[0].round(2) + 0.0, strict=True)
            self._flight.show(", ".join(f"{axis} {_number(value)} m" for axis, value in place))
        if self._profile.walks:
            self._plot.data = tuple(np.array(self._past).T)
            _, *values = self._past[-1].round(2) + 0.0
            rows = zip(_AXES, values[:3], values[3:], strict=True)
            self._velocities.show(*(f"{axis}: {_number(a)} of {_number(b)}" for axis, a, b in rows))
        self._show_torques(snapshot)
        if (image := snapshot.image) is not None and image is not self._image:
            self._image, every = image, -(-image.shape[1] // LARGEST_IMAGE)
            times = max(1, LARGEST_IMAGE // image.shape[1])
            self._camera.image = image[::every, ::every].repeat(times, 0).repeat(times, 1)
            self._camera.visible = True

    def _show_torques(self, snapshot: Snapshot) -> None:
        torques, profile = snapshot.torques, self._profile
        if torques is None or not np.isfinite(torques).any():
            self._strongest.show("The robot reports no torques.")
            return
        limits = profile.allowed.torque
        if snapshot.limits is not None:
            limits = np.where(snapshot.limits > 0, np.fmin(snapshot.limits, limits), limits)
        shares = np.nan_to_num(100 * torques / limits).clip(-999, 999).round().astype(int)
        for slider, share in zip(self._torques, shares.tolist(), strict=True):
            slider.value = share
        j = int(np.abs(shares).argmax())
        unit = profile.unit(j, units.TORQUE).symbol
        self._strongest.show(
            f"Most: {profile.joints[j]}, {abs(torques[j]):.3g} of {limits[j]:.3g} {unit}"
        )


def _number(value: float) -> str:
    return f"{value:+.2f}" if np.isfinite(value) else "?"
