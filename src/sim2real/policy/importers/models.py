"""A network as another tool saved it, and the proof that its import computes the same."""

import io
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, require_fetched
from sim2real.policy.camera import normalize
from sim2real.policy.importers import onnx_graph
from sim2real.policy.network import Network, open_session, other_inputs, row_size
from sim2real.policy.observation import Observer
from sim2real.policy.runner import MAX_BYTES, Policy

TOLERANCE = 1e-4  # of the largest action, or of 1 if that is larger
STEPS, CHUNKS = 64, 2  # A network that gives chunks has no memory, and may be slow.
ACTION_NAMES = ("action", "actions", "continuous_actions")

Floats = npt.NDArray[np.float32]


@dataclass(frozen=True)
class Converted:
    model: onnx.ModelProto  # with its weights inside
    original: Callable[..., Floats]  # steps the user's own file, from a reset, without its noise
    sampled: bool
    state: dict[str, str] = field(default_factory=dict)  # if not all are named X_in and X_out


class Model(ABC):
    path: Path
    metadata: dict[str, str]
    width: int | None
    """The size of its main input, if it can be told."""

    @abstractmethod
    def convert(self, observer: Observer) -> Converted: ...


class OnnxModel(Model):
    def __init__(self, path: Path, content: bytes):
        self.path, self._model = path, _read_onnx(path, content)
        self.metadata = {entry.key: entry.value for entry in self._model.metadata_props}
        self._sampled = onnx_graph.take_means(self._model, str(path))
        self._session = open_session(self._model.SerializeToString(), str(path))
        self.width = next(map(row_size, other_inputs(self._session, ())[1]), None)

    def convert(self, observer: Observer) -> Converted:
        contract, source, session = observer.contract, str(self.path), self._session
        state, graph = dict(contract.state), self._model.graph
        outputs = {output.name: row_size(output) for output in session.get_outputs()}
        for each in other_inputs(session, [*contract.inputs, *state, *contract.cameras])[1][1:]:
            free = [name for name in outputs if name not in state.values()]
            if not (output := onnx_graph.feeding(graph, each.name, free)):
                raise unexplained(source, each.name, row_size(each), observer)
            state[each.name] = output
        wanted = len(contract.driven) * (contract.chunk.length if contract.chunk else 1)
        sized = [name for name, size in outputs.items() if size == wanted]
        named = [name for name in outputs if name.lower() in ACTION_NAMES]
        if set(named) & set(state.values()):
            raise Refusal(
                f"The action of {source} cannot feed its state. Give that input the term "
                "last_action, under the contract's key 'inputs'."
            )
        actions = named or [name for name in sized if name not in state.values()]
        if len(actions) > 1:
            raise Refusal(
                f"Any of the outputs {', '.join(actions)} of {source} could be the action. "
                "Export it with that one alone, or name that one 'actions'."
            )
        if actions:
            onnx_graph.put_first(graph, actions[0])
        further, model = observer.further_sizes, self._model.SerializeToString()
        original = Network(model, source, further, state, contract.cameras)
        if all(output == name.removesuffix("_in") + "_out" for name, output in state.items()):
            state = contract.state
        return Converted(self._model, original, self._sampled, state)


def unexplained(source: str, name: str, size: int | None, observer: Observer) -> Refusal:
    """The refusal of a further input of which the contract says nothing."""
    terms = "[goal]" if size == 3 else "[TERM, ...]"
    if size and size % observer.frame_size == 0:
        terms = f"{{history: {{length: {size // observer.frame_size}, order: oldest_first}}}}"
    return Refusal(
        f"{source} has the further input '{name}', and nothing shows that it is recurrent state. "
        f"Say what it holds in a file for --contract, such as: inputs: {{{name}: {terms}}}. If it "
        f"is state, name the output that feeds it: state: {{{name}: OUTPUT}}."
    )


def is_torchscript(content: bytes, source: str) -> bool:
    """Tells TorchScript from ONNX without loading either, and refuses a training checkpoint."""
    if not content.startswith((b"PK\x03\x04", b"\x80")):
        return False
    if content.startswith(b"PK"):
        try:
            names = zipfile.ZipFile(io.BytesIO(content)).namelist()
        except zipfile.BadZipFile:
            raise Refusal(f"{source} is corrupt or cut short. Copy or export it again.") from None
        if any(name.endswith("/constants.pkl") for name in names):
            return True
    raise Refusal(
        f"{source} is a training checkpoint or another archive, not an exported policy. "
        "Export it as ONNX or TorchScript first; Isaac Lab's play.py writes exported/policy.onnx."
    )


def _read_onnx(path: Path, content: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(content)
    except Exception as error:  # Protobuf's errors differ between its implementations.
        raise Refusal(
            f"{path} is corrupt, or neither ONNX nor TorchScript. Copy or export it again."
        ) from error
    external = {
        entry.value
        for tensor in model.graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }
    for name in sorted(external):
        weights = path.parent / name
        require_fetched(weights, "file of weights")
        if not weights.is_file():
            raise Refusal(f"{path} keeps its weights in {name}. Copy that file to its folder too.")
        if weights.stat().st_size > MAX_BYTES:
            raise Refusal(f"{weights} is larger than the limit of {MAX_BYTES // MEGABYTE} MB.")
    try:
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
    except (onnx.checker.ValidationError, ValueError, OSError) as error:
        raise Refusal(
            f"The weights of {path} cannot be read ({' '.join(str(error).split())[:200]}). "
            "Keep a whole copy of them in the model's own folder."
        ) from error
    return model


def verify(converted: Converted, policy: Policy) -> float:
    """The largest difference over a run of random observations, which also tries any memory."""
    contract, source, observer = policy.contract, policy.source, Observer(policy.contract)
    further = observer.further_sizes
    network = Network(policy.model, source, further, contract.state, contract.cameras)
    random, steps, count = np.random.default_rng(0), [], CHUNKS if contract.chunk else STEPS
    for row in random.normal(0, 0.5, (count, 1, observer.size)).astype(np.float32):
        images = {
            name: normalize(random.integers(0, 256, (1, *camera.shape[1:], 3), np.uint8), camera)
            for name, camera in contract.all_cameras.items()
        }
        inputs: list[Any] = [row, images] if images else [row]
        steps.append((np.ravel(converted.original(*inputs)), np.ravel(network(*inputs))))
    theirs, ours = map(np.array, zip(*steps, strict=True))
    if not np.isfinite(theirs).all():
        raise Refusal(f"{source} gives actions that are not finite. Export an earlier checkpoint.")
    difference = float(np.abs(ours - theirs).max())
    if not difference <= TOLERANCE * max(1.0, np.abs(theirs).max()):
        raise Refusal(
            f"The import's actions differ from those of {source} by {difference:.2g}, so nothing "
            "was written. Export the policy as ONNX, without sampling, from its training tool."
        )
    return difference
