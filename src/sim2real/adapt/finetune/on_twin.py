"""Fine-tuning whose parent and child meet the same robots, drawn about the twin."""

from dataclasses import replace

from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.continued import Continued
from sim2real.evaluate.scenario import play_all
from sim2real.evaluate.task import task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.sim.twin_trust import POOR_REPLAY

SIMULATED = "These are simulated, on the twin."


class OnTwin(Continued):
    usual_runs: int
    engine: str

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        runs, log = range(self.choices.runs or self.usual_runs), self.twin and self.twin.log
        own = task_of(child).scenario(self.policy, self.profile, self.engine)
        own = replace(own, twin=self.twin)
        before, after = play_all([(own, runs), (replace(own, policy=child), runs)], workers)
        doubt = POOR_REPLAY if log and log.poor else None
        return Comparison(before, after, self.usual_runs, False, SIMULATED, None, doubt)
