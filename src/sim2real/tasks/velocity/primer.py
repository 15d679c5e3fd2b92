"""A fixed stepping motion that the network's output is added to, so that it need not discover one.

It follows from the kinematics, the goal and the gait's clock alone (after Iscen et al., 2018).
"""

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.tasks.velocity.gait import Gait

LEAD = 0.04  # s by which the legs trail their targets
SOLE = 0.2  # of the standing height: the length by which a foot's turn is weighed against its place


class Primer(nn.Module):
    """A sum of motions, each a half wave of the clock × (1 or one axis of the goal) × a task."""

    def __init__(self, gait: Gait, contract: Contract, profile: Profile):
        super().__init__()
        keys, (places, scales) = gait.keys, _places(gait, contract)
        angle = 2 * np.pi * keys.frequency * LEAD
        sine, cosine = (np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))
        x, y, _ = gait.stance.T
        # A foot on the ground goes back by the goal times half a cycle: twice its amplitude.
        strides = np.zeros((3, len(x), 6))  # of each foot's position, and then its turn
        strides[0, :, 0], strides[1, :, 1], strides[2, :, 0], strides[2, :, 1] = 1, 1, -y, x
        strides[2, :, 5] = SOLE * gait.height
        strides /= 4 * keys.frequency
        inputs = np.eye(len(places) + 1)  # sine, cosine, goal, tasks, and a last one that is 1
        waves, factors, gates, feet = [], [], [], []
        for index, pattern in enumerate(gait.patterns):
            for sign in (1, -1):
                lift = np.outer(pattern == sign, (0, 0, gait.lift, 0, 0, 0))
                motions = [(sine, -1, lift)]
                motions += [
                    (cosine, 2 + a, -sign * pattern[:, None] * strides[a]) for a in range(3)
                ]
                for wave, factor, motion in motions:
                    waves.append(sign * np.array(wave) @ inputs[:2])
                    factors.append(inputs[factor])
                    gates.append(inputs[5 + index if len(gait.patterns) > 1 else -1])
                    feet.append(motion.ravel())
        jacobian = _jacobian(contract.default_pose, profile)
        actions = np.array(feet) @ np.linalg.pinv(jacobian).T / contract.action.scale
        actions = actions[:, contract.driven]
        self._places = nn.Buffer(torch.from_numpy(places))
        self._parts = nn.Buffer(
            torch.tensor(np.array([waves, factors, gates]) / [*scales, 1]).float()
        )
        self._actions = nn.Buffer(torch.tensor(keys.primer * actions).float())

    def forward(self, observation: Tensor) -> Tensor:
        x = observation.index_select(1, self._places)
        waves, factors, gates = (torch.addmm(p[:, -1], x, p[:, :-1].T) for p in self._parts)
        return (waves.relu() * factors * gates) @ self._actions


def _places(gait: Gait, contract: Contract) -> tuple[np.ndarray, Array]:
    """Where the newest clock, goal and task lie in the observation, and their scales."""
    observer, terms = Observer(contract), contract.observation
    ends = np.cumsum(observer.term_sizes)
    parts = np.split(np.argsort(observer.layout)[: observer.frame_size], ends[:-1])
    found = {
        t.term: (part, np.broadcast_to(t.scale, len(part)))
        for t, part in zip(terms, parts, strict=True)
    }
    needed = ["gait_clock", "goal", *(["task"] if len(gait.patterns) > 1 else [])]
    for name in needed:
        if name not in found or not found[name][1].all():
            raise Refusal(f"gait.primer needs '{name}' observed. Add the term, or set it to 0.")
    places, scales = zip(*(found[name] for name in needed), strict=True)
    return np.concatenate(places), np.concatenate(scales)


def _jacobian(pose: Array, profile: Profile) -> Array:
    """(feet × 6, joints): how the feet move and turn with the joints, at the default pose.

    The turn counts only on a leg with an ankle, which can keep its sole level.
    """
    legs, motion = profile.legs, profile.legs.motion(pose)
    jacobian = np.zeros((len(profile.feet), 6, len(pose)))
    for foot, link in enumerate(profile.feet):
        depth = len(profile.description.chain(link))
        turning = motion.angular[foot] * SOLE * profile.base_height(pose) * (depth > 3)
        slopes = np.vstack([motion.linear[foot], turning])
        jacobian[foot][:, legs.joints[foot, :depth]] = slopes[:, :depth]
    return jacobian.reshape(-1, len(pose))
