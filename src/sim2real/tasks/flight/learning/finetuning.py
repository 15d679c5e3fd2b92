"""A policy that flies goes on learning on its robot's twin, and a residual for what that misses."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sim2real.adapt.finetune.on_twin import OnTwin
from sim2real.adapt.identification.flight import (
    Model,
    error,
    fit_residual,
    identify_flight,
    split,
    with_ceiling,
)
from sim2real.bags.flight_log import FlightLog, flights_in
from sim2real.evaluate.task import resolve, task_of
from sim2real.sim.twin import Twin
from sim2real.tasks.flight.learning.keys import FlightKeys


class FlightFinetuning(OnTwin):
    usual_steps, usual_runs, engine = 5_000_000, 40, "mujoco"
    twin: Twin

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._flights = [
            log if isinstance(log, FlightLog) else flights_in(log) for log in self.logs
        ]
        self._keys = self.keys(FlightKeys, f"crazyflie_{self.policy.contract.goal.kind}", {})

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        profile = self.profile
        if self.twin is None:
            say(f"Identifying from {sum(log.seconds for log in self._flights):.0f} s of flight.")
            self.twin = identify_flight(profile, self._flights).twin
        if self._flights:
            fitted, judged = split(self._flights)
            model = with_ceiling(profile, fitted, Model.of(self.twin.parameters))
            residual = fit_residual(profile, fitted, model)
            without, added = (error(profile, judged, model, own) for own in (None, residual))
            use = "is added" if added < without else "is left out"
            say(f"It predicts to {without:.3f} m, and {added:.3f} with a residual, which {use}.")
            if added < without:
                self.twin = replace(
                    self.twin, parameters=replace(self.twin.parameters, residual=residual)
                )
                self.made["residual"] = residual.round(4).tolist()
        say("Learning in the twin.")
        recipe = resolve(task_of(self.policy).training)
        self.begin(recipe(self._keys, profile, self.twin, self.policy.contract))
