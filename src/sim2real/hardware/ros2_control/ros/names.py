"""The full names of the robot's topics and of its controller."""

from dataclasses import replace

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes import network, topics


def resolve(wiring: Wiring, namespace: str) -> Wiring:
    """With absolute topic names, none of which is also one of the graph's."""

    def absolute(name: str) -> str:
        return topics.absolute(name, namespace)

    states = tuple(dict.fromkeys(map(absolute, wiring.joint_state_topics)))
    imu, command = absolute(wiring.imu_topic), absolute(wiring.command_topic)
    ours = {absolute(topic.name) for topic in topics.every_topic()}
    gripper = wiring.gripper_topic and absolute(wiring.gripper_topic)
    wrench = wiring.wrench_topic and absolute(wiring.wrench_topic)
    theirs = [*states, imu, command, *filter(None, [gripper, wrench])]
    for name in theirs:
        if name in ours:
            raise Refusal(
                f"The robot's topic {name} is also one that sim2real publishes. Give sim2real a "
                "namespace of its own, such as --namespace policy or namespace:=policy, and start "
                "the robot's topic names with a slash."
            )
        if theirs.count(name) > 1:
            raise Refusal(f"The topic {name} is named for two purposes. Give each its own.")
    return replace(
        wiring,
        joint_state_topics=states,
        imu_topic=imu,
        command_topic=command,
        gripper_topic=gripper,
        wrench_topic=wrench,
    )


def controller_of(command_topic: str) -> str:
    """The controller's node: a forward controller listens on `~/commands`."""
    return command_topic.rpartition("/")[0]


def robot_name(command_topic: str, namespace: str) -> str:
    topic = topics.absolute(command_topic, namespace)
    return f"the robot on {topic}, DDS domain {network.domain()}"
