"""What a user chooses when starting the graph."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from sim2real.errors import Refusal
from sim2real.evaluate.task import START_HELP, TERRAIN_HELP, WORLD_HELP
from sim2real.hardware.driver import DRIVERS, Driver
from sim2real.resources import DEFAULT_ROBOT

SIMULATORS = ("pybullet", "mujoco", "gazebo")
HARDWARE = DRIVERS.names
MOST_COMMAS = 50  # in one path


def _option(default: Any, text: str, **more: Any) -> Any:
    return field(default=default, metadata={"help": text, **more})


@dataclass(frozen=True)
class Options:
    """Each is a launch argument, and a flag of `sim2real run`."""

    backend: str = _option("pybullet", f"one of {', '.join(SIMULATORS + HARDWARE)}")
    robot: str = _option(
        DEFAULT_ROBOT,
        f"a robot's name or a profile; by default the policy's, or {DEFAULT_ROBOT}",
        omitted="",
    )
    policy: str = _option(
        "",
        "an ONNX policy, or several to switch between, and any that navigates; by default the "
        "robot's shipped one",
    )
    record: str = _option("", "a new folder to write a bag into")
    namespace: str = _option("", "the ROS namespace of every node, topic and service")
    course: str = _option("", "do this course (standard or short), score it, go to rest and end")
    gamepad: str = _option("", "the map of the pad on joy, by name or path; by default xbox")
    power: float = _option(1.0, "the share of the torque limits and of the goal's cap to allow")
    arm: bool = _option(False, "on hardware: arm, stand up and start without a further word")
    manual: bool = _option(False, "in a simulator: wait to be armed, as hardware does")
    gui: bool = _option(False, "open the simulator's window")
    view: bool = _option(False, "show the run in a browser, and steer it from there")
    steer: bool = _option(False, "on hardware: let the view arm and drive, and not only stop")
    rviz: bool = _option(False, "open RViz, set up for this robot")
    network: bool = _option(False, "let ROS traffic leave this computer")
    unchecked: bool = _option(False, "on hardware: run a policy that has not passed `check`")
    params: str = _option("", "a YAML file of node parameters, shaped like config/nodes.yaml")
    terrain: str = _option("flat", TERRAIN_HELP)
    world: str = _option("", WORLD_HELP)
    start: str = _option("", START_HELP)
    depth: bool = _option(False, "slow down and stop before what a depth camera shows")
    navigate: bool = _option(False, "walk to each pose on goal_pose, by that camera and a planner")
    twin: str = _option("", "in a simulator: be the robot in this twin file")
    task: str = _option("", "the task to start with, of a policy that has several")
    exploration: float = _option(0.0, "rad: the bound of noise on the targets, for fine-tuning")
    recovery: str = _option("", "a policy with which safety/recover gets a fallen robot up")
    fallen: bool = _option(False, "in a simulator: start on its back, and wait for an operator")
    excite: bool = _option(False, "in place of a policy: shake a hanging robot's joints, and end")
    look: str = _option("plain", "what a simulated camera sees: plain, random or unseen")
    episode: int = _option(0, "in a simulator: the number of the table's layout and look")
    link: Mapping[str, str] = field(default_factory=dict)
    """The drivers' own options, by name."""
    other_policies: tuple[str, ...] = ()
    """Those that were given after the first."""

    @property
    def driver(self) -> Driver | None:
        return DRIVERS.find(self.backend) if self.backend in HARDWARE else None

    def of_driver(self) -> dict[str, str]:
        own = self.driver.options if self.driver else ()
        return {option.name: self.link.get(option.name, "") for option in own}

    @staticmethod
    def of(values: Mapping[str, Any]) -> "Options":
        """From values by name. A name that is no option's is passed over."""
        given = {each.name: values[each.name] for each in choices() if each.name in values}
        ours = {each.name: given.pop(each.name) for each in fields(Options) if each.name in given}
        texts = ours.pop("policy", None) or []
        texts = [texts] if isinstance(texts, str) else texts
        policy, *others = [name for text in texts for name in _policies_in(text)] or [""]
        link = {name: text for name, text in given.items() if text}
        return Options(**ours, policy=policy, other_policies=tuple(others), link=link)

    @staticmethod
    def parse(texts: dict[str, str]) -> "Options":
        """From launch arguments, which are all text."""
        from sim2real.nodes.settings import like

        values = {}
        for choice in choices():
            try:
                values[choice.name] = like(choice.omitted, texts[choice.name])
            except ValueError as error:
                raise Refusal(f"{choice.name}: {error}.") from None
        return Options.of(values)


def _policies_in(text: str) -> Iterator[str]:
    """Commas part them, except those in the path of a file that exists."""
    pieces = text.split(",")
    while pieces:
        runs = (
            ",".join(pieces[:count]).strip() for count in range(len(pieces[:MOST_COMMAS]), 1, -1)
        )
        files = (run for run in runs if os.path.isfile(os.path.expanduser(run)))
        name = next(files, pieces[0].strip())
        del pieces[: name.count(",") + 1]
        if name:
            yield name


class Choice(NamedTuple):
    name: str
    omitted: Any  # the value of a flag or a launch argument that the user has left out
    help: str
    backends: tuple[str, ...] = ()  # whose own it is


def choices() -> Iterator[Choice]:
    """Every option: the graph's, and then the drivers'."""
    for each in (each for each in fields(Options) if each.metadata):
        yield Choice(each.name, each.metadata.get("omitted", each.default), each.metadata["help"])
    owners: dict[str, dict[str, str]] = {}
    for backend, driver in DRIVERS.usable().items():
        for option in driver.options:
            owners.setdefault(option.name, {})[backend] = option.help
    for name, texts in owners.items():
        text = f"{next(iter(texts.values()))}, for backend {' or '.join(texts)}"
        yield Choice(name, "", text, tuple(texts))
