"""A network as another tool saved it, and the proof that its import computes the same."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, require_fetched
from sim2real.policy.camera import normalize
from sim2real.policy.contract import Camera
from sim2real.policy.network import Network, open_session
from sim2real.policy.runner import MAX_BYTES

TOLERANCE = 1e-4  # of the largest action, or of 1 if that is larger
STEPS = 64

Floats = npt.NDArray[np.float32]


@dataclass(frozen=True)
class Converted:
    model: onnx.ModelProto  # with its weights inside
    original: Callable[..., Floats]  # steps the user's own file, from a reset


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


def read_onnx(path: Path, content: bytes) -> Converted:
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
    return Converted(model, Network(open_session(path if external else content, str(path)), str(path)))


def verify(
    converted: Converted, content: bytes, size: int, source: str, camera: Camera | None = None
) -> float:
    """The largest difference over a run of random observations, which also tries any memory."""
    random, network, steps = np.random.default_rng(0), Network(content, source), []
    for row in random.normal(0, 0.5, (STEPS, 1, size)).astype(np.float32):
        inputs = [row]
        if camera:
            pixels = random.integers(0, 256, (1, *camera.shape[1:], 3), np.uint8)
            inputs.append(normalize(pixels, camera))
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
