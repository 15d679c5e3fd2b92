"""An ONNX network with one observation in, one action out, and any recurrent state between."""

from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime

from sim2real.errors import Refusal


class Network:
    """The first input is the observation and the first output the action.

    Every further input is recurrent state: it starts at zero, and is fed from the output of the
    same name with `_out` for `_in`, or else from the output in the same place.
    """

    def __init__(self, model: bytes, source: str):
        options = onnxruntime.SessionOptions()
        # A small network is fastest on one thread, and a pool would spin between steps.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            reason = " ".join(str(error).split(" : ")[-1].split())[:200].rstrip(".")
            raise Refusal(
                f"{source} is corrupt or not an ONNX model ({reason}). Copy or export it again."
            ) from error
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if (
            not inputs
            or len(outputs) < len(inputs)
            or any(i.type != "tensor(float)" for i in inputs)
        ):
            names = ", ".join(f"{i.name} ({i.type})" for i in inputs) or "none"
            raise Refusal(
                f"{source} has the inputs {names}. Export it with one float32 observation, "
                "and an output for each recurrent input."
            )
        self._input = inputs[0].name
        self._input_shape = (*_shape(inputs[0])[:-1], -1)
        width = inputs[0].shape[-1] if inputs[0].shape else None
        self.input_size: int | None = width if isinstance(width, int) else None
        self._blank = {i.name: np.zeros(_shape(i), np.float32) for i in inputs[1:]}
        names_out = [output.name for output in outputs]
        self._outputs = names_out[:1]
        for place, name in enumerate(self._blank, start=1):
            twin = name.removesuffix("_in") + "_out"
            self._outputs.append(twin if twin in names_out else names_out[place])
        self._state = self._blank

    @property
    def recurrent(self) -> bool:
        return bool(self._blank)

    def reset(self) -> None:
        self._state = self._blank

    def __call__(self, observation: npt.NDArray[np.float32]) -> npt.NDArray[np.float32]:
        """The (1, actions) output for a (1, size) observation."""
        feed = {self._input: observation.reshape(self._input_shape), **self._state}
        action, *state = self._session.run(self._outputs, feed)
        self._state = dict(zip(self._blank, state, strict=True))
        return action.reshape(1, -1)


def _shape(tensor: Any) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else 1 for size in tensor.shape)
