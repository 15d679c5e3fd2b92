"""One node of the baseline: it passes a JointState on, on rclpy's default executor.

Arguments: its place in the ring, the ring's size, the period, and a file. The first node starts a
message each period, and at SIGTERM writes each one's start and round-trip time to the file.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from sim2real.nodes import network

JOINTS = 12


def main(place: int, size: int, period: float, log: Path) -> None:
    network.confine_ros()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with network.confined_sockets():
        node = rclpy.create_node(f"relay_{place}", namespace="latency_ring")
    onward = node.create_publisher(JointState, f"hop_{(place + 1) % size}", 10)
    zeros, names = [0.0] * JOINTS, [f"relay_{index}_joint" for index in range(JOINTS)]
    message = JointState(name=names, position=zeros, velocity=zeros, effort=zeros)
    starts: list[float] = []
    trips: list[tuple[float, float]] = []

    def send() -> None:
        message.header.stamp.sec = len(starts)
        starts.append(time.monotonic())
        onward.publish(message)

    def arrive(back: JointState) -> None:
        start = starts[back.header.stamp.sec]
        trips.append((start, time.monotonic() - start))
        if len(trips) == 1:
            log.touch()

    def finish(*_: object) -> None:
        log.write_text(json.dumps({"trips": trips, "physics": []}))
        os._exit(0)  # rclpy's own shutdown can hang when it races with a message.

    node.create_subscription(JointState, f"hop_{place}", onward.publish if place else arrive, 10)
    if place == 0:
        signal.signal(signal.SIGTERM, finish)
        node.create_timer(period, send)
    rclpy.spin(node)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), Path(sys.argv[4]))
