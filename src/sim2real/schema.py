"""Turning YAML that people type into typed, frozen objects, or into one clear refusal."""

import fnmatch
import json
import math
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import numpy.typing as npt
import pydantic
from pydantic import AfterValidator, PlainSerializer, PlainValidator, ValidationInfo
from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode, YAMLError

from sim2real.errors import Refusal, suggest
from sim2real.files import read_text

MAX_VALUES = 200_000  # Aliases let a small file expand without bound.
MAX_JOINTS = 128
_FIXES = (
    ("'\\t'", "Indent with spaces, not tabs."),
    ("'`'", "Remove the ``` lines around the YAML."),
    ("undefined alias", 'Put a pattern in quotes: "*_calf_joint".'),
    ("expected alphabetic or numeric", 'Put a pattern in quotes: "*".'),
)


class Foreign(pydantic.BaseModel):
    """Part of another program's file, whose further keys are of no concern."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False)


class Section(pydantic.BaseModel):
    """Part of a configuration file: frozen, finite, and with no unknown key."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_typed(cls, data: Any) -> Any:
        """Pydantic would take `true` for 1, and would not take "1" for format 1."""
        if not isinstance(data, dict):
            return data
        for key, field in cls.model_fields.items():
            if isinstance(data.get(key), bool) and field.annotation in (int, float):
                raise ValueError(f"{key} should be a number, not {str(data[key]).lower()}")
        return {**data, "format": _version(data["format"])} if "format" in data else data


def _version(value: Any) -> Any:
    is_number = isinstance(value, str) and value.isdecimal() and len(value) < 10
    return int(value) if is_number else value


S = TypeVar("S", bound=pydantic.BaseModel)


def number(value: Any) -> float:
    """A finite number, quoted or not."""
    try:
        if not isinstance(value, bool) and math.isfinite(result := float(value)):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"expected a finite number such as 0.5, not {value!r:.60}")


def spread(value: Any, joints: Sequence[str]) -> list[Any]:
    """One entry for each joint, from a map by name or by pattern such as `*_calf_joint`.

    A joint's own name wins over patterns, and a longer pattern over a shorter one.
    """
    entries: dict[str, Any] = {}
    for key in sorted(value, key=lambda key: (key in joints, len(str(key)))):
        matches = [key] if key in joints else fnmatch.filter(joints, str(key))
        if not matches:
            raise ValueError(f"'{key}' matches no joint. {suggest(str(key), joints)}")
        entries.update(dict.fromkeys(matches, value[key]))
    if missing := [joint for joint in joints if joint not in entries]:
        raise ValueError(f"no value for {', '.join(missing)}. Add them, or a '*' entry")
    return [entries[joint] for joint in joints]


def _frozen(values: Any) -> npt.NDArray[np.float64]:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def _joints(info: ValidationInfo) -> Sequence[str]:
    return (info.context or {}).get("joints") or ["*"]


def _per_joint(value: Any, info: ValidationInfo) -> npt.NDArray[np.float64]:
    joints = _joints(info)
    if isinstance(value, dict):
        value = spread(value, joints)
    elif not isinstance(value, list | tuple | np.ndarray):
        value = [value] * len(joints)
    if len(value) != len(joints):
        raise ValueError(
            f"{len(value)} values for {len(joints)} joints. "
            "Give one for each joint, a single number, or a map by joint name"
        )
    return _frozen([number(entry) for entry in value])


def number_range(value: Any) -> tuple[float, float]:
    """[low, high], or one number for both."""
    if not isinstance(value, list | tuple | np.ndarray):
        value = (value, value)
    if len(value) != 2 or number(value[0]) > number(value[1]):
        raise ValueError(f"expected [low, high] with low ≤ high, not {value!r:.60}")
    return number(value[0]), number(value[1])


def _per_joint_range(value: Any, info: ValidationInfo) -> npt.NDArray[np.float64]:
    joints = _joints(info)
    if isinstance(value, dict):
        value = spread(value, joints)
    elif not (isinstance(value, list) and len(value) == len(joints) and isinstance(value[0], list)):
        value = [value] * len(joints)
    return _frozen([number_range(entry) for entry in value])


