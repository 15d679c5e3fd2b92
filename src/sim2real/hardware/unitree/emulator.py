"""A MuJoCo robot behind Unitree's own wire protocol. It assumes the worst of the firmware."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware import injection
from sim2real.hardware.emulator import PacedEmulator
from sim2real.hardware.unitree import channels, remote
from sim2real.hardware.unitree.built_in import BuiltIn
from sim2real.hardware.unitree.codec import PERIOD, SERVO, Codec
from sim2real.hardware.unitree.faults import PRESS, Injection
from sim2real.hardware.unitree.interfaces import is_loopback, robot_domain
from sim2real.hardware.unitree.link import Link, Reader, Writer
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand, Reading
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import ON_ITS_BACK, SimulatedRobot
from sim2real.sim.terrain import FLAT, Terrain
from sim2real.sim.worlds.world import EMPTY, World

TEMPERATURE, CHARGE = 40, 80  # °C and %
SHOVE = 4.0  # m/s
_ON_ITS_SIDE = rotations.from_rpy(math.pi / 2, 0, 0)


def require_loopback(interface: str) -> None:
    if not is_loopback(interface):
        raise Refusal(
            f"The emulator runs on loopback only, and {interface} is not: a driver on that network "
            "could take it for the real robot. Use lo."
        )


class UnitreeEmulator(PacedEmulator):
    """It boots under its built-in controller, which takes the standing pose, unless `released`.

    Left without commands it holds the last one, and it ignores a command whose CRC is wrong.
    """

    _injection = Injection
    _codec_kind: ClassVar[type[Codec]]
    _controller: ClassVar[str]
    """The name of the built-in one."""

    def __init__(
        self,
        profile: Profile,
        parameters: Parameters,
        *,
        interface: str = "lo",
        domain: int | None = None,
        seed: int = 0,
        hanging: bool = False,
        released: bool = False,
        injections: Iterable[injection.Injection] = (),
        fallen: bool = False,
        terrain: Terrain = FLAT,
        world: World = EMPTY,
    ):
        require_loopback(interface)
        self._codec = codec = self._codec_kind(profile)
        # No motor acts on a state in the instant that it was measured.
        parameters = replace(parameters, delay=np.maximum(parameters.delay, PERIOD))
        robot = SimulatedRobot(
            find_engine("mujoco"),
            profile,
            parameters,
            seed=seed,
            period=PERIOD,
            fixed_base=hanging,
            orientation=ON_ITS_BACK if fallen else None,
            terrain=terrain,
            world=world,
        )
        super().__init__(robot, injections)
        self.link = Link(interface, robot_domain(codec.name) if domain is None else domain)
        self._rival = self.link.writer(channels.commands(codec))
        self.built_in = BuiltIn(profile, "" if released else self._controller)
        self._ports: list[tuple[Link, Writer, Reader]] = []
        self._attend(self.link)
        self._limp = JointCommand(*np.zeros((6, len(profile.joints))))
        self.command: JointCommand | None = None
        """The last that came on the wire, in the profile's order."""
        self._obeyed: JointCommand | None = None
        self.sticks = {"lx": 0.0, "ly": 0.0, "rx": 0.0}
        self._steps = 0
        self._record = codec.low_state.record()
        self._record["motor_state"]["mode"][self._codec.slots] = SERVO

    @property
    def damping(self) -> bool:
        """Whether the last command was the safe state: damping in every joint, and nothing else."""
        last = self.command
        if last is None or last.kp.any() or last.velocity.any():
            return False
        return bool((last.kd > 0).all() and np.abs(last.effort).max() < 1e-6)

    def inject(self, name: str, seconds: float = math.inf) -> None:
        if name == "shove":
            self.robot.engine.push(SHOVE * rotations.matrix(self.robot.truth.orientation)[:, 1])
        else:
            super().inject(name, min(seconds, PRESS) if name in remote.ACTIONS else seconds)

    def step(self) -> None:
        """Take the commands that have come, advance 2 ms and send a state."""
        faults = self._faults()
        self._take_commands("jam" in faults)
        self._steps += 1
        if self._steps % 5 == 0:
            self.built_in.busy, was_on = "busy" in faults, self.built_in.mode
            self.built_in.serve(self.robot.joint_positions, self.now)
            if self.built_in.mode != was_on:
                self._obeyed = None
        if self._steps % 50 == 0 and len(self._ports) == 1 and self.link.mismatched:
            # Only now, since a client that ignores types would get each state in both dialects.
            self._attend(Link(self.link.interface.name, self.link.domain, newer=True))
        command = self._obeyed or self._limp
        # A controller that is still on fights the wire for the motors.
        if self.built_in.mode and (self._obeyed is None or self._steps % 2):
            command = self.built_in.command(self.now)
        if "second_commander" in faults:
            self._rival.send(self._codec.encode(self._limp))
        self.robot.write(command)
        self._fill(self.robot.step(), faults)
        packet = self._codec.low_state.encode(self._record)
        if "bad_crc" in faults:
            packet = packet[:-1] + bytes([packet[-1] ^ 1])
        if "silence" not in faults:
            for _, states, _ in self._ports:
                states.send(packet)

    def close(self) -> None:
        for link, _, _ in self._ports:
            link.close()
        self.robot.close()

    def _attend(self, link: Link) -> None:
        states, commands = channels.states(self._codec), channels.commands(self._codec)
        self._ports.append((link, link.writer(states), link.reader(commands, 16)))
        self.built_in.attend(link)

    def _decode(self, packet: bytes) -> np.ndarray:
        """A command that the robot would obey, or else it raises Corrupt."""
        return self._codec.low_cmd.decode(packet)

    @abstractmethod
    def _fill_own(self, reading: Reading, hottest: int, charge: int) -> None:
        """What only this model's state has. `hottest` is in °C, and `charge` in %."""

    def _take_commands(self, jammed: bool) -> None:
        newest = None
        for packet in [packet for _, _, commands in self._ports for packet in commands.take()]:
            try:
                newest = self._decode(packet)
                self.counts["commands"] += 1
            except Corrupt:
                self.counts["corrupt_commands"] += 1
        if newest is None:
            return
        command = self._codec.command(newest)
        if np.isfinite(command.table()[:5]).all():
            self.command, self._obeyed = command, self._obeyed if jammed else command
            self._commanded()
        else:
            self.counts["corrupt_commands"] += 1

    def _fill(self, reading: Reading, faults: set[str]) -> None:
        record, slots, battery = self._record, self._codec.slots, self._profile.keys.hazards.battery
        motors, imu, sample = record["motor_state"], record["imu_state"], reading.imu
        assert sample and sample.orientation is not None
        if "frozen" in faults:
            motors["dq"][0] = 0.5
        else:
            motors["q"][slots] = reading.joint_positions
            motors["dq"][slots] = reading.joint_velocities
        if "nan" in faults:
            motors["q"][0] = math.nan
        motors["tau_est"][slots] = reading.joint_efforts
        motors["temperature"][slots] = TEMPERATURE
        grades = {"battery_low": battery.warn, "battery_empty": battery.sit}
        charges = (int(100 * grades[name]) for name in faults & grades.keys())
        hottest = math.ceil(self._hottest(faults, TEMPERATURE))
        self._fill_own(reading, hottest, min([CHARGE, *charges]))

        x, y, z, w = (_ON_ITS_SIDE if "tilt" in faults else sample.orientation).tolist()
        imu["quaternion"] = w, x, y, z
        imu["gyroscope"], imu["accelerometer"] = sample.angular_velocity, sample.linear_acceleration
        imu["rpy"] = (
            math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
            math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x)))),
            math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
        )
        record["tick"] = self.robot.stamp // 1_000_000 % 2**32
        held = [button for name in faults for button in remote.ACTIONS.get(name, ())]
        data = remote.SILENCE if "remote_lost" in faults else remote.pack(held, **self.sticks)
        record["wireless_remote"] = np.frombuffer(data, np.uint8)
