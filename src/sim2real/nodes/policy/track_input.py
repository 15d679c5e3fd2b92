"""A race's gates and poles: the plan in the run's world, and then what their topics say."""

from collections.abc import Callable
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseArray

from sim2real.nodes import messages, topics
from sim2real.nodes.stack_node import StackNode
from sim2real.policy.flight_goals import MOST_GATES, FlightGoals
from sim2real.robot import rotations
from sim2real.robot.state import Array
from sim2real.sim.worlds.loading import load_world


class TrackInput:
    def __init__(self, node: StackNode, goals: FlightGoals, complain: Callable[[str], None]):
        self._goals, self._frame, self._complain = goals, node.frames.odom, complain
        if plan := load_world(node.setting("world", ""), node.setting("world_start", "")).plan:
            goals.take_gates(plan.gates)
            goals.take_poles(plan.poles)
        node.listen(topics.GATES, partial(self._take, goals.take_gates, 4), depth=1)
        node.listen(topics.POLES, partial(self._take, goals.take_poles, 2), depth=1)

    def _take(self, take: Callable[[Array], None], columns: int, message: PoseArray) -> None:
        if (frame := message.header.frame_id.lstrip("/")) not in ("", self._frame):
            self._complain(f"A track in the frame {frame!r:.60} was refused. Use '{self._frame}'.")
            return
        rows = [
            (
                *messages.vector_of(pose.position),
                rotations.heading(rotations.matrix(messages.quaternion_of(pose.orientation))),
            )
            for pose in message.poses[: MOST_GATES + 1]
        ]
        self._goals.problem = ""
        take(np.reshape(rows, (-1, 4))[:, :columns])
        self._complain(self._goals.problem)