def _axes_range(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 3 and isinstance(value[0], list | tuple):
        return tuple(map(number_range, value))
    return number_range(value)


def _not_negative(values: Any) -> Any:
    if np.min(values) < 0:
        raise ValueError("must not be negative")
    return values


def _positive(values: Any) -> Any:
    if np.min(values) <= 0:
        raise ValueError("must be greater than 0")
    return values


_AS_LIST = PlainSerializer(lambda array: array.tolist())
NotNegative = AfterValidator(_not_negative)
Positive = AfterValidator(_positive)

Number = Annotated[float, PlainValidator(number)]
PositiveNumber = Annotated[Number, Positive]
NotNegativeNumber = Annotated[Number, NotNegative]
Range = Annotated[tuple[float, float], PlainValidator(number_range), PlainSerializer(list)]
AxesRange = Annotated[
    tuple[Any, ...], PlainValidator(_axes_range), PlainSerializer(lambda r: np.array(r).tolist())
]
"""One range for x, y and z alike, or a list of three."""
PerJoint = Annotated[npt.NDArray[np.float64], PlainValidator(_per_joint), _AS_LIST]
"""(joints,), written as a list, one number, or a map by name or pattern."""
PerJointRange = Annotated[npt.NDArray[np.float64], PlainValidator(_per_joint_range), _AS_LIST]
"""(joints, 2), written as one [low, high], or a map of them by name or pattern."""


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not 1 <= len(names) <= MAX_JOINTS:
        raise ValueError(f"list between 1 and {MAX_JOINTS} names")
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{', '.join(twice)} is listed twice. List each once")
    return names


Names = Annotated[tuple[str, ...], AfterValidator(_distinct)]


def _plain_spaces(text: str) -> str:
    """Text that is pasted from a web page has no-break spaces."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def parse_yaml(text: str, source: str) -> dict[str, Any]:
    """The mapping in a YAML 1.2 text. No tag is run, and a repeated key is refused."""
    try:
        data = YAML(typ="safe", pure=True).load(_plain_spaces(text))
    except (YAMLError, RecursionError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = " ".join(str(getattr(error, "problem", None) or error).split())[:200]
        fix = next((fix for sign, fix in _FIXES if sign in problem), "Correct the YAML there.")
        raise Refusal(f"{source}{place}: {problem}. {fix}") from error
    if not isinstance(data, dict):
        raise Refusal(f"{source} holds no 'key: value' lines. Check that it is the right file.")
    pending: list[Any] = [data]
    count = 0
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            count += len(item)
            pending.extend(item.values() if isinstance(item, dict) else item)
        if count > MAX_VALUES:
            raise Refusal(f"{source} expands to over {MAX_VALUES} values. Remove nested aliases.")
    return data


def parse_typed(text: str, source: str) -> dict[str, Any]:
    """As `parse_yaml`, for what a person typed: a forgotten value does not pass for `null`."""
    data = parse_yaml(text, source)
    pending = [YAML(typ="safe", pure=True).compose(_plain_spaces(text))]
    for node in pending:
        if isinstance(node, SequenceNode):
            pending.extend(node.value)
        for key, value in node.value if isinstance(node, MappingNode) else ():
            if isinstance(value, ScalarNode) and not value.value and not value.style:
                problem = f"the key '{key.value}' has no value. Give it one, or remove it."
                if node.flow_style and str(key.value).isdecimal():
                    problem = f"unknown key '{key.value}'. Write decimals with a point, as in 0.5."
                raise Refusal(f"{source}, line {key.start_mark.line + 1}: {problem}")
            pending.append(value)
    return data


def parse_json(text: str, path: Path, fix: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not JSON ({error}). {fix}") from None
    if not isinstance(data, dict):
        raise Refusal(f"{path} holds no JSON object. {fix}")
    return data


def load_yaml(path: Path, what: str) -> dict[str, Any]:
    """The mapping in a typed YAML file of at most 1 MB."""
    return parse_typed(read_text(path, what), str(path))


def validate(model: type[S], data: Any, source: str, joints: Sequence[str] | None = None) -> S:
    """Build `model` from parsed data. Per-joint values follow `joints`, or the data's own list."""
    if joints is None and isinstance(data, dict) and isinstance(data.get("joints"), list | tuple):
        joints = [str(name) for name in data["joints"][:MAX_JOINTS]]
    try:
        return model.model_validate(data, context={"joints": joints})
    except pydantic.ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
        raise Refusal(f"{source}: {_explain(model, first)}") from None


def require_format(data: dict[str, Any], newest: int, source: str) -> None:
    """Refuse a file that a later release wrote, before its new keys look like mistakes."""
    version = _version(data.get("format", newest))
    if isinstance(version, int) and version > newest:
        raise Refusal(
            f"{source} has format {version}, and this sim2real reads up to {newest}. "
            "Upgrade sim2real."
        )


def _explain(model: type[pydantic.BaseModel], error: Any) -> str:
    location = error["loc"]
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")
    if error["type"] == "invalid_key":
        return f"unknown key '{error['input']}'. Write decimals with a point, as in 0.5."
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {suggest(str(location[-1]), _keys(model, location[:-1]))}"
    if error["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    if error["input"] is None:
        return f"the key '{key}' has no value. Give it one."
    if error["type"] == "value_error":
        message = str(error["ctx"]["error"])
    elif error["type"] == "model_type":
        message = f"expected keys under it, not {error['input']!r:.60}"
    else:
        message = f"{error['msg']}, not {error['input']!r:.60}"
    return (f"{key}: " if key else "") + message + ("" if message[-1] in ".?" else ".")


def _keys(model: type[pydantic.BaseModel], location: Sequence[Any]) -> list[str]:
    for part in location:
        if field := model.model_fields.get(part):
            model = _model_in(field.annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[pydantic.BaseModel] | None:
    if arguments := typing.get_args(annotation):
        return next(filter(None, map(_model_in, arguments)), None)
    is_model = isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel)
    return annotation if is_model else None
