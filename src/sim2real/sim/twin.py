"""twin.yaml: one particular robot's parameters, and how far they may be off.

`sim2real identify` writes it, and users type it. docs/identification.md describes the keys.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field
from ruamel.yaml import YAML

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Ranges
from sim2real.robot.state import Array
from sim2real.robot.units import require_within
from sim2real.sim.parameters import DRAWN, EVALUATION, Parameters, draw, nominal

FORMAT = 1
_BY_AXIS = ("com_shift", "gyro_bias", "accelerometer_bias")
_HEADER = "# One robot, as its log shows it. Units are SI. docs/identification.md has the keys.\n"

Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class Origin(schema.Section):
    """The log that a twin was fitted to, and how well it replays the part that was held out."""

    path: Text
    sha256: Text  # of the joint positions and targets that were read
    seconds: schema.NotNegativeNumber
    fixed_base: bool
    rmse_before: schema.NotNegativeNumber  # rad, of the nominal robot
    rmse_after: schema.NotNegativeNumber
    undetermined: tuple[str, ...] = ()  # as payload, com_shift/z or armature/<joint>
    poor: bool = False  # whether `identify` found the replay too poor to trust


class _Keys(schema.Section):
    format: Literal[1] = 1
    robot: Text = ""
    parameters: dict[str, Any] = Field(default_factory=dict)
    ranges: dict[str, Any] = Field(default_factory=dict)
    log: Origin | None = None


@dataclass(frozen=True, eq=False)
class Twin:
    profile: Profile
    parameters: Parameters  # the best estimate
    ranges: Ranges  # to draw robots from; they hold the best estimate
    log: Origin | None = None
    text: str = ""  # the YAML that gives all of the above

    @staticmethod
    def load(path: str | Path, profile: Profile) -> "Twin":
        path = Path(path).expanduser()
        text = read_text(path, "twin")
        schema.parse_typed(text, str(path))
        twin = Twin.parse(text, str(path), profile)
        # The ranges hold every value, but the best estimate has a push and a noise of its own.
        own = Ranges(push=twin.parameters.push, noise=twin.parameters.noise)
        for ranges in (twin.ranges, own):
            require_within(profile.build.ranges(ranges, ""), str(path))
        return twin

    @staticmethod
    def parse(text: str, source: str, profile: Profile) -> "Twin":
        """A value with no range is exact. What has neither is nominal, in the field range."""
        data = schema.parse_yaml(text, source)
        schema.require_format(data, FORMAT, source)
        if stray := [key for key in data if key in Ranges.model_fields]:
            raise Refusal(f"{source}: '{stray[0]}' belongs under 'parameters:'. Indent it there.")
        keys = schema.validate(_Keys, data, source)
        if keys.robot not in ("", profile.name):
            raise Refusal(
                f"{source} is a twin of a '{keys.robot}', and this robot is a '{profile.name}'. "
                "Give the profile that it was made for."
            )
        return Twin(profile, *_resolve(keys, profile, source), keys.log, text)

    @staticmethod
    def of(
        profile: Profile,
        values: Mapping[str, Any],
        bounds: Mapping[str, Any] | None = None,
        log: Origin | None = None,
    ) -> "Twin":
        """From quantities by name: values shaped as in `Parameters`, and bounds (..., 2)."""
        data: dict[str, Any] = {"format": FORMAT, "robot": profile.name}
        for key, entries in (("parameters", values), ("ranges", bounds or {})):
            data[key] = {name: _plain(name, entry, profile) for name, entry in entries.items()}
        if log:
            data["log"] = log.model_dump(mode="json")
        yaml, text = YAML(), io.StringIO()
        yaml.width = 100
        yaml.dump(_with_inline_lists(data, yaml), text)
        return Twin.parse(_HEADER + text.getvalue(), "The twin", profile)

    @staticmethod
    def load_or_nominal(path: str | Path | None, profile: Profile) -> "Twin":
        """Without a file, the nominal robot within the profile's field ranges."""
        if path:
            return Twin.load(path, profile)
        return Twin(profile, nominal(profile), profile.keys.field, text=f"format: {FORMAT}\n")

    def robot(self, number: int | None = None, stream: int = EVALUATION) -> Parameters:
        """The best estimate, or the numbered draw from the ranges."""
        if number is None:
            return self.parameters
        return draw(self.profile, self.ranges, np.random.default_rng([stream, number]))


