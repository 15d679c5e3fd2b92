"""An ONNX network with an observation and any image in, an action out, and any state between."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime
from onnxruntime import InferenceSession as Session

from sim2real.errors import Refusal, suggest

IMAGE_INPUT = "image"
Floats = npt.NDArray[np.float32]


def open_session(model: bytes | Path, source: str) -> Session:
    options = onnxruntime.SessionOptions()
    # A small network is fastest on one thread, and a pool would spin between steps.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return Session(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        reason = " ".join(str(error).split(" : ")[-1].split())[:200].rstrip(".")
        raise Refusal(
            f"{source} is corrupt or not an ONNX model ({reason}). Copy or export it again."
        ) from error


def other_inputs(session: Session, named: Collection[str]) -> tuple[Any, list[Any]]:
    """The image input if there is one, and those beside it that are not `named`."""
    inputs = [i for i in session.get_inputs() if i.name not in named]
    image = _image_among(inputs, session.get_outputs())
    return image, [i for i in inputs if i is not image]


class Network:
    """`further` has the sizes of the inputs that follow the main one in an observation.

    Recurrent `state` starts at zero, and is fed from the output that it names. Of the inputs that
    are left, the first is the main one. Any other is state too, fed from the output of the same
    name with `_out` for `_in`, or else from that in the same place; `import` names each one.
    The action is the first output that is no state. Each of the named `cameras` has the input
    of its name.
    """

    def __init__(
        self,
        model: bytes | Session,
        source: str,
        further: Mapping[str, int] = MappingProxyType({}),
        state: Mapping[str, str] = MappingProxyType({}),
        cameras: Collection[str] = (),
    ):
        self._session = open_session(model, source) if isinstance(model, bytes) else model
        known = {i.name: i for i in self._session.get_inputs()}
        outputs = {output.name: output for output in self._session.get_outputs()}
        for names, among, what in (
            ([*further, *state, *cameras], known, "input"),
            (state.values(), outputs, "output"),
        ):
            for name in names:
                if name not in among:
                    raise Refusal(f"{source} has no {what} '{name}'. {suggest(name, among)}")
        image, inputs = other_inputs(self._session, [*further, *state, *cameras])
        self._images = {name: name for name in cameras} | ({"": image.name} if image else {})
        self.image_shapes = {
            camera: tuple(s if isinstance(s, int) else None for s in known[name].shape)
            for camera, name in self._images.items()
        }
        """By camera, with None where any size will do. An image that none names is under ""."""
        if image and (image.type != "tensor(float)" or not inputs):
            raise Refusal(
                f"{source} takes the image '{image.name}' as {image.type} beside "
                f"{len(inputs)} other inputs. Export it with a float32 observation and a "
                "float32 image."
            )
        if not inputs or any(i.type != "tensor(float)" for i in known.values()):
            listed = ", ".join(f"{i.name} ({i.type})" for i in known.values()) or "none"
            raise Refusal(
                f"{source} has the inputs {listed}. Export it with float32 inputs alone, and leave "
                "one of them to the contract's 'observation'."
            )
        self.input_size = row_size(inputs[0])
        for name, size in further.items():
            if row_size(known[name]) not in (None, size):
                raise Refusal(
                    f"{source} takes {row_size(known[name])} values in '{name}', but its contract "
                    f"builds {size}. Correct the observation or the history of inputs.{name}."
                )
        ends = [*(-np.cumsum([*further.values()][::-1], dtype=int)[::-1]).tolist(), None]
        self._fed = [
            (i.name, slice(start, end), (*_shape(i)[:-1], -1))
            for i, start, end in zip(
                [inputs[0], *map(known.__getitem__, further)], [0, *ends], ends, strict=False
            )
        ]
        feeds = dict(state)
        for place, i in enumerate(inputs[1:], start=1):
            twin = i.name.removesuffix("_in") + "_out"
            feeds[i.name] = twin if twin in outputs else [*outputs, *[""] * place][place]
        self._blank = {name: np.zeros(_shape(known[name]), np.float32) for name in feeds}
        actions = [name for name in outputs if name not in feeds.values()]
        for name, output in feeds.items():
            size = math.prod(_shape(outputs[output])) if output else 0
            if not actions or size not in (1, self._blank[name].size):
                raise Refusal(
                    f"{source} has the input '{name}', which is neither the observation nor "
                    "recurrent state. Give its terms under the contract's key 'inputs'."
                )
        self._outputs = [actions[0], *feeds.values()]
        sizes = outputs[actions[0]].shape
        self.output_size = (
            math.prod(sizes) if sizes and all(isinstance(s, int) for s in sizes) else None
        )
        """How many values the action has, if the model says."""
        self._state = self._blank

    @property
    def recurrent(self) -> bool:
        return bool(self._blank)

    def reset(self) -> None:
        self._state = self._blank

    def __call__(
        self, observation: Floats, images: Mapping[str, Floats] = MappingProxyType({})
    ) -> Floats:
        """The (1, actions) output for a (1, size) observation and (1, channels, h, w) images."""
        feed = {name: observation[:, part].reshape(shape) for name, part, shape in self._fed}
        feed |= self._state | {self._images[camera]: image for camera, image in images.items()}
        action, *state = self._session.run(self._outputs, feed)
        self._state = dict(zip(self._blank, state, strict=True))
        return action.reshape(1, -1)


def row_size(tensor: Any) -> int | None:
    """How many values an input or output has for one robot, if the model says."""
    row = tensor.shape[1:] or tensor.shape  # without the batch's axis
    return math.prod(row) if row and all(isinstance(size, int) for size in row) else None


def _image_among(inputs: list[Any], outputs: list[Any]) -> Any:
    """The input named `image`, or else a further one that is shaped like one and is no state."""
    states = [_shape(output) for output in outputs]
    shaped = [
        i
        for i in inputs
        if len(inputs) > 1
        and len(i.shape) == 4
        and (i.shape[1] in (1, 3) or i.shape[3] in (1, 3))
        and _shape(i) not in states
        and (i is not inputs[0] or len(outputs) < len(inputs))
    ]
    return next(iter([i for i in inputs if i.name == IMAGE_INPUT] + shaped), None)


def _shape(tensor: Any) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else 1 for size in tensor.shape)
