"""A policy as a sequence steps it: in the profile's order of joints, with its output watched."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sim2real.policy.output_watch import OutputWatch
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Pixels, RobotState
from sim2real.runtime.chunks import ChunkPlayer
from sim2real.runtime.inference import DelayedInference, Inference, InferenceFailed

Inferring = Callable[[Policy], Inference]
"""Says where the network of a policy with chunks runs."""


class Unfit(Exception):
    """No command can follow. It ends the script."""

    def __init__(self, hazards: dict[str, str]):
        self.hazards = hazards


class Runner(ABC):
    player: ChunkPlayer | None = None
    from_policy: np.ndarray
    """Indices that put the policy's joints into the profile's order, if they are the same."""

    @abstractmethod
    def __init__(self, policy: Policy, profile: Profile, inferring: Inferring): ...

    @abstractmethod
    def reset(self, held: Array | None = None) -> None:
        """Before the policy takes over from the targets that are `held`."""

    @abstractmethod
    def act(self, state: RobotState, goal: Array) -> Array:
        """The command's table."""


class Ordered(Runner):
    def __init__(self, policy: Policy, profile: Profile, inferring: Inferring = DelayedInference):
        self._policy, self._limit = policy, profile.allowed.torque
        contract = policy.contract
        self._to_policy = contract.positions_in(profile.joints)
        self.from_policy = np.argsort(self._to_policy)
        self._watch = OutputWatch(contract, profile)
        self.player = ChunkPlayer(contract, profile, inferring(policy)) if contract.chunk else None

    def reset(self, held: Array | None = None) -> None:
        """Until its first chunk comes, a policy with chunks keeps the targets that are `held`."""
        self._policy.reset()
        self._watch.reset()
        if self.player:
            self.player.reset(self._policy.default_pose if held is None else held[self._to_policy])

    def act(self, state: RobotState, goal: Array) -> Array:
        policy = self._policy
        if policy.contract.height_scan and state.height_scan is None:
            raise Unfit({"stale_scan": "no height map has come"})
        own = replace(
            state,
            joint_positions=state.joint_positions[self._to_policy],
            joint_velocities=state.joint_velocities[self._to_policy],
        )
        command = self._play(self.player, own, goal) if self.player else policy.act(own, goal)
        table = command.table()[:, self.from_policy]
        if hazards := self._watch.update(policy.output, policy.unclipped):
            raise Unfit(hazards)
        table[-1] = np.minimum(table[-1], self._limit)
        return table

    def _play(self, player: ChunkPlayer, state: RobotState, goal: Array) -> JointCommand:
        policy = self._policy

        def look() -> dict[str, Pixels]:
            if not all(map(state.frame, policy.contract.all_cameras)):
                raise Unfit({"stale_image": "no frame has reached the policy"})
            return policy.look(state)

        try:
            return policy.command(player.step(policy.observe(state, goal), look, self._judge))
        except InferenceFailed as failure:
            raise Unfit({"inference_failed": str(failure)}) from None

    def _judge(self, chunk: Array) -> None:
        contract = self._policy.contract
        outputs = np.zeros((len(chunk), len(contract.joints)))
        outputs[:, contract.driven] = chunk
        with np.errstate(invalid="ignore"):
            targets = contract.origin + contract.action.scale * outputs
        if hazards := self._watch.flaws(outputs, targets):
            raise Unfit(hazards)
