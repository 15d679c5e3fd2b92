"""`camera_input` beside a driver that publishes as usb_cam does, from a shell with no DDS settings.

Run it in a network namespace of its own, with the policy's path. It is the driver, and prints what
the policy is given, and how the node is connected.
"""

import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import rclpy
from sensor_msgs.msg import Image

from sockets import sockets_of

PATIENCE = 60  # s
RED = bytes([81, 90, 81, 240])  # two pixels

command = [sys.executable, "-m", "sim2real.nodes.camera_input", "--ros-args"]
for parameter in ("robot:=so101", f"policy:={sys.argv[1]}", "image_topic:=/image_raw"):
    command += ["-p", parameter]
with subprocess.Popen(command) as camera_input:
    try:
        rclpy.init()
        node, seen = rclpy.create_node("usb_cam"), []
        frames = node.create_publisher(Image, "image_raw", 100)
        node.create_subscription(Image, "policy/image", seen.append, 100)
        frame = Image(width=640, height=480, step=1280, encoding="yuv422_yuy2")
        frame.data.frombytes(RED * (320 * 480))
        noise = itertools.cycle(range(256))

        def take():
            frame.data[0] = next(noise)
            frames.publish(frame)

        node.create_timer(1 / 30, take)
        deadline = time.monotonic() + PATIENCE
        while len(seen) < 30 and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.1)
        held = sockets_of([psutil.Process(camera_input.pid)]).values()
        shared = "/dev/shm/fast" in Path(f"/proc/{camera_input.pid}/maps").read_text()
    finally:
        camera_input.terminate()
result = {"frames": len(seen), "frame_id": seen[-1].header.frame_id, "rgb": list(seen[-1].data[:3])}
print(json.dumps(result | {"shared_memory": shared, "loopback": [s.on_loopback for s in held]}))
