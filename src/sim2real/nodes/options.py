"""What a user chooses when starting the graph."""

from dataclasses import Field, dataclass, field, fields
from typing import Any

from sim2real.errors import Refusal

SIMULATORS = ("pybullet", "mujoco", "gazebo")
HARDWARE = ("go2", "ros2_control", "feetech")


def _option(default: Any, text: str, **more: Any) -> Any:
    return field(default=default, metadata={"help": text, **more})


def when_omitted(option: "Field[Any]") -> Any:
    """The value of a flag or a launch argument that the user has left out."""
    return option.metadata.get("omitted", option.default)


@dataclass(frozen=True)
class Options:
    """Each is a launch argument, and a flag of `sim2real run`."""

    backend: str = _option("pybullet", f"one of {', '.join(SIMULATORS + HARDWARE)}")
    robot: str = _option(
        "go2", "a shipped robot's name or a profile; by default the policy's, or go2", omitted=""
    )
    policy: str = _option("", "the path of an ONNX policy; by default the robot's shipped one")
    record: str = _option("", "a new folder to write a bag into")
    namespace: str = _option("", "the ROS namespace of every node, topic and service")
    course: str = _option("", "do this course (standard or short), score it, go to rest and end")
    interface: str = _option("", "the network interface that reaches the robot, for backend go2")
    gamepad: str = _option("", "the map of the pad on joy, by name or path; by default xbox")
    power: float = _option(1.0, "the share of the torque limits and of the goal's cap to allow")
    arm: bool = _option(False, "on hardware: arm, stand up and start without a further word")
    manual: bool = _option(False, "in a simulator: wait to be armed, as hardware does")
    gui: bool = _option(False, "open the simulator's window")
    network: bool = _option(False, "let ROS traffic leave this computer")
    unchecked: bool = _option(False, "on hardware: run a policy that has not passed `check`")
    params: str = _option("", "a YAML file of node parameters, shaped like config/nodes.yaml")
    terrain: str = _option("flat", "the simulated ground: as rough:0.05, slope:15 or steps:0.08")
    twin: str = _option("", "in a simulator: be the robot in this twin file")
    task: str = _option("", "the task to start with, of a policy that has several")
    exploration: float = _option(0.0, "rad: the bound of noise on the targets, for fine-tuning")
    recovery: str = _option("", "a policy with which safety/recover gets a fallen robot up")
    fallen: bool = _option(False, "in a simulator: start on its back, and wait for an operator")
    excite: bool = _option(False, "in place of a policy: shake a hanging robot's joints, and end")
    look: str = _option("plain", "what a simulated camera sees: plain, random or unseen")
    episode: int = _option(0, "in a simulator: the number of the table's layout and look")
    port: str = _option("", "the servos' serial port, for backend feetech")
    calibration: str = _option("", "LeRobot's calibration file of the arm, for backend feetech")

    @staticmethod
    def parse(texts: dict[str, str]) -> "Options":
        """From launch arguments, which are all text."""
        from sim2real.nodes.settings import like

        values = {}
        for option in fields(Options):
            try:
                values[option.name] = like(option.default, texts[option.name])
            except ValueError as error:
                raise Refusal(f"{option.name}: {error}.") from None
        return Options(**values)
