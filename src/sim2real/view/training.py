"""A training's folder: its newest policy at its task, and its curves."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import viser
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sim2real.errors import Refusal
from sim2real.evaluate.scenario import usual_engine
from sim2real.evaluate.snapshot import Snapshot
from sim2real.evaluate.task import task_of
from sim2real.learn.folder import POLICY, TENSORBOARD
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.view.panel import COLOURS, Panel, Text, plot
from sim2real.view.scene import Scene

PERIOD = 0.04  # s between snapshots
LOOK = 2.0  # s between looks at the folder
MOST_POINTS = 1000


class _Interrupted(Exception):
    """The episode is of an old policy, or nobody watches it."""


class _Curves:
    def __init__(self, server: viser.ViserServer, folder: Path):
        self._log = EventAccumulator(str(folder), size_guidance={"scalars": MOST_POINTS})
        self._folder = folder
        self._choice = server.gui.add_dropdown("Curve", ["-"])
        self._plot = plot(
            server, "million steps", [{"label": "by million steps", "stroke": COLOURS[0]}]
        )
        self.steps = 0

    def update(self) -> None:
        if not self._folder.is_dir() or not (names := self._log.Reload().Tags()["scalars"]):
            return
        self._choice.options = sorted(
            names, key=lambda name: ("/" in name, "reward" not in name, name)
        )
        points = self._log.Scalars(self._choice.value)
        self.steps = points[-1].step
        self._plot.data = tuple(np.array([(point.step / 1e6, point.value) for point in points]).T)


class TrainingView:
    """It simulates only while a browser watches, since that takes from the training's cores."""

    def __init__(self, server: viser.ViserServer, folder: Path, profile: Profile):
        self._server, self._folder, self._profile = server, folder, profile
        self._title = Text(server)
        self._scene, self._panel = Scene(server, profile), Panel(server, profile)
        self._curves = _Curves(server, folder / TENSORBOARD)
        self._panel.add_readings()
        self._looked = self._shown = -math.inf
        self._due = 0.0

    def run(self, stop: Callable[[], bool]) -> None:
        numbers = itertools.count()
        while not stop():
            time.sleep(0.2)
            if not self._server.get_clients():
                continue
            self._look()
            try:
                with contextlib.suppress(_Interrupted):
                    self._play(next(numbers), stop)
            except Refusal as refusal:
                self._panel.say("waiting for a policy", str(refusal))

    def _play(self, number: int, stop: Callable[[], bool]) -> None:
        policy = Policy.load(self._folder / POLICY)
        steps = policy.contract.provenance.get("steps", 0)
        self._title.show(f"{self._folder}: the policy after {steps:,} steps, on the nominal robot")

        def watch(loop: ControlLoop) -> None:
            if 0 <= loop.now - self._shown < PERIOD:
                return
            if stop() or not self._server.get_clients():
                raise _Interrupted
            self._shown, self._due = loop.now, max(self._due + PERIOD, time.monotonic())
            time.sleep(max(self._due - time.monotonic(), 0))
            with self._server.atomic():
                self._scene.show(snapshot := Snapshot.of(loop))
                self._panel.show(snapshot)
            self._look()

        scenario = task_of(policy).scenario(policy, self._profile, usual_engine())
        replace(scenario, robots="nominal", watch=watch).play(number)

    def _look(self) -> None:
        if time.monotonic() - self._looked > LOOK:
            self._looked = time.monotonic()
            self._curves.update()
