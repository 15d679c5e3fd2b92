"""The backend. It writes no parameter, so it leaves the robot as the next program expects it."""

import logging
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.crazyflie import wire
from sim2real.robot.backend import Backend
from sim2real.robot.flight.motion import levels, setpoint_of
from sim2real.robot.flight.throttle import throttle_for
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Imu, JointCommand, Reading

with warnings.catch_warnings():  # It would switch on every library's deprecation warnings.
    import cflib.crtp
    from cflib.crazyflie import Crazyflie
    from cflib.crazyflie.log import LogConfig

DISARMING = 0.05  # s after which that request is repeated
CONNECTING, ARMING = 20.0, 3.0  # s; its tables of variables are long, and the radio is slow
SMOOTHING = 2.0  # s, of the battery's voltage
REPEAT = 0.008  # s after which a setpoint that has not changed is sent again
OFF = 0.3  # s for which the firmware must have refused to fly, for that to be no late packet
CLOCK_DRIFT, WRAP = 2e-4, 2**24  # of its clock, which counts so many ms


class CrazyflieBackend(Backend):
    def __init__(self, profile: Profile, uri: str, heard: Callable[[], None] = lambda: None):
        """`heard` is called on cflib's thread, at each state."""
        assert profile.rotors
        self._keys, self._uri, self._heard = profile.rotors, uri, heard
        self._states: deque[Reading] = deque(maxlen=4)
        self._engaged, self._lost, self._thrust = False, "", 0.0
        self._sent: tuple[Any, float] = None, 0.0
        self._millis, self._stamp, self._flyable, self._disarmed = 0, 0, 0.0, 0.0
        self.info, self.volts = 0, np.nan
        """The supervisor's bits, and the battery's voltage as it would be at rest."""
        logging.getLogger("cflib").setLevel(logging.CRITICAL)  # Its errors come as callbacks too.
        if not cflib.crtp.CLASSES:
            cflib.crtp.init_drivers()
        self._cf = Crazyflie()
        try:
            self._connect(round(1000 * profile.state_period))
        except Refusal:
            self._cf.close_link()
            raise

    def _connect(self, period: int) -> None:
        cf, done = self._cf, threading.Event()

        def lose(_: str, cause: str) -> None:
            self._lost = str(cause).strip().splitlines()[0]
            done.set()

        cf.connected.add_callback(lambda _: done.set())
        cf.connection_failed.add_callback(lose)
        cf.connection_lost.add_callback(lose)
        cf.open_link(self._uri)
        if not done.wait(CONNECTING) or self._lost:
            raise Refusal(
                f"No Crazyflie answers at {self._uri} ({self._lost or 'it timed out'}). Switch it "
                "on, plug the Crazyradio in, close other programs that use it, and check the URI."
            )
        block = LogConfig("sim2real", period)
        for name, kind in wire.LOGGED.items():
            block.add_variable(name, kind)
        known = all(map(cf.log.toc.get_element_by_complete_name, wire.LOGGED))
        if cf.platform.get_protocol_version() < wire.OLDEST_PROTOCOL or not known:
            raise Refusal(f"The firmware at {self._uri} is too old. Update it with cfclient.")
        cf.log.add_config(block)
        block.data_received_cb.add_callback(self._on_log)
        block.start()

    def _on_log(self, millis: int, values: dict[str, float], _: Any) -> None:
        """Stamps follow the robot's own clock, as the radio brings its packets in bursts."""
        passed, self._millis = (millis - self._millis) % WRAP, millis
        now = time.time_ns()
        late = (
            min(self._stamp + round(passed * 1e6 * (1 + CLOCK_DRIFT)), now) if self._stamp else now
        )
        self._stamp = late if now - late < 1e9 else now
        gyro, force = (np.array([values[f"{s}.{axis}"] for axis in "xyz"]) for s in ("gyro", "acc"))
        turn = wire.unpack_orientation(int(values["stateEstimateZ.quat"]))
        imu, battery = Imu(turn, np.radians(gyro), GRAVITY * force), self._keys.battery
        volts = values["pm.vbat"] + battery.sag * self._thrust / self._keys.total
        share = min(passed / 1000 / SMOOTHING, 1)
        self.volts = volts if np.isnan(self.volts) else self.volts + share * (volts - self.volts)
        charge = float(np.clip((self.volts - battery.empty) / (battery.full - battery.empty), 0, 1))
        self.info = int(values["supervisor.info"])
        self._flyable = time.monotonic() if self.info & wire.CAN_FLY else self._flyable
        own = (
            np.zeros(4),
            np.append(0, imu.angular_velocity),
            imu,
            np.array([self._thrust, 0, 0, 0]),
        )
        self._states.append(Reading(self._stamp, *own, battery=charge))
        self._heard()

    def read(self) -> Reading | None:
        return self._states.popleft() if self._states else None

    def write(self, command: JointCommand) -> None:
        setpoint, commander, now = setpoint_of(command), self._cf.commander, time.monotonic()
        said = setpoint.tolist(), levels(command)
        if not self._engaged or (said == self._sent[0] and now - self._sent[1] < REPEAT):
            return
        self._sent, self._thrust = (said, now), float(setpoint[0])
        if self._thrust <= 0:
            commander.send_stop_setpoint()
            return
        throttle = wire.FULL * throttle_for(self._keys, setpoint[:1]).item()
        percent = float(np.clip(100 * (throttle - wire.LEAST) / (wire.MOST - wire.LEAST), 0, 100))
        # cflib negates the pitch, as the firmware wants it.
        commander.send_setpoint_manual(*np.degrees(setpoint[1:]), percent, not levels(command))

    def engage(self) -> None:
        self._cf.commander.send_stop_setpoint()
        self._engaged, deadline = True, time.monotonic() + ARMING
        while True:  # What it last said may be from before a disarming.
            self._cf.supervisor.send_arming_request(True)
            time.sleep(0.1)
            if self.info & wire.CAN_FLY:
                return
            if time.monotonic() > deadline or self._lost:
                raise Refusal(f"The Crazyflie does not arm: {self._lost or self.objection}.")

    def disarm(self) -> None:
        """While the firmware is armed, a Brushless idles its propellers at any setpoint."""
        now = time.monotonic()
        if self._engaged and self.info & wire.ARMED and now - self._disarmed > DISARMING:
            self._disarmed = now
            self._cf.supervisor.send_arming_request(False)

    @property
    def objection(self) -> str:
        if self.info & (wire.LOCKED | wire.CRASHED):
            return "its firmware has locked the motors. Switch it off and on, standing level"
        if self.info & wire.TUMBLED:
            return "it lies on its side. Put it upright"
        if self._thrust and self.info & wire.CAN_ARM:
            return "its firmware has disarmed, as it does after a wait on the floor. Arm it again"
        return "its firmware is not ready. Switch it off and on, and leave it still"

    def hazards(self) -> dict[str, str]:
        if self._lost:
            return {"link_lost": f"the radio link has ended ({self._lost})"}
        refuses = not self.info & wire.CAN_FLY and time.monotonic() - self._flyable > OFF
        return {"motors_off": self.objection} if refuses and self._thrust else {}

    def close(self) -> None:
        if self._engaged and not self._lost:
            self._cf.commander.send_stop_setpoint()
            self._cf.supervisor.send_arming_request(False)
            time.sleep(0.1)  # The link sends from a queue.
        self._engaged = False
        self._cf.close_link()
