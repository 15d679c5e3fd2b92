"""The whole graph on the emulator in real time, with an operator's hand and a view of the motors.

It keeps to loopback, and to a ROS namespace and a DDS domain of its own, so it meets no robot.
"""

import dataclasses
import gc
import math
import os
import pkgutil
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware import priority
from sim2real.hardware.driver import DRIVERS
from sim2real.hardware.unitree.emulator import UnitreeEmulator
from sim2real.hardware.unitree.interfaces import domain_variable
from sim2real.hardware.unitree.registration import UnitreeDriver
from sim2real.nodes.graph import plan
from sim2real.nodes.launcher import Launcher
from sim2real.nodes.operator import Operator
from sim2real.nodes.options import Options
from sim2real.nodes.stage.attendant import Attendant
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.sim import parameters

START_TIMEOUT = 75.0  # s; DDS remembers a killed node for 20 of them
SLOW = ("safety/arm", "safety/recover")  # They wait for the robot to lie down and be released.


def driver_for(profile: Profile) -> UnitreeDriver:
    for driver in DRIVERS.usable().values():
        if isinstance(driver, UnitreeDriver) and driver.emulates(profile):
            return driver
    raise Refusal(f"'{profile.name}' is neither a Go2 nor a G1, whose emulators this needs.")


