"""The files of a `pretrained_model` folder."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from sim2real.errors import Refusal, require
from sim2real.files import MEGABYTE, read_bytes, read_text
from sim2real.policy.network import Floats
from sim2real.schema import Foreign, parse_json, validate

CONFIG, WEIGHTS = "config.json", "model.safetensors"
STATE, ENVIRONMENT, ACTION = "observation.state", "observation.environment_state", "action"
LARGEST = 1024 * MEGABYTE
AGAIN = "Copy or download the whole checkpoint again."
_PLACES = ("", "pretrained_model", "last/pretrained_model", "checkpoints/last/pretrained_model")
_SERIES = ("*/pretrained_model", "checkpoints/*/pretrained_model")
_NUMBERS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4"}
Count = Annotated[int, Field(ge=1, le=100_000)]


class Feature(Foreign):
    type: str
    shape: tuple[Count, ...]


class Config(Foreign):
    """The widths are not among these, since the weights show them."""

    input_features: dict[str, Feature]
    output_features: dict[str, Feature]
    normalization_mapping: dict[str, str]
    n_obs_steps: Literal[1]
    chunk_size: Count
    n_action_steps: Count
    n_heads: Count
    pre_norm: bool
    feedforward_activation: Literal["relu", "gelu"]
    replace_final_stride_with_dilation: bool
    temporal_ensemble_coeff: float | None = None

    @property
    def cameras(self) -> dict[str, tuple[int, ...]]:
        """Each one's channels, height and width, by its key and in the network's order."""
        return {key: f.shape for key, f in self.input_features.items() if f.type == "VISUAL"}


class Checkpoint:
    def __init__(self, folder: Path):
        """`folder` is the `pretrained_model`, or one above it."""
        self.path = _located(folder)
        keys = read_object(self.path / CONFIG)
        if (kind := keys.get("type")) != "act":
            what = f"a policy of the type {kind!r:.40}" if kind else "no policy of a named type"
            raise Refusal(
                f"{self.path} holds {what}, and of LeRobot's only ACT is imported. Train with "
                "--policy.type=act, or export it as ONNX and give that file a contract."
            )
        self.config = config = validate(Config, keys, str(self.path / CONFIG))
        for key, feature in config.input_features.items():
            colour = feature.type == "VISUAL" and len(feature.shape) == 3 == feature.shape[0]
            if not colour and not (key in (STATE, ENVIRONMENT) and len(feature.shape) == 1):
                raise Refusal(
                    f"{self.path} reads {key:.80}, of shape {feature.shape}, which is neither the "
                    "joints nor a colour camera. Train it without that feature."
                )
        if ACTION not in config.output_features or len(config.output_features[ACTION].shape) != 1:
            raise Refusal(f"{self.path / CONFIG} has no row of actions. {AGAIN}")
        if not os.path.lexists(self.path / WEIGHTS):
            raise Refusal(f"{self.path} has no {WEIGHTS}, and no pickle is loaded. {AGAIN}")
        self.weights = read_tensors(self.path / WEIGHTS)

    def datasets(self) -> list[Path]:
        """Where the one that it was trained on may be, if its training's settings were kept."""
        if not (path := self.path / "train_config.json").exists():
            return []
        dataset = read_object(path).get("dataset")
        root, name = map(dataset.get, ("root", "repo_id")) if isinstance(dataset, dict) else (0, 0)
        if isinstance(root, str):
            return [Path(root)]
        cache = Path(os.environ.get("HF_HOME") or "~/.cache/huggingface") / "lerobot"
        home = Path(os.environ.get("HF_LEROBOT_HOME") or cache).expanduser()
        return [home / name] if isinstance(name, str) else []


def read_object(path: Path) -> dict[str, Any]:
    return parse_json(read_text(path, "checkpoint's file"), path, AGAIN)


def read_tensors(path: Path) -> dict[str, Floats]:
    require("safetensors", "lerobot", "Importing a LeRobot checkpoint")
    import safetensors

    try:
        stored = safetensors.deserialize(read_bytes(path, "file of weights", LARGEST))
    except safetensors.SafetensorError as error:
        raise Refusal(f"{path} is corrupt or cut short. {AGAIN}") from error
    tensors = {}
    for name, tensor in stored:
        if (kind := tensor["dtype"]) == "BF16":  # the upper half of a float32
            values = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
        elif kind in _NUMBERS:
            values = np.frombuffer(tensor["data"], _NUMBERS[kind])
        else:
            raise Refusal(f"{path} holds {name:.80} as {kind}. Save it in float32.")
        tensors[name] = values.astype(np.float32, copy=False).reshape(tensor["shape"])
    return tensors


def _located(folder: Path) -> Path:
    """A training's checkpoints are numbered with leading zeros, so the last sorts last."""
    series = [path for pattern in _SERIES for path in sorted(folder.glob(pattern), reverse=True)]
    numbered = [path for path in series if path.parent.name.isdigit()]
    for path in (*(folder / place for place in _PLACES), *numbered):
        if os.path.lexists(path / CONFIG):
            return path
    raise Refusal(
        f"{folder} is no LeRobot checkpoint: it has no {CONFIG}. Give a pretrained_model folder, "
        "the output folder of lerobot-train, or an exported network's file."
    )
