"""What a profile and its URDF mean, as a checksum for each part.

Comments, layout, the order of keys and of the URDF's elements, a file's name, and keys that hold
their default make no difference. So a release that adds a key leaves every fingerprint as it was.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np
from pydantic import BaseModel

from sim2real.robot.description import Description
from sim2real.robot.profile import Profile

# Merging fixed links rounds differently in another order or on another processor. A step that is
# a power of two keeps typed decimals off the edge between two steps.
_STEPS = 2**30


def fingerprint(profile: Profile) -> dict[str, str]:
    """By the profile's top-level key."""
    parts = _chosen(profile.keys) | {"urdf": _mechanism(profile.description)}
    for immaterial in ("format", "visuals"):
        parts.pop(immaterial, None)
    return {
        key: hashlib.sha256(_text(part).encode()).hexdigest()[:16] for key, part in parts.items()
    }


def _chosen(section: BaseModel) -> dict[str, Any]:
    """The keys that differ from their defaults."""
    chosen = {}
    for key, field in type(section).model_fields.items():
        value, default = _plain(getattr(section, key)), field.get_default(call_default_factory=True)
        if not field.is_required():
            default = _plain(default)
            per_joint = isinstance(getattr(section, key), np.ndarray)
            if value == default or (per_joint and all(entry == default for entry in value)):
                continue
        chosen[key] = value
    return chosen


def _mechanism(description: Description) -> dict[str, Any]:
    names, bodies = [body.name for body in description.bodies], {}
    for body in description.bodies:
        own, j = body.inertia, body.joint
        bodies[body.name] = [
            [own.mass, own.centre, own.tensor],
            sorted(_text(_plain([s.kind, s.size, s.pose, s.link])) for s in body.shapes),
            j and [names[body.parent], j.name, j.pose, j.axis],
            j and [j.lower, j.upper, j.effort, j.velocity, *[j.kind] * j.slides],
            *([[j.leader, j.ratio, j.offset]] if j and j.leader else []),
        ]
    frames = {link: [names[frame.body], frame.pose] for link, frame in description.frames.items()}
    return {"bodies": _plain(bodies), "frames": _plain(frames)}


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return _chosen(value)
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry) for entry in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return round(float(value) * _STEPS) if math.isfinite(value * _STEPS) else str(value)
    return value


def _text(plain: Any) -> str:
    return json.dumps(plain, sort_keys=True)
