"""Fine-tuning whose parent and child meet the same robots, drawn about the twin."""

from dataclasses import replace

from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.continued import Continued
from sim2real.evaluate.scenario import play_all
from sim2real.evaluate.task import task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.sim.twin_trust import doubt

SIMULATED = "These are simulated, on the twin."


class OnTwin(Continued):
    """It has learned from the twin alone, so its gain must show there."""

    usual_runs: int
    engine: str
    _doubt: str | None = None  # about a twin that was fitted here

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        runs = range(self.choices.runs or self.usual_runs)
        own = task_of(child).scenario(self.policy, self.profile, self.engine)
        own = replace(own, twin=self.twin)
        before, after = play_all([(own, runs), (replace(own, policy=child), runs)], workers)
        why = self._doubt or (doubt(self.twin) if self.twin else None)
        return Comparison(before, after, self.usual_runs, True, SIMULATED, None, why)