class Rig(Operator):
    """Use it in a `with`. Times are `time.monotonic`'s."""

    emulator: UnitreeEmulator

    def __init__(self, options: Options, field_robot: int | None = None):
        super().__init__(f"rig_{os.getpid()}_{time.monotonic_ns() % 10**6}")
        self.profile = profile = Profile.load(options.robot)
        self._options = dataclasses.replace(
            options,
            backend=driver_for(profile).robot,
            link={"interface": "lo"},
            namespace=self.namespace,
            unchecked=True,
        )
        self._parameters = (
            parameters.nominal(profile)
            if field_robot is None
            else parameters.field(profile, field_robot)
        )
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._running, self._steps = True, 0
        self.damping_since: float | None = None
        """When the motors began to get the safe state, if that is what they get."""
        self.bracing_since: float | None = None
        """When the motors' stiffness first changed, since `watch_base`."""
        self.lowest, self.landing = math.inf, 0.0
        """Since then too: the base's least height, and its fastest drop in the lower half."""
        poses = profile.keys.poses
        self._halfway = (profile.base_height(poses.stand) + profile.base_height(poses.rest)) / 2
        self._gains = np.zeros(len(profile.joints))
        self.peak_torque = np.zeros(len(profile.joints))

    def __enter__(self) -> "Rig":
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def insist(self, service: str) -> None:
        """Call until it succeeds."""
        deadline = time.monotonic() + START_TIMEOUT
        while not (answer := self.call(service, START_TIMEOUT if service in SLOW else 10.0))[0]:
            refused = any(p.poll() == 2 for p in self.launcher.processes.values())
            if refused or time.monotonic() > deadline:
                raise Refusal(f"{service} failed: {answer[1]} The nodes said:\n{self.log()}")
            self.pause(0.2)

    def arm(self) -> None:
        """From any state."""
        self.until(lambda: self.monitor("mode") != "lowering", 5.0)
        self.insist("safety/stop")
        if gantry := (robot := self.emulator.robot).gantry:
            height = self.profile.base_height(self.profile.keys.poses.stand)
            self.until(lambda: gantry.carrying > 0.9 and robot.truth.position[2] > height, 15.0)
        for service in ("safety/reset", "safety/arm"):
            self.insist(service)
        self.until(lambda: self.monitor("mode") == "armed", 5.0)

    def walk(self) -> bool:
        """Arm, stand up and start. Returns whether the policy then runs."""
        self.arm()
        for service in ("policy/stand", "policy/start"):
            self.until(lambda: self.call(service)[0] or self.monitor("fault"), 15.0)  # noqa: B023
        self.pause(0.6)  # The policy node's last diagnostics may be older than the arming.
        self.until(lambda: self.says("policy") == Phase.RUNNING or self.monitor("fault"), 15.0)
        return self.monitor("mode") == "armed" and self.says("policy") == Phase.RUNNING

    def ready(self, speed: float | None, what: str) -> None:
        """Walk at that speed, or only stand, before `what` begins."""
        self.speed = speed
        if self.monitor("mode") != "armed" or self.damping_since:
            self.walk()
        phase = Phase.STANDING if speed is None else Phase.RUNNING
        self.call("policy/stand" if speed is None else "policy/start")
        self.until(lambda: self.says("policy").startswith(phase) or self.monitor("fault"), 15.0)
        self.pause(1.5)
        self.require(self.monitor("mode") == "armed" and not self.damping_since, what)

    def require(self, sound: bool, what: str) -> None:
        if not sound:
            raise Refusal(
                f"The robot faulted before {what} began ({self.monitor('fault')}). "
                "Run this with nothing else running."
            )

    def signal(self, name: str, number: int) -> float:
        """Send it to the `pids` of that name. Returns when."""
        pids, now = self.pids(name), time.monotonic()
        for pid in pids:
            os.kill(pid, number)
        return now

    def watch_base(self) -> None:
        command = self.emulator.command
        self._gains = self._gains if command is None else command.kp
        self.lowest, self.landing, self.bracing_since = math.inf, 0.0, None

    def pids(self, name: str) -> list[int]:
        """Of a node, of the driver's `guardian`, of all the `nodes`, or of `all` of them."""
        own = {name: [process.pid] for name, process in self.launcher.processes.items()}
        tasks = Path(f"/proc/{own['hardware_driver'][0]}/task").glob("*/children")
        guardian = [int(pid) for path in tasks for pid in path.read_text().split()]
        nodes = [pid for (pid,) in own.values()]
        return (own | {"guardian": guardian, "nodes": nodes, "all": nodes + guardian})[name]

    def inject(self, name: str, seconds: float = float("inf")) -> float:
        """Returns when the emulator took it, which is just before the first step that shows it."""
        taken: queue.SimpleQueue[float] = queue.SimpleQueue()

        def errand() -> None:
            self.emulator.inject(name, seconds)
            taken.put(time.monotonic())

        self._errands.put(errand)
        return taken.get(timeout=10.0)

    def restart(self, *nodes: str) -> None:
        for node in nodes:
            self.launcher.processes[node].wait()
            self.statuses.pop(node, None)
            self.launcher.start_node(node, stdout=self._log, stderr=subprocess.STDOUT)
        self.until(lambda: self.statuses.keys() >= set(nodes), START_TIMEOUT)

    def keep_time(self) -> None:
        """For a measurement: this process is the robot and the stopwatch, and must not be late."""
        sys.setswitchinterval(0.0005)
        priority.raise_priority(priority.EMULATOR, inherited=False)
        gc.freeze()

    def log(self) -> str:
        """The end of what the nodes have printed."""
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), 2000, max(0, size - 2000)).decode(errors="replace")

    def _start(self) -> None:
        fallen, domain = self._options.fallen, 50 + os.getpid() % 50
        graph = plan(dataclasses.replace(self._options, fallen=False))
        graph.environment[domain_variable(self._options.backend)] = str(domain)
        kind = pkgutil.resolve_name(driver_for(self.profile).emulator)
        self.emulator = kind(self.profile, self._parameters, domain=domain, fallen=fallen)
        self.callback(self.emulator.close)
        self.join_ros()
        if self.emulator.robot.gantry:
            Attendant(self.node, self.emulator.robot, self.node.get_namespace())
        self._log = self.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        thread = threading.Thread(target=self.emulator.run, args=[self._after_step], daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(setattr, self, "_running", False)
        self.launcher = Launcher(graph)
        self.callback(self._stop_graph)
        for node in graph.nodes:
            self.launcher.start_node(node.name, stdout=self._log, stderr=subprocess.STDOUT)

    def _stop_graph(self) -> None:
        for process in self.launcher.processes.values():
            process.send_signal(signal.SIGCONT)
        self.launcher.stop()

    def _after_step(self) -> bool:
        if not self.emulator.damping:
            self.damping_since = None
        elif self.damping_since is None:
            self.damping_since = time.monotonic()
        command, self._steps = self.emulator.command, self._steps + 1
        if command and not self.bracing_since and np.abs(command.kp - self._gains).min() > 0.01:
            self.bracing_since = time.monotonic()
        if self._steps % 3 == 0:  # This thread has little time to spare.
            truth = self.emulator.robot.truth
            self.lowest = min(self.lowest, height := float(truth.position[2]))
            if height < self._halfway:
                self.landing = max(self.landing, -float(truth.linear_velocity[2]))
        np.maximum(self.peak_torque, np.abs(self.emulator.robot.torque), out=self.peak_torque)
        while not self._errands.empty():
            self._errands.get()()
        return self._running
