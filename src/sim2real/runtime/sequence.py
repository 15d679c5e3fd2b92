"""The lifecycle around a policy, or several that take turns, whatever the robot."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.policy.goal import Goals
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, RobotState
from sim2real.runtime.chunks import ChunkPlayer
from sim2real.runtime.inference import DelayedInference
from sim2real.runtime.lifecycle import Lifecycle
from sim2real.runtime.ordered import Inferring, Ordered, Runner, Unfit
from sim2real.runtime.switching import names_of, require_switchable
from sim2real.safety.limits import Limits

HAND_OVER = 0.3  # s over which one controller fades into the next


def require_recovery(recovery: Policy, policy: Policy, profile: Profile) -> None:
    """Refuse a recovery policy that cannot run beside this walking one."""
    if profile.fixed_base:
        raise Refusal(f"'{profile.name}' has a fixed base and cannot fall. Give it no recovery.")
    recovery.contract.require_kind("recovery", recovery.source)
    recovery.contract.require_fit(profile, recovery.source)
    if recovery.contract.height_scan:
        raise Refusal(
            f"{recovery.source} reads a height scan, which a fallen robot cannot rely on. "
            "Train the recovery without one."
        )
    if recovery.period != policy.period:
        raise Refusal(
            f"{recovery.source} steps every {recovery.period:g} s, and {policy.source} every "
            f"{policy.period:g} s. Train the recovery with policy.period {policy.period:g}."
        )


class Sequence(Lifecycle):
    """After each `step`, call it again in `period`: that of the policy which took it."""

    runs: type[Runner] = Ordered

    def __init__(
        self,
        profile: Profile,
        policies: tuple[Policy, ...],
        goals: Goals,
        recovery: Policy | None,
        limits: Limits,
        inferring: Inferring = DelayedInference,
    ):
        require_switchable(policies, profile)
        if recovery:
            require_recovery(recovery, policies[0], profile)
        self.policies, self.goals, self.recovery = policies, goals, recovery
        self.names = names_of(policies)
        self.selected = 0
        """The index of the policy that is asked for. It becomes `active` once that is safe."""
        super().__init__(profile, policies[0].period, limits.power)
        self._runners = [self.runs(policy, profile, inferring) for policy in policies]
        self._caps = [
            np.minimum(limits.goal, np.multiply(each.contract.goal.limit or np.inf, limits.power))
            for each in policies
        ]
        self._activate(0)
        self._now = 0.0
        self.halted = False
        """While it is set, the goal is to stand still."""
        self.explore: Callable[[], Array] | None = None
        """Gives (joints,) offsets for the targets, at each step while the policy alone runs."""
        self.noise = self._zeros
        """The offsets that the last step added."""

    @staticmethod
    @abstractmethod
    def seconds_to_sit(profile: Profile) -> float:
        """At most, from running to passive."""

    @property
    def policy(self) -> Policy:
        """The active one."""
        return self.policies[self.active]

    @property
    def player(self) -> ChunkPlayer | None:
        """The active policy's, if it has chunks."""
        return self._runner.player

    def select(self, name: str) -> None:
        """Ask for a policy. The choice outlasts a sit or a fault."""
        if name not in self.names:
            raise Refusal(f"No policy {name!r:.60} is loaded. {suggest(name[:60], self.names)}")
        self.selected = self.names.index(name)

    def select_next(self) -> str:
        """After the last comes the first. Returns its name."""
        if len(self.names) == 1:
            raise Refusal(f"Only {self.names[0]} is loaded. Give --policy once for each policy.")
        self.select(name := self.names[(self.selected + 1) % len(self.names)])
        return name

    def set_armed(self, armed: bool) -> None:
        super().set_armed(armed)
        self.recovering = False
        self.hazards: dict[str, str] = {}
        """Causes by name, once a network's output was unfit. No command follows until a stop."""
        self.goals.reset()

    def recover(self) -> None:
        """Run the recovery policy until told to sit, then stay passive. It never walks."""
        self.set_armed(False)
        self.recovering = True
        self._activate(0)  # Its period is the recovery's.

    def step(self, state: RobotState, now: float) -> JointCommand | None:
        """None if the command is withheld, for the reason in `hazards`."""
        self._state, self._now, self.noise = state, now, self._zeros
        if self._switching and self.phase is Phase.PASSIVE and not self.recovering:
            self._activate(self.selected)
        try:
            return None if self.hazards else next(self._script)
        except Unfit as unfit:
            self.hazards = unfit.hazards
            return None

    @property
    def _switching(self) -> bool:
        return self.selected != self.active

    def _activate(self, index: int) -> None:
        self.active, self._runner = index, self._runners[index]
        self.period = self.policy.period
        contract = self.policy.contract
        self.goals.use(contract.goal, self._caps[index], contract.motion)

    def _act(self, halt: bool) -> JointCommand:
        goal = self.goals.step(self._now, self.period, halt or self.halted)
        table = self._runner.act(self._state, goal)
        table[0] += self.noise
        return JointCommand(*table)


def blend(first: JointCommand, second: JointCommand, share: float) -> JointCommand:
    """A command whose torque is that share of the way from the first's to the second's."""
    table = (1 - share) * first.table() + share * second.table()
    pull = (1 - share) * first.kp * first.position + share * second.kp * second.position
    kp = table[3]
    np.divide(pull, kp, out=table[0], where=kp > 0)
    return JointCommand(*table)
