"""The driver's thread: each sample of the torque loop is passed on as it comes."""

from typing import Any

from sim2real.hardware.connection import Connection, Host
from sim2real.hardware.driver import Setup
from sim2real.hardware.franka.checks import NO_PRIORITY
from sim2real.hardware.franka.driver import Franka
from sim2real.hardware.franka.fci import Mode


class FrankaConnection(Connection):
    backend: Franka

    def __init__(self, setup: Setup, host: Host):
        super().__init__(Franka(setup.profile, host.limits, setup.settings["address"]), host)
        if self.backend.sample and not self.backend.sample.real_time:
            host.warn(NO_PRIORITY)

    def drive(self) -> None:
        while self.host.running:
            self.backend.wait(2 * self.host.profile.state_period)
            self.cycle()
            while self.backend.stops:  # The monitor names only its first hazard, often the force.
                name, cause = self.backend.stops.popleft()
                self.host.warn(f"Torque control has ended. {name}: {cause}.")

    def write(self) -> None:
        if self.host.arming:  # Until the gate opens, it may hold an elbow that was since moved.
            self.backend.stay()
        else:
            super().write()

    def answered(self) -> None:
        self.write()

    def values(self) -> dict[str, Any]:
        robot, sample = self.backend, self.backend.sample
        assert sample
        return {
            "engaged": robot.engaged,
            "robot_mode": Mode(sample.mode).name.lower(),
            "wire/success_rate": round(sample.success_rate, 2),
            "wire/longest_gap_ms": robot.longest_gap,
        }
