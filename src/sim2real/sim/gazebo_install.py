"""Finding an installed Gazebo Harmonic, and the environment in which it stays on this host."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from sim2real import resources
from sim2real.errors import Refusal

VARIABLE = "SIM2REAL_GAZEBO"
SYSTEM = Path("/usr")
_FIX = (
    "In the sim2real checkout, run: make gazebo. "
    f"Or set {VARIABLE} to a prefix with gz-sim 8 and its Python bindings."
)
# The ROS wheels point the first two at their own libraries. A relay would send traffic elsewhere.
_NOT_INHERITED = ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "GZ_RELAY", "IGN_RELAY")


@dataclass(frozen=True)
class Installation:
    """A prefix whose Python can import gz.sim8."""

    prefix: Path

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python3"

    @property
    def has_gui(self) -> bool:
        folders = ("lib", "lib/*-linux-gnu")
        return any(any(self.prefix.glob(f"{folder}/libgz-sim8-gz.so.8")) for folder in folders)

    @property
    def usable(self) -> bool:
        bindings = self.prefix.glob("lib/python3*/*-packages/gz/sim8*")
        return os.access(self.python, os.X_OK) and any(bindings)

    def environment(self) -> dict[str, str]:
        """For one simulation: loopback only, in a partition that no other Gazebo shares."""
        # A sourced ROS 2 points GZ_* at its own build of Gazebo, which must not be mixed in.
        variables = {
            key: value
            for key, value in os.environ.items()
            if key not in _NOT_INHERITED and not key.startswith("GZ_")
        }
        variables["GZ_IP"] = "127.0.0.1"
        variables["GZ_PARTITION"] = f"sim2real-{secrets.token_hex(8)}"
        variables["PATH"] = f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        if (self.prefix / "conda-meta").is_dir():  # what activating it would set
            variables["CONDA_PREFIX"] = str(self.prefix)
            variables["OGRE2_RESOURCE_PATH"] = str(self.prefix / "lib" / "OGRE-Next")
        return variables


def find_gazebo() -> Installation:
    """The one that is named, or else the checkout's, the active conda prefix's or the system's."""
    if named := os.environ.get(VARIABLE):
        if (found := Installation(Path(named).expanduser().resolve())).usable:
            return found
        raise Refusal(f"{VARIABLE} is {named}, which holds no Gazebo Harmonic for Python. {_FIX}")
    for prefix in (resources.share() / ".gazebo", os.environ.get("CONDA_PREFIX"), SYSTEM):
        if prefix and (found := Installation(Path(prefix).resolve())).usable:
            return found
    raise Refusal(f"The gazebo engine needs Gazebo Harmonic, which is not installed. {_FIX}")
