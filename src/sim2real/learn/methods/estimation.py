"""An actor that also learns to estimate true values, such as its velocity (after Ji et al., 2022).

Rewards alone teach slowly what can be read from a history. The estimates are never deployed: they
only shape the hidden layer that they are read from.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.envs.mirror import Mirror
from sim2real.learn.methods.method import Method
from sim2real.learn.networks import MirroredMlp, Model, Seen, hidden_mirror


class Estimating(Model):
    def __init__(self, method: Method):
        keys, env = method.keys, method.environment
        widths, ends = keys.network.actor, method.ends("actor", "action")
        super().__init__(method.seen_table(), "actor", method.joints, widths, ends, keys.ppo.noise)
        sizes = [term(env).shape[1] for term in env.config.privileged.values()]
        chosen = np.repeat(np.isin(keys.critic, keys.network.estimates), sizes)
        columns = env.observer.frame_size + np.flatnonzero(chosen)
        self._columns = nn.Buffer(torch.from_numpy(columns), persistent=False)
        layer = max(len(widths) - 2, 0)  # Another is left to act on what this one has found out.
        if ends:
            whole = method.mirrors["critic"]
            own = Mirror(columns.searchsorted(whole.source[columns]), whole.signs[columns])
            ends = hidden_mirror(widths[layer]), own
        self.head = MirroredMlp(widths[layer], len(columns), (), ends)
        self._features = torch.zeros(())
        self.mlp[2 * layer + 1].register_forward_hook(self._keep)

    def _keep(self, _module: nn.Module, _inputs: Any, features: Tensor) -> None:
        self._features = features

    def error(self, seen: Seen, critic: Model) -> Tensor:
        """The mean square, in the critic's scaling, of its estimates when it last acted."""
        scaling, columns = critic.obs_normalizer, self._columns
        true = seen["critic"].index_select(1, columns) - scaling.mean[columns]
        scaled = true / (scaling.std[columns] + scaling.eps)
        return (self.head(self._features) - scaled).square().mean()
