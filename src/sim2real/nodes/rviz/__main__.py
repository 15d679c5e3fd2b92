"""Runs RViz for as long as the graph does. Closing its window, or its crash, ends nothing else."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sim2real.nodes import topics
from sim2real.nodes.runtime import spin
from sim2real.nodes.rviz.setup import config_for, find_rviz
from sim2real.nodes.stack_node import StackNode

NICENESS = 10
EXIT_TIMEOUT = 2.0  # s


class RvizNode(StackNode):
    in_control_loop, priority = False, None

    def __init__(self) -> None:
        super().__init__("rviz")
        self._folder = tempfile.TemporaryDirectory(prefix="sim2real-")
        config = Path(self._folder.name, "sim2real.rviz")
        config.write_text(config_for(self.profile, self.frames), "utf-8")
        remaps = {"__ns": self.get_namespace(), "__node": "rviz2"}
        # /clock may be another simulation's.
        for topic in (topics.CLOCK, *topics.tf(self.setting("global_tf"))):
            remaps[f"/{topic.name.lstrip('/')}"] = self.resolve_topic_name(topic.name)
        command = [find_rviz(), "-d", str(config), "--ros-args"]
        command += ["-p", f"use_sim_time:={str(self.simulated).lower()}"]
        command += [word for old, new in remaps.items() for word in ("-r", f"{old}:={new}")]
        # It inherits the settings that keep this node's ROS traffic on this computer.
        self._rviz, self._open = subprocess.Popen(command, stdin=subprocess.DEVNULL), True

    def ask_to_stop(self) -> None:
        """Ending RViz is no reason to stop the robot."""

    def housekeep(self) -> bool:
        if self._open and (status := self._rviz.poll()) is not None:
            self._open = False
            if status and not self.leaving:
                self.get_logger().warning(f"RViz has ended with status {status}. The run goes on.")
        return super().housekeep()

    def close(self) -> None:
        self._rviz.terminate()
        try:
            self._rviz.wait(EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._rviz.kill()
            self._rviz.wait()
        self._folder.cleanup()


def main() -> int:
    os.nice(NICENESS)
    return spin(RvizNode)


if __name__ == "__main__":
    sys.exit(main())
