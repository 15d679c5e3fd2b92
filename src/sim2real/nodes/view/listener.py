"""Sampling a graph's topics for the view, at its own pace and never at the graph's cost."""

import contextlib
import json
import time
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message

from sim2real.errors import Refusal
from sim2real.evaluate.snapshot import Snapshot, hazards_in, planar
from sim2real.nodes import messages, topics
from sim2real.nodes.camera import policy_image
from sim2real.nodes.message_info import Mailbox
from sim2real.nodes.tabletop import TruthReader
from sim2real.policy.camera import decode
from sim2real.policy.stored_contract import load_contract
from sim2real.robot.contact.part import Part
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Pixels

SILENCE = 2.0  # s after which a node or a topic counts as gone
# No publisher waits for such a reader, or sends anything to it twice.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Statuses:
    """What each node last said on `diagnostics`."""

    def __init__(self) -> None:
        self._heard: dict[str, tuple[float, dict[str, str]]] = {}

    def hear(self, message: Any) -> None:
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            self._heard[status.name] = time.monotonic(), values | {"": status.message}

    def of(self, node: str, within: float = SILENCE) -> dict[str, str]:
        """Its values, with its message under the empty key. Empty if it has gone silent."""
        when, values = self._heard.get(node, (0.0, {}))
        return values if time.monotonic() - when < within else {}


class Listener:
    """Close it after use."""

    def __init__(self, node: Node, profile: Profile, image_topic: str):
        wanted = {"joints": topics.JOINT_STATES, "commands": topics.JOINT_COMMANDS}
        if profile.fixed_base:
            wanted["table"] = topics.TABLETOP
        else:
            wanted |= {"odometry": topics.ODOM, "truth": topics.GROUND_TRUTH}
        if profile.camera:  # A large frame may be lost on the way, and the policy's is small.
            wanted |= {
                "seen": topics.POLICY_IMAGE,
                "image": topics.Topic(image_topic, topics.CAMERA_IMAGE.type),
            }
        self._node, self._policy, self._flies = node, "", bool(profile.rotors)
        self._mailboxes = {name: Mailbox(node, topic, _NEWEST) for name, topic in wanted.items()}
        self._joints, self._commands = (
            messages.Rows(profile.joints),
            messages.Commands(profile.joints),
        )
        self._last: dict[str, tuple[float, Any]] = {}
        self._table, self._frame = TruthReader(), None
        self._pixels: Pixels | None = None
        self._part: Part | None = None

    def snapshot(self, statuses: Statuses) -> Snapshot | None:
        """None while no joint states come."""
        now = time.monotonic()
        if (source := statuses.of("policy").get("policy", self._policy)) != self._policy:
            self._follow(source)
        for name, mailbox in self._mailboxes.items():
            if letters := mailbox.take():
                self._last[name] = now, letters[-1].message
        heard = {name: last for name, (when, last) in self._last.items() if now - when < SILENCE}
        known: dict[str, Any] = {}
        try:
            known["joint_positions"] = self._joints.column(heard["joints"], "position")
        except (KeyError, messages.Malformed):
            return None
        with contextlib.suppress(messages.Malformed):
            known["torques"] = self._joints.column(heard["joints"], "effort")
        with contextlib.suppress(KeyError, messages.Malformed):
            known["limits"] = self._commands.decode(heard["commands"]).limit
        with contextlib.suppress(KeyError, ValueError):
            table = self._table(serialize_message(heard["table"]))
            known |= {"layout": table.layout, "table": table.state}
        if odometry := heard.get("odometry"):
            twist = odometry.twist.twist
            known["velocity"] = planar(*map(messages.vector_of, (twist.linear, twist.angular)))
        if placed := heard.get("truth") or odometry:  # Only the truth fits a simulated ground.
            axes = 3 if "truth" in heard or self._flies else 2
            known["position"] = messages.vector_of(placed.pose.pose.position)[:axes]
            known["orientation"] = messages.quaternion_of(placed.pose.pose.orientation)
        monitor, policy = statuses.of("safety_monitor"), statuses.of("policy")
        mode = monitor.get("mode", "THE SAFETY MONITOR IS SILENT")
        problems = filter(
            None, [policy.get("goal_problem"), statuses.of("navigator").get("refused")]
        )
        return Snapshot(
            time=messages.stamp_of(heard["joints"]) / NANOSECONDS,
            goal=np.array(json.loads(policy["goal"]), float) if "goal" in policy else None,
            state=", ".join(filter(None, [mode, policy.get("")])),
            hazards=(*hazards_in(monitor.get("fault", ""), monitor.get("hazards", "")), *problems),
            image=self._decoded(heard.get("image") or heard.get("seen")),
            part=self._part,
            **known,
        )

    def close(self) -> None:
        for mailbox in self._mailboxes.values():
            mailbox.close()

    def _follow(self, policy: str) -> None:
        """Show that policy's object, and what its first camera sees."""
        self._policy = policy
        with contextlib.suppress(Refusal):  # Its file may be on another computer.
            contract = load_contract(policy)
            self._table.workplace, self._part = contract.workplace, contract.part
            if cameras := list(contract.all_cameras):
                if last := self._mailboxes.get("seen"):
                    last.close()
                self._mailboxes["seen"] = Mailbox(self._node, policy_image(cameras[0]), _NEWEST)

    def _decoded(self, frame: Any) -> Pixels | None:
        if frame is not None and frame is not self._frame:
            self._frame = frame
            with contextlib.suppress(Refusal):  # camera_input says what is wrong with it.
                self._pixels = decode(
                    frame.encoding, frame.width, frame.height, frame.step, frame.data
                )
        return self._pixels
