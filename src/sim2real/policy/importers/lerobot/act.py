"""ACT as it runs on a robot (Zhao et al., 2023: arXiv 2304.13705), as one ONNX graph.

A ResNet makes a token of each patch of each frame. A transformer encodes those with the joints
and a latent style, and decodes an action from each of a chunk's learned queries. The style is
zero once it is trained, so the encoder that infers it from a demonstration is left out.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import onnx

from sim2real.errors import Refusal
from sim2real.policy.importers.lerobot.checkpoint import ACTION, ENVIRONMENT, STATE, Checkpoint
from sim2real.policy.importers.lerobot.layers import Layers
from sim2real.policy.importers.lerobot.normalization import OLDER, Scaling
from sim2real.robot.state import Array

_PROJECTIONS = {STATE: "robot_state", ENVIRONMENT: "env_state"}


def act_model(
    checkpoint: Checkpoint, scalings: Mapping[str, Scaling], cameras: Mapping[str, str]
) -> onnx.ModelProto:
    """It takes and gives LeRobot's own units, with pixels from 0 to 1.

    Its first input is the joints, and then any environment state. `cameras` name the others, by
    their features' keys.
    """
    weights = {
        name.removeprefix("model."): values
        for name, values in checkpoint.weights.items()
        if not name.startswith((*OLDER, "model.vae_encoder"))
    }
    layers = Layers(weights, str(checkpoint.path))
    try:
        model = _Act(layers, checkpoint, scalings).model(cameras)
    except (ValueError, IndexError) as error:
        raise Refusal(
            f"The weights of {checkpoint.path} do not have the shapes of an ACT ({error})."
        ) from error
    if layers.unused:
        raise Refusal(
            f"{checkpoint.path} has weights that LeRobot's ACT has no use for, such as "
            f"{min(layers.unused):.80}. Export a changed network as ONNX, and give it a contract."
        )
    return model


def patch_places(rows: int, columns: int, width: int) -> Array:
    """(rows × columns, width): DETR's sines and cosines of each patch's row, and of its column."""
    half = np.arange(width // 2)

    def waves(count: int) -> Array:
        angles = np.arange(1, count + 1)[:, None] * 2 * math.pi / (count + 1e-6)
        return np.sin(angles / 10_000 ** (half // 2 * 2 / len(half)) + half % 2 * math.pi / 2)

    return np.hstack([np.repeat(waves(rows), columns, 0), np.tile(waves(columns), (rows, 1))])


class _Act:
    def __init__(self, layers: Layers, checkpoint: Checkpoint, scalings: Mapping[str, Scaling]):
        self._layers, self._config, self._scalings = layers, checkpoint.config, scalings

    def model(self, cameras: Mapping[str, str]) -> onnx.ModelProto:
        net, config = self._layers, self._config
        (joints,) = config.output_features[ACTION].shape
        sizes = {STATE: joints} | {k: f.shape[0] for k, f in config.input_features.items()}
        style = np.zeros((1, net.weight("encoder_latent_input_proj.weight").shape[1]))
        tokens = [net.linear(net.constant(style), "encoder_latent_input_proj")]
        places, end = [net.weight("encoder_1d_feature_pos_embed.weight")], 0
        for key, name in _PROJECTIONS.items():
            start, end = end, end + sizes.get(key, 0)
            if key in config.input_features:
                part = net.apply(
                    "Gather", STATE, net.constant(range(start, end), kind=np.int64), axis=1
                )
                tokens.append(net.linear(self._scaled(part, key), f"encoder_{name}_input_proj"))
        inputs: dict[str, tuple[int, ...]] = {STATE: (1, end)}
        patch = 16 if config.replace_final_stride_with_dilation else 32  # pixels a side
        for key, shape in config.cameras.items():
            inputs[cameras[key]] = 1, *shape
            rows, columns = (math.ceil(side / patch) for side in shape[1:])
            features = self._resnet(self._scaled(cameras[key], key))
            patches = net.apply("Transpose", net.reshaped(features, -1, rows * columns))
            tokens.append(net.linear(patches, "encoder_img_feat_input_proj"))
            places.append(patch_places(rows, columns, places[0].shape[1]).astype(np.float32))
        decoded = self._transformer(
            net.apply("Concat", *tokens, axis=0), net.constant(np.vstack(places))
        )
        scaling = self._scalings[ACTION]
        spread = net.apply("Mul", net.linear(decoded, "action_head"), net.constant(scaling.spread))
        actions, shape = (
            net.apply("Add", spread, net.constant(scaling.centre)),
            (1, config.chunk_size, joints),
        )
        return net.model(inputs, net.reshaped(actions, *shape), shape)

    def _scaled(self, x: str, key: str) -> str:
        net, scaling = self._layers, self._scalings[key]
        centred = net.apply("Sub", x, net.constant(scaling.centre))
        return net.apply("Div", centred, net.constant(scaling.spread))

    def _resnet(self, x: str) -> str:
        """Of any depth (He et al., 2016). A bottleneck strides in its middle convolution."""
        net = self._layers
        x = net.apply("Relu", net.convolved(x, "backbone.conv1", "backbone.bn1", stride=2))
        x = net.apply("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            dilated = stage == 4 and self._config.replace_final_stride_with_dilation
            for index, block in enumerate(self._each(f"backbone.layer{stage}", "conv1")):
                stride = 2 if stage > 1 and index == 0 and not dilated else 1
                depth, y = 3 if net.has(f"{block}.conv3") else 2, x
                for n in range(1, depth + 1):
                    own = (stride, 2 if dilated and index else 1) if n == depth - 1 else (1, 1)
                    y = net.convolved(y, f"{block}.conv{n}", f"{block}.bn{n}", *own)
                    y = net.apply("Relu", y) if n < depth else y
                if net.has(f"{block}.downsample.0"):
                    x = net.convolved(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
                x = net.apply("Relu", net.apply("Add", x, y))
        return x

    def _transformer(self, x: str, places: str) -> str:
        """As in DETR, places are added to each attention's queries and keys alone."""
        net = self._layers
        for layer in self._each("encoder.layers", "linear1"):
            x = self._residual(
                x, f"{layer}.norm1", partial(self._attend, f"{layer}.self_attn", places)
            )
            x = self._residual(x, f"{layer}.norm2", partial(self._feed_forward, layer))
        memory = net.normalized(x, "encoder.norm") if self._config.pre_norm else x
        asking = net.weight("decoder_pos_embed.weight")
        x, queries = net.constant(0 * asking), net.constant(asking)
        for layer in self._each("decoder.layers", "linear1"):
            own = partial(self._attend, f"{layer}.self_attn", queries)
            across = partial(self._attend, f"{layer}.multihead_attn", queries, to=(memory, places))
            for n, part in enumerate((own, across, partial(self._feed_forward, layer)), start=1):
                x = self._residual(x, f"{layer}.norm{n}", part)
        return net.normalized(x, "decoder.norm")

    def _residual(self, x: str, norm: str, part: Callable[[str], str]) -> str:
        net = self._layers
        if self._config.pre_norm:
            return net.apply("Add", x, part(net.normalized(x, norm)))
        return net.normalized(net.apply("Add", x, part(x)), norm)

    def _attend(self, layer: str, places: str, x: str, to: tuple[str, str] | None = None) -> str:
        """`to` other tokens with their places, or else to its own."""
        net = self._layers
        queries = net.apply("Add", x, places)
        keys, values = (net.apply("Add", *to), to[0]) if to else (queries, x)
        return net.attention(queries, keys, values, layer, self._config.n_heads)

    def _feed_forward(self, layer: str, x: str) -> str:
        net = self._layers
        x = net.linear(x, f"{layer}.linear1")
        x = net.gelu(x) if self._config.feedforward_activation == "gelu" else net.apply("Relu", x)
        return net.linear(x, f"{layer}.linear2")

    def _each(self, series: str, part: str) -> Iterator[str]:
        """The names of a series' numbered members, each of which has that part."""
        names = (f"{series}.{index}" for index in itertools.count())
        return itertools.takewhile(lambda name: self._layers.has(f"{name}.{part}"), names)