def labels_of(name: str, profile: Profile) -> tuple[str, ...]:
    """What the entries of a quantity that has several are called."""
    return tuple("xyz") if name in _BY_AXIS else profile.joints


def bounds_of(ranges: Ranges, name: str, value: Array) -> Array:
    """(*value.shape, 2): each entry's range, which is the value itself where there is none."""
    own = getattr(ranges, name)
    bounds = np.stack([value, value], axis=-1) if own is None else np.asarray(own)
    return np.array(np.broadcast_to(bounds, (*value.shape, 2)))


def _resolve(keys: _Keys, profile: Profile, source: str) -> tuple[Parameters, Ranges]:
    usual, field = nominal(profile), profile.keys.field
    values, ranges = dict(keys.parameters), {"push": field.push, "noise": field.noise} | keys.ranges
    if values.get("noise") == "field":
        values["noise"] = field.noise
    elif isinstance(word := values.get("noise"), str):
        raise Refusal(f"{source}: noise is {word!r:.60}. Write 'field', or give keys under it.")
    found = {}
    for name in (name for name in DRAWN if name in values or name in ranges):
        centre = getattr(usual, name)
        try:
            given = _entries(keys.parameters, "parameters", name, centre, profile)
            spans = _entries(keys.ranges, "ranges", name, centre, profile)
        except ValueError as error:
            raise Refusal(f"{source}: {str(error).rstrip('.')}.".replace("?.", "?")) from None
        exact, spanned = ~np.isnan(given), ~np.isnan(spans)
        if (outside := (given < spans[..., 0]) | (given > spans[..., 1])).any():
            low, high = spans[outside][0]
            raise Refusal(
                f"{source}: {name} is {given[outside][0]:g}, outside its range of {low:g} to "
                f"{high:g}. Widen the range, or remove it."
            )
        value = np.where(exact, given, np.where(spanned[..., 0], spans.mean(axis=-1), centre))
        otherwise = np.where(exact[..., None], given[..., None], bounds_of(field, name, centre))
        found[name], ranges[name] = value, np.where(spanned, spans, otherwise).tolist()
        values[name] = np.stack([value, value], axis=-1).tolist()
    # A value is a range of no width, so the rules for ranges serve both.
    checked = schema.validate(Ranges, values, f"{source}, under parameters", profile.joints)
    own = schema.validate(Ranges, ranges, f"{source}, under ranges", profile.joints)
    return (
        replace(usual, **found, push=checked.push, noise=checked.noise),
        field.model_copy(update={name: getattr(own, name) for name in ranges}),
    )


def _entries(
    section: dict[str, Any], key: str, name: str, centre: Array, profile: Profile
) -> Array:
    """A quantity's values, or its (..., 2) ranges, with NaN for those that are left out."""
    read: Any = schema.number_range if key == "ranges" else schema.number
    blank = (np.nan, np.nan) if key == "ranges" else np.nan
    shape = (*centre.shape, *np.shape(blank))
    if name not in section:
        return np.full(shape, np.nan)
    typed, labels = section[name], labels_of(name, profile)
    try:
        if not centre.ndim:
            return np.array(read(typed))
        if isinstance(typed, dict):
            typed = schema.spread({"*": blank} | typed, labels)
        elif not isinstance(typed, list) or (key == "ranges" and not any(map(_is_list, typed))):
            typed = [typed] * len(labels)
        if len(typed) != len(labels):
            raise ValueError(f"{len(typed)} values for {', '.join(labels)}. Give one for each")
        return np.array([entry if entry is blank else read(entry) for entry in typed])
    except ValueError as error:
        raise ValueError(f"{key}.{name}: {error}") from None


def _is_list(value: Any) -> bool:
    return isinstance(value, list)


def _plain(name: str, entry: Any, profile: Profile) -> Any:
    """As it is written: to four digits, and by joint name."""
    if isinstance(entry, schema.Section):
        return entry.model_dump()
    if isinstance(entry, str | dict):
        return entry
    rounded = np.vectorize(lambda number: float(f"{number:.4g}"))(entry).tolist()
    by_joint = name not in _BY_AXIS and np.shape(entry)[:1] == (len(profile.joints),)
    return dict(zip(profile.joints, rounded, strict=True)) if by_joint else rounded


def _with_inline_lists(data: Any, yaml: YAML) -> Any:
    if isinstance(data, dict):
        return {key: _with_inline_lists(value, yaml) for key, value in data.items()}
    if not isinstance(data, list):
        return data
    inline = yaml.seq(data)
    inline.fa.set_flow_style()
    return inline
