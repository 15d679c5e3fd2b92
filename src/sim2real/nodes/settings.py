"""The nodes' parameters: config/nodes.yaml and the drivers', with a user's file over them."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sim2real import resources, schema
from sim2real.errors import Refusal, suggest
from sim2real.evaluate.task import TASKS
from sim2real.hardware.driver import DRIVERS
from sim2real.policy.goal import LONGEST_TIMEOUT
from sim2real.robot import units
from sim2real.robot.plausible import FASTEST_JOINT
from sim2real.robot.profile import Profile
from sim2real.robot.units import Quantity, Span

EVERY_NODE, DRIVER = "**", "hardware_driver"
Settings = dict[str, dict[str, Any]]
"""Values by node name, then by parameter name."""


def load_settings(overrides: Path | None = None, profile: Profile | None = None) -> Settings:
    """ROS ignores a misspelt parameter in silence, so a user's file is checked here first.

    With a profile, each physical value must also be plausible for that robot.
    """
    settings = _read(resources.share() / "config" / "nodes.yaml")
    drivers = DRIVERS.usable().values()
    settings[DRIVER] = {key: value for each in drivers for key, value in each.parameters.items()}
    for node, values in (_read(overrides) if overrides else {}).items():
        if node not in settings and node not in (
            "safety_monitor",
            "state_estimator",
            "tf_publisher",
        ):
            raise Refusal(f"{overrides}: unknown node '{node}'. {suggest(node, settings)}")
        for key, value in values.items():
            # What all nodes share must agree between them, wherever the user has put it.
            homes = settings if node == EVERY_NODE else (node, EVERY_NODE)
            known = {name: home for home in homes for name in settings.get(home, {})}
            if key not in known:
                raise Refusal(f"{overrides}: unknown parameter '{key}'. {suggest(str(key), known)}")
            try:
                settings[known[key]][key] = like(settings[known[key]][key], value)
            except ValueError as error:
                raise Refusal(f"{overrides}: {key}: {error}.") from None
    if overrides:
        units.require_within(_quantities(settings, profile), str(overrides))
    return settings


def _quantities(settings: Settings, profile: Profile | None) -> Iterator[Quantity]:
    """A limit in a smaller unit is so large that it tightens nothing, in silence."""
    values = {key: value for own in settings.values() for key, value in own.items()}
    torque, speed, goal = (
        [0.0 if limit == math.inf else limit for limit in values[f"{name}_limit"]]
        for name in ("torque", "speed", "goal")
    )
    if profile:
        build, motors = profile.build, profile.motors
        yield Quantity("torque_limit", torque, Span(0, 2 * motors.torque.max(), units.TORQUE))
        yield Quantity("speed_limit", speed, Span(0, 2 * motors.speed.max(), units.TURNING))
        yield from build.goal("goal_limit", goal)
        for driver in DRIVERS.usable().values():
            yield from driver.quantities(settings[DRIVER], profile)
    yield Quantity("speed_limit", speed, Span(0, FASTEST_JOINT, units.TURNING))
    yield Quantity("goal_timeout", values["goal_timeout"], Span(0, LONGEST_TIMEOUT, units.SECONDS))


def settings_of(settings: Settings, node: str) -> dict[str, Any]:
    return {**settings[EVERY_NODE], **settings.get(node, {})}


def shipped_policy(profile: Profile) -> str:
    """The name of the policy that runs if the user names none."""
    for task in TASKS.usable().values():
        if name := task.shipped_policy(profile):
            return name
    raise Refusal(f"No policy is shipped for '{profile.name}'. Name one with --policy.")


def like(default: Any, value: Any) -> Any:
    """`value` as the type of `default`, or a ValueError that says what was expected."""
    if isinstance(default, list):
        many = not isinstance(value, str | int | float | dict | type(None))
        return [
            like(default[0] if default else "", entry) for entry in (value if many else [value])
        ]
    if isinstance(default, bool):
        words = {"true": True, "yes": True, "on": True, "1": True}
        words |= {"false": False, "no": False, "off": False, "0": False}
        if str(value).lower() not in words:
            raise ValueError(f"expected true or false, not {value!r:.60}")
        return words[str(value).lower()]
    if isinstance(default, float):
        return value if value == math.inf else schema.number(value)
    if isinstance(default, int):
        if not schema.number(value).is_integer():
            raise ValueError(f"expected a whole number, not {value!r:.60}")
        return int(schema.number(value))
    if isinstance(value, dict | list) or value is None:
        raise ValueError(f"expected text, not {value!r:.60}")
    return str(value)


def _read(path: Path) -> Settings:
    settings: Settings = {}
    for node, body in schema.load_yaml(path, "parameter file").items():
        values = body.get("ros__parameters", body) if isinstance(body, dict) else None
        if not isinstance(values, dict):
            raise Refusal(f"{path}: '{node}' should be a node, with its parameters under it.")
        settings.setdefault(str(node).split("/")[-1], {}).update(values)
    return settings
