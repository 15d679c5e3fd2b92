"""The G1's slots, and which of its builds a state is from."""

from collections.abc import Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.g1.wire import BMS_STATE, LOW_CMD, LOW_STATE
from sim2real.hardware.unitree.codec import Codec, WrongRobot
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_TURNS = ("roll", "pitch", "yaw")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", *(f"wrist_{t}" for t in _TURNS))
MOTORS = (
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _LEG),
    *(f"waist_{turn}_joint" for turn in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _ARM),
)

# By Unitree's g1_description: the slots that each build leaves empty, and its `mode_machine`s.
# The first is revision 1.0. The others have other gears in the hips, or other wrists.
BUILDS = {
    (): (5, 2, 11, 13, 15, 18),
    (13, 14): (6, 3, 12, 14, 16),
    (13, 14, 20, 21, 27, 28): (4, 1, 10),
}
WINDING = 35  # °C by which Unitree's SDK lets a winding be hotter than its casing


class G1Codec(Codec):
    name, motors, low_cmd, low_state, bms_state = "g1", MOTORS, LOW_CMD, LOW_STATE, BMS_STATE
    before_release = "Arming will release it, but only while the robot hangs."

    def __init__(self, profile: Profile, mode_machine: int = 0):
        """Commands name the hardware that they are for. Their `mode_pr` of 0 is pitch and roll."""
        empty = tuple(slot for slot, name in enumerate(MOTORS) if name not in profile.joints)
        if empty not in BUILDS or len(profile.joints) + len(empty) != len(MOTORS):
            raise Refusal(
                f"The profile '{profile.name}' is not a G1's: it needs the 29, 27 or 23 joints of "
                "Unitree's URDFs, under their names and with no fingers. Try --robot g1."
            )
        if profile.lifecycle != "gantry":
            raise Refusal(f"A G1 cannot lie down. Give '{profile.name}' lifecycle: gantry.")
        self._machines = BUILDS[empty]
        if mode_machine and mode_machine not in self._machines:
            raise Refusal(
                f"mode_machine {mode_machine} is no G1 with the {len(profile.joints)} joints of "
                f"'{profile.name}'. Those are {', '.join(map(str, sorted(self._machines)))}."
            )
        super().__init__(profile)
        self.machine = mode_machine or self._machines[0]
        self._record["mode_machine"] = self.options["mode_machine"] = self.machine

    def temperatures(self, record: np.ndarray) -> Array:
        """The casing's, or what a hotter winding amounts to."""
        both = record["motor_state"]["temperature"][..., self.slots, :].astype(float)
        return np.maximum(both[..., 0], both[..., 1] - WINDING)

    def is_bare(self, record: np.ndarray) -> bool:
        return not record["motor_state"]["temperature"].any()

    def require_own(self, record: np.ndarray, simulated: bool) -> None:
        found = int(record["mode_machine"])
        if found == self.machine or (simulated and not found):
            return
        joints = [len(MOTORS) - len(empty) for empty, modes in BUILDS.items() if found in modes]
        if found in self._machines:
            what = "has other motors or gears"
            fix = (
                f"Draft a profile from Unitree's URDF for it, and set mode_machine: {found} "
                "under hardware_driver in a params file"
            )
        elif joints:
            what = f"has {joints[0]} joints, not {len(self.slots)}"
            fix = "Draft a profile from Unitree's URDF for it with 'sim2real robot init'"
        else:
            what, fix = "is no G1 that is known here", "An H1-2 sends these messages too"
        raise WrongRobot(
            f"The robot's mode_machine is {found}, and the profile '{self.profile.name}' is for "
            f"{self.machine}: it {what}. {fix}."
        )

    def remarks(self, record: np.ndarray) -> Iterator[str]:
        if record["mode_pr"]:
            yield (
                "Another program has left the ankles in mode_pr 1, which tells their motors' "
                "angles and not pitch and roll. Restart the robot."
            )
        codes = record["motor_state"]["motorstate"][self.slots].tolist()
        if faulty := [f"{n} {c:#x}" for n, c in zip(self.profile.joints, codes, strict=True) if c]:
            yield f"Motors report error codes: {', '.join(faulty)}. Look them up in Unitree's app."
