"""Shows a graph in a browser, and passes on what its buttons ask for. Nothing waits for it."""

import contextlib
import math
import os
import sys
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from sim2real.errors import Refusal
from sim2real.nodes import messages, remote_control, topics
from sim2real.nodes.remote_control import RemoteControl
from sim2real.nodes.runtime import spin
from sim2real.nodes.settings import DRIVER
from sim2real.nodes.stack_node import StackNode, Status
from sim2real.nodes.view.listener import Listener, Statuses
from sim2real.robot.profile import Profile
from sim2real.sim.terrain import Surface, Terrain
from sim2real.sim.worlds.loading import load_world
from sim2real.view.panel import Panel, Text
from sim2real.view.scene import Scene
from sim2real.view.server import clear, serving
from sim2real.view.steering import CHOICES, Steering

NICENESS = 10
DRIVER_MEMORY = 10.0  # s for which a driver that has gone silent may still have a robot


class ViewNode(StackNode):
    in_control_loop, priority = False, None

    def __init__(self) -> None:
        super().__init__("view")
        self._may_steer: bool = self.setting("steer", False)
        self._given: str = self.setting("robot", "") if self.setting("own_robot", False) else ""
        self._statuses, self._stack = Statuses(), contextlib.ExitStack()
        self._server = self._stack.enter_context(serving(self.setting("port"), "sim2real"))
        self._remote = RemoteControl(self, self.setting("cmd_vel_stamped"), self._tell)
        self._choosing = {name: self.create_publisher(String, name, 1) for name in CHOICES.values()}
        self._goals = self.advertise(topics.GOAL_POSE, depth=1)
        self._robot, self._stopping = "", False
        self._listener: Listener | None = None
        self._notice = Text(self._server)
        self._problem = f"Waiting for a graph in the namespace {self.get_namespace()}"
        self._steering = Steering(self._server, (), self._estop)  # It stops even an unknown robot.

        @self._server.on_client_disconnect
        async def _(client: Any) -> None:
            self._steering.lose(client.client_id)

        self.listen(topics.DIAGNOSTICS, self._statuses.hear)
        self.create_timer(remote_control.PERIOD, self._tick)

    def ask_to_stop(self) -> None:
        """Ending the view is no reason to stop the robot."""

    def status(self) -> Status:
        return Status(values={"tabs": len(self._server.get_clients())})

    def housekeep(self) -> bool:
        # In a launch, its e-stop lasts until the robot is down.
        return super().housekeep() or (self.leaving and not self.launcher)

    def close(self) -> None:
        self._remote.halt()
        if self._listener:
            self._listener.close()
        self._stack.close()

    def _tick(self) -> None:
        driver = self._statuses.of(DRIVER, DRIVER_MEMORY)
        backend = driver or self._statuses.of("sim_bridge")
        if (robot := backend and (self._given or backend.get("profile"))) and robot != self._robot:
            self._build(robot, backend)
        self._steer(bool(backend) and not self._problem and (self._may_steer or not driver))
        if self._listener and self._server.get_clients():
            if backend:
                ground: Surface = Terrain.parse(backend["terrain"])
                with contextlib.suppress(Refusal):  # The file may be on the robot's computer.
                    named = backend.get("world", ""), backend.get("world_start", "")
                    ground = load_world(*named).over(ground)
                self._scene.lay(ground)
            with self._server.atomic():
                if snapshot := self._listener.snapshot(self._statuses):
                    self._scene.show(snapshot)
                    self._panel.show(snapshot)
                else:
                    self._panel.say(
                        "NO JOINT STATES", "The picture is not of the robot as it is now."
                    )

    def _build(self, robot: str, backend: dict[str, str]) -> None:
        self._robot = robot
        try:
            profile = Profile.load(robot)
        except Refusal as refusal:
            self._problem = f"{refusal} Give this computer's copy to sim2real view with --robot."
            return
        self._remote.halt()
        if self._listener:
            self._listener.close()
        clear(self._server)
        self._notice, self._panel = Text(self._server), Panel(self._server, profile)
        cap = profile.keys.limits.goal if profile.walks else ()
        self._problem = ""
        self._steering = Steering(self._server, cap, self._estop)
        self._panel.add_readings()
        self._listener = Listener(self, profile, backend["image_topic"])
        self._scene = Scene(self._server, profile)

    def _steer(self, allowed: bool) -> None:
        steering = self._steering
        steering.allow(allowed)
        watching = "This view only watches and stops. --steer allows more."
        self._notice.show(self._problem or ("" if allowed else watching))
        if self._stopping:
            self._stopping = False
            self._remote.call(remote_control.ESTOP)
        for name, text in steering.wishes():
            if text is None:
                self._remote.call(name)
            else:
                self._choosing[name].publish(String(data=text))
        self._remote.send(np.zeros(3) if self.leaving else steering.goal())
        self._navigate()
        policy = self._statuses.of("policy")
        for name, listed, selected in (
            ("policy", "policies", "selected"),
            ("task", "tasks", "task"),
        ):
            steering.offer(name, policy.get(listed, "").split(", "), policy.get(selected, ""))

    def _navigate(self) -> None:
        own = self._statuses.of("navigator")
        away = f", {own['distance']} m" if "distance" in own else ""
        self._steering.show_navigation(own.get("", "").replace("_", " ").capitalize() + away)
        ray = self._steering.picked()
        if ray and (place := self._scene.pick(*np.array(ray))) is not None:
            goal, half = (
                PoseStamped(),
                math.atan2(place[1], place[0]) / 2,
            )  # Facing the way it came.
            messages.set_vector(goal.pose.position, place)
            goal.pose.orientation.z, goal.pose.orientation.w = math.sin(half), math.cos(half)
            self._goals.publish(goal)

    def _estop(self) -> None:
        self._remote.estop()
        self._stopping = True

    def _tell(self, reply: str) -> None:
        self._steering.reply.show(reply)


def main() -> int:
    os.nice(NICENESS)
    return spin(ViewNode, "frames")


if __name__ == "__main__":
    sys.exit(main())
