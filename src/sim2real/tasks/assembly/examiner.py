"""`check` for a policy that assembles."""

from typing import Any

from sim2real.evaluate.check.examiner import Examiner
from sim2real.evaluate.tally import Tally
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.tasks.assembly.attempts import HARMS


class AssemblyExaminer(Examiner):
    often_clamped = 1.0  # Pressing with all of the pull is how the work is done.

    def engine_for(self, policy: Policy, profile: Profile) -> str:
        return "pybullet"

    def is_harmed(self, tally: Tally[Any]) -> bool:
        return bool(tally.stops or tally.failures.keys() & HARMS)
