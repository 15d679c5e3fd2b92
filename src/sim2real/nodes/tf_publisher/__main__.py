"""Publishes `robot_description` and the tf tree. It only listens, and nothing waits for it."""

import contextlib
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import tostring

from std_msgs.msg import String

from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.message_info import Mailbox
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import OK, WARN, StackNode, Status
from sim2real.nodes.tf_publisher.broadcaster import Broadcaster
from sim2real.nodes.yielding import YieldingPublisher
from sim2real.robot import urdf
from sim2real.robot.frames import add_sensor_links
from sim2real.robot.state import NANOSECONDS
from sim2real.robot.transforms import LinkTree, Transform, compose, inverse
from sim2real.robot.visuals import viewable_urdf

PERIOD = NANOSECONDS // 50  # between transforms, by the states' stamps


class TfPublisher(StackNode):
    in_control_loop, priority = False, None

    def __init__(self) -> None:
        super().__init__("tf_publisher")
        root = urdf.parse_xml(viewable_urdf(self.profile))
        add_sensor_links(root, self.profile)
        YieldingPublisher(self, topics.ROBOT_DESCRIPTION, String(data=tostring(root, "unicode")))
        self._tree = LinkTree(root, self.profile.joints, self.frames.prefix)
        pair = topics.tf(self.setting("global_tf"))
        self._tf = Broadcaster(self, pair, self._tree.fixed) if pair else None
        # As `foreign` they are heard with best effort, for which no publisher waits or repeats.
        self._mailboxes = [
            Mailbox(self, replace(topic, foreign=True), subscribed=False)
            for topic in (topics.JOINT_STATES, topics.ODOM, topics.GROUND_TRUTH)
        ]
        self._read_joints, self._joints = cdr.JointReader(), messages.Rows(self.profile.joints)
        self._estimates: deque[Transform] = deque(maxlen=50)
        self._truths: deque[Transform] = deque(maxlen=50)  # which wait for their estimates
        self._periods: dict[str, int] = {}

    def status(self) -> Status:
        if not self._tf:
            return Status(WARN, "no tf: install tf2_msgs, or the wheels of sim2real[ros]")
        return Status(OK, "running", {"listened_to": self._tf.wanted})

    def housekeep(self) -> bool:
        if tf := self._tf:
            tf.hear()
            for mailbox in self._mailboxes:
                mailbox.subscribe(tf.wanted)
            with contextlib.suppress(*cdr.UNREADABLE):
                tf.send([*self._links(), *self._base(tf), *self._world(tf)])
        return super().housekeep()

    def close(self) -> None:
        for part in filter(None, (self._tf, *self._mailboxes)):
            part.close()

    def _links(self) -> Iterator[Transform]:
        for state in map(self._read_joints, self._mailboxes[0].take_bytes()):
            if self._due("links", state.stamp):
                positions = self._joints.column(state, "position")
                yield from self._tree.moving(positions.tolist(), state.stamp)

    def _base(self, tf: Broadcaster) -> Iterator[Transform]:
        for estimate in map(cdr.read_pose, self._mailboxes[1].take_bytes()):
            self._estimates.append(estimate)
            if self._due("base", estimate.stamp) and estimate.parent not in self._tree.links:
                yield tf.others.to_root(estimate)

    def _world(self, tf: Broadcaster) -> Iterator[Transform]:
        """It hangs under odom, whose parent is left to a localization."""
        self._truths += map(cdr.read_pose, self._mailboxes[2].take_bytes())
        while (
            self._truths and self._estimates and self._truths[0].stamp <= self._estimates[-1].stamp
        ):
            truth = self._truths.popleft()
            if (world := truth.parent) not in self._tree.links and not tf.others.have(world):
                near = next(each for each in self._estimates if each.stamp >= truth.stamp)
                pose = compose(near.pose, inverse(truth.pose))
                yield Transform(near.parent, world, pose, truth.stamp)

    def _due(self, what: str, stamp: int) -> bool:
        """For the first state of each period, so that the links and the base have one stamp."""
        last, self._periods[what] = self._periods.get(what), stamp // PERIOD
        return last != self._periods[what]


def main() -> int:
    return spin(TfPublisher)


if __name__ == "__main__":
    sys.exit(main())
