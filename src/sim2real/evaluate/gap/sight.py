"""The gap in what a policy's image encoder makes of recorded and of rendered frames."""

import numpy as np
import onnx
import onnxruntime

from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.measure import Gap
from sim2real.evaluate.gap.posing import Patches, Stage
from sim2real.policy.camera import normalize
from sim2real.policy.network import IMAGE_INPUT
from sim2real.policy.runner import Policy
from sim2real.robot.state import Pixels
from sim2real.sim.parameters import TUNING

RUNS = 6


def counterparts(footage: Footage, stage: Stage) -> list[Pixels]:
    """The same moments, once for each of a few simulated robots."""
    objects, random = (
        stage.objects(footage, Patches.of(footage.pixels, stage.workplace.object.colour)),
        np.random.default_rng(TUNING),
    )
    return [stage.frames(footage.positions, objects, random) for _ in range(RUNS)]


def image_gap(policy: Policy, recorded: Pixels, runs: list[Pixels]) -> Gap:
    encoder = _Encoder(policy)
    return Gap.between(encoder(recorded), [encoder(run) for run in runs])


class _Encoder:
    """All that a graph works out from the image alone and then hands on, whoever exported it."""

    def __init__(self, policy: Policy):
        assert policy.contract.camera
        self._camera, model = policy.contract.camera, onnx.load_from_string(policy.model)
        graph, seeing = model.graph, {IMAGE_INPUT}
        handed: dict[str, None] = {}
        others = {value.name for value in graph.input} - seeing
        others -= {constant.name for constant in graph.initializer}
        for node in graph.node:
            if others.intersection(node.input):
                others.update(node.output)
                handed |= dict.fromkeys(name for name in node.input if name in seeing)
            elif seeing.intersection(node.input):
                seeing.update(node.output)
        names = list(handed) or [graph.output[0].name]
        nodes = [node for node in graph.node if others.isdisjoint(node.output)]
        part = onnx.helper.make_graph(
            nodes,
            "encoder",
            [value for value in graph.input if value.name == IMAGE_INPUT],
            [onnx.helper.make_empty_tensor_value_info(name) for name in names],
            graph.initializer,
        )
        model.graph.CopyFrom(part)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def __call__(self, pixels: Pixels) -> np.ndarray:
        """(frames, features)."""
        feeds = ({IMAGE_INPUT: normalize(frame[None], self._camera)} for frame in pixels)
        return np.array([np.concatenate(self._session.run(None, feed), None) for feed in feeds])
