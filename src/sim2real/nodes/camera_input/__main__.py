"""A process of its own, so that no frame, however large or late, holds up a command."""

import sys

from sim2real.errors import Refusal
from sim2real.hardware.priority import CAMERA
from sim2real.nodes import cdr, topics
from sim2real.nodes.camera import image_topics
from sim2real.nodes.camera_input.feed import Feed
from sim2real.nodes.runtime import spin
from sim2real.nodes.settings import shipped_policy
from sim2real.nodes.stack_node import StackNode, Status
from sim2real.policy.step_rows import SOON_ROW
from sim2real.policy.stored_contract import load_contract


class CameraInput(StackNode):
    priority = CAMERA  # below the other nodes, as it has the heavy work

    def __init__(self) -> None:
        super().__init__("camera_input")
        policy = self.setting("policy", "") or shipped_policy(self.profile)
        if not (contract := load_contract(policy)).all_cameras:
            raise Refusal(f"{policy} uses no camera. Start the graph without camera_input.")
        reports = self.advertise(topics.CAMERA_STATUS)
        self._feeds = {
            name: Feed(self, contract, name, topic, reports)
            for name, topic in image_topics(contract.all_cameras, self.setting).items()
        }
        # Large frames at a camera's full rate would cost the nodes more than the network does.
        if contract.chunk and not self.simulated:
            self.listen_fast(topics.POLICY_STEP, cdr.JointReader(), self._on_step)

    def status(self) -> Status:
        """The worst of the cameras', with the values of all."""
        each = {name: feed.status() for name, feed in self._feeds.items()}
        worst = max(each.values(), key=lambda status: status.level)
        values = {
            f"{name}/{key}".lstrip("/"): value
            for name, status in each.items()
            for key, value in status.values.items()
        }
        return Status(worst.level, worst.message, values)

    def _on_step(self, step: cdr.Joints) -> None:
        soon = dict(zip(step.name, step.position, strict=False)).get(SOON_ROW, 1)
        for feed in self._feeds.values():
            feed.wanted = bool(soon)


def main() -> int:
    return spin(CameraInput, "frames")


if __name__ == "__main__":
    sys.exit(main())
