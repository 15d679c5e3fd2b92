"""The keys of a task file that say how it is learned. docs/tasks.md describes each."""

from typing import Annotated, Literal

from pydantic import Field

from sim2real.envs.keys import EnvironmentKeys, Rate
from sim2real.errors import Refusal
from sim2real.robot.profile_schema import Fraction
from sim2real.schema import NotNegativeNumber, PositiveNumber, Section

FORMAT = 1
USUAL_KIND = "velocity"
MAX_VALUES = 500_000_000  # 2 GB of observations

Width = Annotated[int, Field(ge=2, le=2048, multiple_of=2)]
Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]


class NetworkKeys(Section):
    actor: Layers
    critic: Layers
    estimates: tuple[str, ...] = ()  # those of the critic's terms that the actor learns to estimate


class PpoKeys(Section):
    """A pair is the value at the start of a run and at its end."""

    robots: Annotated[int, Field(ge=2, le=65536)]
    horizon: Annotated[int, Field(ge=1, le=1000)]
    epochs: Annotated[int, Field(ge=1, le=100)]
    batches: Annotated[int, Field(ge=1, le=1000)]
    discount: Annotated[float, Field(gt=0, lt=1)]
    gae_lambda: Fraction
    noise: PositiveNumber
    entropy: tuple[NotNegativeNumber, NotNegativeNumber]
    kl: tuple[PositiveNumber, PositiveNumber]
    advantage_clip: PositiveNumber | None = None  # in mean absolute advantages
    estimation: NotNegativeNumber = 1.0  # the weight of the error of `network.estimates`
    optimizer: Literal["adam", "muon"] = "adam"


class SacKeys(Section):
    updates: Annotated[float, Field(gt=0, le=64)] = 1.0  # for each step of all robots
    batch: Annotated[int, Field(ge=2, le=65536)] = 1024
    memory: Annotated[int, Field(ge=1000)] = 200_000  # transitions
    learning_rate: Rate = 0.002
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.94
    action_limit: PositiveNumber = 1.6
    noise: PositiveNumber = 0.25  # the standard deviation that the entropy is held at


class TeacherKeys(Section):
    share: Annotated[float, Field(gt=0, lt=1)] = 0.75  # of the budget
    polish: Annotated[float, Field(ge=0, lt=1)] = 0.0  # the last share, of PPO on what is deployed
    latent: Width = 16
    encoder: Layers = (64,)
    learning_rate: tuple[Rate, Rate] = (0.002, 0.0001)  # of what learns from the teacher


class LearningKeys(EnvironmentKeys):
    """Those of every task."""

    format: Literal[1] = 1
    extends: str | None = None
    kind: str = USUAL_KIND  # of the goal
    task: str | None = None  # by its registered name, where it is not the kind's usual one
    robot: str
    minutes: PositiveNumber
    network: NetworkKeys
    ppo: PpoKeys

    def check(self, inputs: int) -> None:
        """Refuse what a policy with so many inputs cannot learn with."""
        samples = self.ppo.robots * self.ppo.horizon
        if self.ppo.batches > samples:
            raise Refusal(f"ppo.batches is more than robots × horizon. Choose at most {samples}.")
        if samples * max(inputs, 100) > MAX_VALUES:  # Each sample takes more than its inputs.
            raise Refusal("One rollout would take over 2 GB. Lower ppo.robots or ppo.horizon.")


class MethodKeys(LearningKeys):
    """Of a task that any of the methods in `learn.methods` can learn."""

    method: Literal["ppo", "sac", "student", "adaptation"] = "ppo"
    sac: SacKeys = SacKeys()
    teacher: TeacherKeys = TeacherKeys()

    def check(self, inputs: int) -> None:
        super().check(inputs)
        least = 2 * self.ppo.robots * self.ppo.horizon
        if self.method == "sac" and 2 * self.sac.memory * inputs > MAX_VALUES:
            raise Refusal("SAC's memory would take over 2 GB. Lower sac.memory.")
        if self.method == "sac" and self.sac.memory < least:
            raise Refusal(f"sac.memory must hold two rollouts. Choose at least {least}.")
        if self.method in ("student", "adaptation") and not self.critic:
            raise Refusal("A teacher sees the terms under 'critic', and there are none. List some.")
        for name in set(self.network.estimates) - set(self.critic) if self.method == "ppo" else ():
            raise Refusal(f"network.estimates has '{name}', which 'critic' lacks. Add it there.")
        if self.teacher.share + self.teacher.polish >= 1:
            raise Refusal("teacher.share and teacher.polish leave no time to teach. Lower one.")
