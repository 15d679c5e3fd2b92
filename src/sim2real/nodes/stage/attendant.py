"""Whoever works an emulated robot's gantry watches the policy node's phase, as a person would."""

from rclpy.node import Node

from sim2real.nodes import cdr, topics
from sim2real.sim.simulated_robot import SimulatedRobot


class Attendant:
    def __init__(self, node: Node, robot: SimulatedRobot, namespace: str):
        topic = topics.POLICY_COMMAND
        self._hear = cdr.reading(cdr.JointReader(), lambda command: robot.attend(command.frame))
        name, qos = f"{namespace.rstrip('/')}/{topic.name}", topic.qos(1, listening=True)
        self._commands = node.create_subscription(topic.type, name, self._hear, qos, raw=True)

    def poll(self) -> None:
        """For a node that no executor spins."""
        with self._commands.handle:
            if taken := self._commands.handle.take_message(self._commands.msg_type, True):
                self._hear(taken[0])
