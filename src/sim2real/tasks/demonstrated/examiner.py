"""`check` for a policy that cannot be rolled out."""

from collections.abc import Sequence

from sim2real.evaluate.check.examiner import Examiner
from sim2real.evaluate.check.inspection import Finding
from sim2real.policy.runner import Policy
from sim2real.tasks.demonstrated.plugin import unscorable


class DemonstratedExaminer(Examiner):
    @staticmethod
    def is_settled(policy: Policy, compared: Sequence[Finding]) -> bool:
        if not compared:
            raise unscorable(policy)
        return True
