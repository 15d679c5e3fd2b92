"""A node's process ends, with the node's own status, whatever the middleware does."""

import os
import subprocess
import sys

from live_graph import new_domain

# PyDLL keeps Python's lock during the call, as rclpy's teardown does.
DEADLOCKED = """
import ctypes, sys
from sim2real.nodes import runtime
from sim2real.nodes.stack_node import StackNode

class Node(StackNode):
    def housekeep(self):
        return True

    def close(self):
        self.exit_status = 3
        print("closed")

    def destroy_node(self):
        ctypes.CDLL(None).usleep(100_000)
        ctypes.PyDLL(None).sleep(600)

runtime.TEARDOWN = 1
sys.exit(runtime.spin(lambda: Node("state_estimator")))
"""


def test_a_deadlock_in_the_teardown_does_not_keep_a_node():
    environment = os.environ | {"ROS_DOMAIN_ID": str(new_domain())}
    done = subprocess.run(
        [sys.executable, "-c", DEADLOCKED], env=environment, capture_output=True, timeout=90
    )
    assert (done.returncode, done.stdout) == (3, b"closed\n")
