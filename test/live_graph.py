"""Real nodes in real processes, and a node of the test's own to watch and call them."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import time
from collections import defaultdict

import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from sim2real.nodes import network, topics
from sockets import exposed, sockets_of

TIMEOUT = 90  # s. Only a hang should reach it, however busy the machine.
_domains = itertools.count(os.getpid())


def new_domain():
    """A DDS domain apart from the user's own, another worker's and the last test's dying nodes.

    Emulated Go2s have those from 50 up.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    return 20 + worker + workers * (next(_domains) % max(30 // workers, 1))


class Probe:
    def __init__(self, domain, namespace=""):
        network.confine_ros()
        self._context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self._context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        with network.confined_sockets():
            self.node = rclpy.create_node("probe", namespace=namespace, context=self._context)
        self.sockets = {}
        """Those of every process that the test has started, as last seen during a wait."""
        self._next_listing = 0.0
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.heard = defaultdict(list)
        self._clients, self._publishers, self._subscriptions = {}, {}, {}
        self.listen(topics.SAFETY_MODE, topics.DIAGNOSTICS, topics.POLICY_COMMAND)

    def listen(self, *wanted):
        for topic in wanted:
            qos = topic.qos(1000, listening=True)
            self._subscriptions[topic] = self.node.create_subscription(
                topic.type, topic.name, self.heard[topic].append, qos
            )

    def forget(self, topic):
        self.node.destroy_subscription(self._subscriptions.pop(topic))

    def last(self, topic):
        return self.wait(lambda: self.heard[topic] and self.heard[topic][-1], topic.name)

    @property
    def mode(self):
        modes = self.heard[topics.SAFETY_MODE]
        return modes[-1].data if modes else None

    @property
    def phase(self):
        commands = self.heard[topics.POLICY_COMMAND]
        return commands[-1].header.frame_id if commands else None

    def diagnostics(self, name):
        """The newest values from one node, with its message under "message"."""
        for array in reversed(self.heard[topics.DIAGNOSTICS]):
            for status in array.status:
                if status.name == name:
                    return {"message": status.message} | {v.key: v.value for v in status.values}
        return defaultdict(str)

    def wait(self, condition, what="a condition", seconds=TIMEOUT):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, (
                f"waited in vain for {what}: {self.mode}, {self.phase}, "
                f"{self.diagnostics('safety_monitor')}"
            )
            self._executor.spin_once(timeout_sec=0.02)
            if time.monotonic() > self._next_listing:
                self.list_sockets()
        return result

    def list_sockets(self):
        start = time.monotonic()
        self.sockets |= sockets_of(psutil.Process().children(recursive=True))
        # Seldom enough that a probe on a busy machine keeps up with its messages.
        self._next_listing = start + max(1.0, 50 * (time.monotonic() - start))

    def wait_steps(self, steps, each=lambda: None):
        """Let the policy step so many times, which is simulated time."""
        commands = self.heard[topics.POLICY_COMMAND]
        for count in range(len(commands), len(commands) + steps):
            each()
            self.wait(lambda count=count: len(commands) > count, "a policy step")

    def call(self, service):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(Trigger, service)
        client = self._clients[service]
        self.wait(client.service_is_ready, service)
        reply = client.call_async(Trigger.Request())
        self.wait(reply.done, f"the reply of {service}")
        return reply.result()

    def insist(self, service):
        """Call until it succeeds, as the cause of a refusal may take a moment to go."""
        self.wait(lambda: self.call(service).success, f"{service} to succeed")

    def publish(self, topic, message):
        if topic not in self._publishers:
            qos = topic.qos(10, listening=False)
            self._publishers[topic] = self.node.create_publisher(topic.type, topic.name, qos)
            self.wait(self._publishers[topic].get_subscription_count, f"a listener to {topic.name}")
        self._publishers[topic].publish(message)

    def withdraw(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)


class Session:
    """A launcher's process, with all that it starts. It fails if any socket is off loopback."""

    def __init__(self, command, folder, namespace=""):
        domain = new_domain()
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(domain), "ROS_LOG_DIR": str(folder)}
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=self.environment,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.probe = Probe(domain, namespace)
        self._children = set()

    def children(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self._children |= set(psutil.Process(self.process.pid).children(recursive=True))
        return self._children

    def node(self, name):
        return next(p for p in self.survivors() if f"sim2real.nodes.{name}" in p.cmdline())

    def survivors(self):
        alive = []
        for child in self.children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.status() != psutil.STATUS_ZOMBIE:
                    alive.append(child)
        return alive

    def finish(self):
        """A whole course may still be ahead."""
        self.probe.wait(lambda: self.process.poll() is not None, "the launcher to end", 3 * TIMEOUT)
        return self.process.returncode

    @property
    def result(self):
        return json.loads(self._out.read_text())

    @property
    def log(self):
        return self._out.read_text() + self._err.read_text()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.probe.list_sockets()
        for process in (*self.survivors(), self.process):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.probe.close()
        print(self.log)
        assert failure or not exposed(self.probe.sockets), exposed(self.probe.sockets)


def run(folder, *arguments, namespace="", **bridge):
    """`sim2real run --json`, with these parameters for the bridge; by default at full speed."""
    params = folder / "params.yaml"
    params.write_text(json.dumps({"sim_bridge": {"real_time_factor": 0} | bridge}))
    command = [sys.executable, "-m", "sim2real", "run", "--json", "--params", params, *arguments]
    return Session([*command, "--namespace", namespace], folder, namespace)
