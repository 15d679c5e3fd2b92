"""The base of an emulator of servos, which answers on a pseudo-terminal."""

import tempfile
import time
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path

from sim2real.hardware.emulation import Stage
from sim2real.hardware.emulator import PacedEmulator
from sim2real.hardware.injection import Injection
from sim2real.hardware.serial_port import Line
from sim2real.hardware.terminal import Terminal
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

PERIOD = 0.005  # s: the period to give the robot
QUIET = 0.5  # s without a byte, after which the host is taken to have gone


def staged(stage: Stage) -> tuple[SimulatedRobot, Path, Path]:
    """The robot with its object, the path for its port, and a folder that ends with the stage."""
    layout, stack = stage.lay_table(), stage.stack
    engine, own = find_engine(stage.args.engine), stage.parameters
    robot = SimulatedRobot(
        engine, stage.profile, own, period=PERIOD, layout=layout, world=stage.world
    )
    stack.callback(robot.close)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sim2real-")))
    return robot, (stage.args.port or folder / "port").expanduser().absolute(), folder


class SerialEmulator(PacedEmulator):
    """Between its steps it answers at once."""

    def __init__(
        self, robot: SimulatedRobot, port: Path, line: Line, injections: Iterable[Injection]
    ):
        super().__init__(robot, injections, self._serve_for)
        self.counts["eeprom_writes"] = 0
        self.faults: set[str] = set()
        self.terminal, self._heard = Terminal(port, line.baud), 0.0

    @abstractmethod
    def _hear(self, data: bytes) -> bytes:
        """The servos' answer to these bytes."""

    @abstractmethod
    def _forget(self) -> None:
        """Drop a packet that was begun."""

    @abstractmethod
    def _apply_faults(self) -> None:
        """Those in `faults`, but for `unplugged`."""

    @abstractmethod
    def _move(self) -> None:
        """By the robot's period."""

    def serve(self) -> bool:
        """Answer what has come on the port. Returns whether there was any answer."""
        if not (data := self.terminal.receive()):
            return False
        self._heard, answer = self.now, self._hear(data)
        self.terminal.send(answer)
        return bool(answer)

    def step(self) -> None:
        self.serve()
        self._update_faults()
        if self.now - self._heard > QUIET:
            self._heard = self.now
            self._forget()
            self.terminal.release()
        self._move()

    def close(self) -> None:
        self.terminal.unplug()

    def _update_faults(self) -> None:
        self.faults = self._faults()
        (self.terminal.unplug if "unplugged" in self.faults else self.terminal.plug)()
        self._apply_faults()

    def _serve_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.terminal.wait(left)
            self.serve()
