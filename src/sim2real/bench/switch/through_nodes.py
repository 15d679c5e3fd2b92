"""The trial on a whole graph, by its public topics."""

import math
import os
from dataclasses import replace

from std_msgs.msg import String

from sim2real.bench.switch.trial import Trial
from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.graph import plan
from sim2real.nodes.launcher import Launcher
from sim2real.nodes.operator import Operator
from sim2real.nodes.options import Options
from sim2real.policy.phase import Phase
from sim2real.robot.state import NANOSECONDS
from sim2real.sim.engine import find_engine

START_TIMEOUT = 120.0  # s of wall time


def play_through_nodes(
    trial: Trial, robot: str, engine: str, task: str = "", field_robot: int | None = None
) -> None:
    find_engine(engine)  # and no driver
    first, *others = (policy.source for policy in trial.policies)
    namespace = f"switch_{os.getpid()}"
    options = Options(engine, robot, first, namespace=namespace, task=task)
    graph = plan(replace(options, other_policies=tuple(others)))
    if field_robot is not None:
        graph.nodes[0].parameters["field_robot"] = field_robot
    with _Driver(namespace, trial) as driver:
        driver.join_ros()
        launcher = Launcher(graph)
        driver.callback(launcher.stop)
        launcher.start()

        def over() -> bool:
            dead = [name for name, p in launcher.processes.items() if p.poll() is not None]
            trial.fault = driver.monitor("fault") or (f"node_died: {dead[0]}" if dead else "")
            return trial.over

        if not driver.until(lambda: over() or driver.active is not None, START_TIMEOUT):
            raise Refusal("The benchmark's nodes did not start. Check that `run` works.")
        driver.until(over, math.inf)


class _Driver(Operator):
    def __init__(self, namespace: str, trial: Trial):
        super().__init__(namespace)
        self._trial, self.speed = trial, trial.speed
        self._commands = messages.Commands(trial.profile.joints, len(trial.policies))
        self.active: int | None = None
        """The index of the policy whose command came last, once the robot walks."""

    def join_ros(self) -> None:
        super().join_ros()
        self._select = self.node.create_publisher(String, topics.POLICY_SELECT.name, 1)
        for topic, hear in (
            (topics.POLICY_COMMAND, cdr.reading(cdr.JointReader(), self._on_command)),
            (topics.GROUND_TRUTH, self._on_truth),
        ):
            self.node.create_subscription(topic.type, topic.name, hear, 2000, raw=True)

    def _on_command(self, message: cdr.Joints) -> None:
        if message.frame == Phase.RUNNING:
            self.active = self._commands.policy_of(message)

    def _on_truth(self, data: bytes) -> None:
        if self.active is None:
            return
        motion, height = cdr.read_odometry(data), cdr.read_pose(data).pose[2]
        now, forwards = motion.stamp / NANOSECONDS, motion.linear_velocity.item(0)
        self._trial.see(now, height, motion.orientation, forwards)
        if name := self._trial.request(self.active):
            self._select.publish(String(data=name))
