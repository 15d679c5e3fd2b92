"""Which way of fine-tuning an arm a method stands for."""

from collections.abc import Sequence

from sim2real.adapt.finetune.choices import Choices
from sim2real.bags.log import Log
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin
from sim2real.tasks.tabletop.adaptation.adaptation import ArmAdaptation
from sim2real.tasks.tabletop.adaptation.imitating import ArmImitation
from sim2real.tasks.tabletop.adaptation.tuning import ArmTuning


def tuning_for(
    policy: Policy, profile: Profile, logs: Sequence[Log], choices: Choices, twin: Twin | None
) -> ArmTuning:
    kind = ArmImitation if choices.method == "imitate" else ArmAdaptation
    return kind(policy, profile, logs, choices, twin)
