"""How a checkpoint scales its inputs and actions: by its processors, or by older weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.importers.lerobot.checkpoint import (
    ACTION,
    AGAIN,
    Checkpoint,
    Feature,
    read_object,
    read_tensors,
)
from sim2real.policy.network import Floats
from sim2real.schema import Foreign, validate

OLDER = ("normalize_inputs.", "normalize_targets.", "unnormalize_outputs.")
"""How the names of the statistics begin, where they lie among the weights."""
_ENDS = {"MIN_MAX": ("min", "max"), "QUANTILES": ("q01", "q99"), "QUANTILE10": ("q10", "q90")}
_RENAMING, _IDLE = "rename_observations_processor", ("to_batch_processor", "device_processor")


class _StepConfig(Foreign):
    eps: float = 1e-8
    norm_map: dict[str, str] = {}  # noqa: RUF012
    rename_map: dict[str, str] = {}  # noqa: RUF012
    normalize_observation_keys: list[str] | None = None


class _Step(Foreign):
    registry_name: str = "without a name"
    config: _StepConfig = _StepConfig()
    state_file: str | None = None


class _Pipeline(Foreign):
    steps: list[_Step]


@dataclass(frozen=True)
class Scaling:
    """value = centre + spread × normalized value."""

    centre: Floats
    spread: Floats


class Normalization:
    def __init__(self, checkpoint: Checkpoint):
        self._folder, config = checkpoint.path, checkpoint.config
        self.renamed: dict[str, str] = {}
        """The dataset's key of each feature that the network knows by another."""
        features = config.input_features | {ACTION: config.output_features[ACTION]}
        self.scalings: dict[str, Scaling] = {}
        """By the feature's key."""
        if any(name.startswith(OLDER) for name in checkpoint.weights):
            older = _StepConfig(norm_map=config.normalization_mapping)
            before = after = older, _among_weights(checkpoint.weights, features)
        else:
            before = self._processor("policy_preprocessor.json", "normalizer_processor")
            after = self._processor("policy_postprocessor.json", "unnormalizer_processor")
        self._statistics = before[1]
        for key, feature in features.items():
            self.scalings[key] = self._scaling(key, feature, *(after if key == ACTION else before))

    def samples(self, key: str) -> list[Floats]:
        """Those of a feature's mean, least and greatest that were kept."""
        names = (f"{key}.{name}" for name in ("mean", "min", "max"))
        return [self._statistics[name] for name in names if name in self._statistics]

    def _processor(self, name: str, wanted: str) -> tuple[_StepConfig, dict[str, Floats]]:
        path = self._folder / name
        if not path.exists():
            raise Refusal(
                f"{self._folder} has no normalization: neither {name}, nor any in its weights. "
                f"Without it the arm would be sent to wrong places. {AGAIN}"
            )
        steps = validate(_Pipeline, read_object(path), str(path)).steps
        for step in steps:
            self.renamed |= {new: old for old, new in step.config.rename_map.items()}
            if step.registry_name not in (wanted, _RENAMING, *_IDLE):
                raise Refusal(
                    f"{path} has the step {step.registry_name:.80}, which is not imported. "
                    "Train with ACT's own processors."
                )
        if len(found := [step for step in steps if step.registry_name == wanted]) != 1:
            raise Refusal(f"{path} has {len(found)} of {wanted}, and should have one. {AGAIN}")
        file = found[0].state_file
        return found[0].config, read_tensors(self._folder / Path(file).name) if file else {}

    def _scaling(
        self, key: str, feature: Feature, step: _StepConfig, statistics: Mapping[str, Floats]
    ) -> Scaling:
        mode, chosen = step.norm_map.get(feature.type, "IDENTITY"), step.normalize_observation_keys
        shape = (feature.shape[0], *[1] * len(feature.shape[1:]))
        if mode == "IDENTITY" or (key != ACTION and chosen is not None and key not in chosen):
            return Scaling(np.zeros(shape, np.float32), np.ones(shape, np.float32))
        if mode != "MEAN_STD" and mode not in _ENDS:
            raise Refusal(f"{self._folder} scales {key} by {mode:.40}. Train with MEAN_STD.")
        pair = [statistics.get(f"{key}.{name}") for name in _ENDS.get(mode, ("mean", "std"))]
        whole = [v for v in pair if v is not None and v.size == shape[0] and np.isfinite(v).all()]
        if len(whole) < 2:
            raise Refusal(f"{self._folder} lacks usable statistics of {key}. {AGAIN}")
        first, second = (values.reshape(shape) for values in whole)
        if mode == "MEAN_STD":
            return Scaling(first, second if key == ACTION else second + np.float32(step.eps))
        half: Floats = (np.where(second == first, step.eps, second - first) / 2).astype(np.float32)
        return Scaling(first + half, half)


def _among_weights(
    weights: Mapping[str, Floats], features: Mapping[str, Feature]
) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    for key in features:
        begins = f"{OLDER[2 if key == ACTION else 0]}buffer_{key.replace('.', '_')}."
        own = (name for name in weights if name.startswith(begins))
        found |= {f"{key}.{name.removeprefix(begins)}": weights[name] for name in own}
    return found
