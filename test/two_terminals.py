"""A confined node and a user's own program, on a computer that has a network.

Run it in a network namespace of its own, with `ros` or `cyclone`. It is the user's program, and
starts the node from the same shell. It prints what got through, and the node's sockets.
"""

import json
import os
import subprocess
import sys
import time

import psutil

from sockets import sockets_of

PATIENCE = 60  # s
FRAME = bytes(640 * 480 * 3)


def ros_node(confined):
    import rclpy
    from sensor_msgs.msg import Image
    from std_msgs.msg import Bool
    from std_srvs.srv import Trigger

    from sim2real.nodes import network

    if confined:
        network.confine_ros(os.environ.get("TRAFFIC", "any"))
        rclpy.init()
        with network.confined_sockets():
            node = rclpy.create_node("confined")
    else:
        rclpy.init()
        node = rclpy.create_node("terminal")
    heard = set()
    mine, theirs = ("node", "terminal") if confined else ("terminal", "node")
    best_effort = rclpy.qos.qos_profile_sensor_data
    frames = node.create_publisher(Image, f"{mine}_frames", best_effort)
    node.create_subscription(
        Image, f"{theirs}_frames", lambda _: heard.add(f"{mine} frame"), best_effort
    )
    large = (confined and "TRAFFIC" not in os.environ) or "large_frames" in str(os.environ)
    frame = Image(data=FRAME if large else b"small")
    node.create_timer(0.25, lambda: frames.publish(frame))
    if confined:
        node.create_subscription(Bool, "estop", lambda _: heard.add("estop"), 1)
        node.create_service(Trigger, "ask", lambda *_: Trigger.Response(message=",".join(heard)))
        rclpy.spin(node)
    estop, client = node.create_publisher(Bool, "estop", 1), node.create_client(Trigger, "ask")

    def answered(reply):
        heard.update(["service", *filter(None, reply.result().message.split(","))])

    def ask():
        estop.publish(Bool(data=True))
        client.call_async(Trigger.Request()).add_done_callback(answered)

    node.create_timer(0.25, ask)
    deadline = time.monotonic() + PATIENCE
    while len(heard) < 4 and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
    return heard


def cyclone_node(confined):
    """Cyclone reads CYCLONEDDS_URI here as it does under rmw_cyclonedds, which has no wheel."""
    from cyclonedds import domain, idl, pub, sub, topic

    from sim2real.nodes import network

    number = int(os.environ["ROS_DOMAIN_ID"])
    if confined:
        network.confine_ros()
        with network.confined_sockets():
            participant = domain.DomainParticipant(number)
    else:
        participant = domain.DomainParticipant(number)
    word = idl.make_idl_struct("Word", "Word", {"text": str})
    mine, theirs = ("answer", "estop") if confined else ("estop", "answer")
    writer = pub.DataWriter(participant, topic.Topic(participant, mine, word))
    reader = sub.DataReader(participant, topic.Topic(participant, theirs, word))
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        heard = [sample.text for sample in reader.take() if sample.sample_info.valid_data]
        if heard and not confined:
            return heard
        if heard or not confined:
            writer.write(word("estop"))
        time.sleep(0.02)
    return []


if __name__ == "__main__":
    play = {"ros": ros_node, "cyclone": cyclone_node}[sys.argv[1]]
    if "confined" in sys.argv:
        sys.exit(bool(play(confined=True)))
    with subprocess.Popen([sys.executable, *sys.argv, "confined"]) as other:
        try:
            through = sorted(play(confined=False))
            held = sockets_of([psutil.Process(other.pid)]).values()
        finally:
            other.kill()
    print(json.dumps({"through": through, "sockets": {s.local: s.on_loopback for s in held}}))
