"""Finding the shipped config/, models/ and launch/ in a checkout, a wheel or a colcon install."""

import functools
import os
import sys
from pathlib import Path

from sim2real.errors import Refusal, installing, suggest

DEFAULT_ROBOT, FLYING_ROBOT = "go2", "crazyflie"


@functools.cache
def share() -> Path:
    """The folder that holds config/, models/ and launch/."""
    here = Path(__file__).resolve()
    installed = [prefix / "share" / "sim2real" for prefix in (*here.parents, Path(sys.prefix))]
    for folder in (here.parents[2], *installed):
        if (folder / "package.xml").is_file() and (folder / "config" / "robots").is_dir():
            return folder
    raise Refusal("The config/ and models/ folders of sim2real are missing. Install it again.")


def in_package(address: str) -> Path:
    """The file at `package://NAME/PATH`, in a wheel of robot descriptions or a sourced ROS 2."""
    inside = address.removeprefix("package://").lstrip("/")
    package = inside.partition("/")[0]
    wheels = [Path(folder) / "cmeel.prefix" for folder in sys.path]
    sourced = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    for prefix in (*wheels, *map(Path, sourced), Path(sys.prefix)):
        if os.path.isdir(prefix / "share" / package):
            return prefix / "share" / inside
    fix = "Source the ROS 2 workspace that has it, or give the file's path."
    if package == "example-robot-data":
        fix = installing("panda" if "/panda_description/" in inside else "so101")
    raise Refusal(f"{address} needs the package '{package}', which is not installed. {fix}")


def locate(name: str | Path, folder: str, suffix: str, what: str) -> Path:
    """A user's file, or else the shipped one of that name: `go2` is config/robots/go2.yaml.

    A path never means a shipped file: a user's copy has their own limits, weights or buttons.
    """
    path = Path(name).expanduser()
    shipped = share() / folder
    bare = len(path.parts) == 1 and not path.suffix
    try:
        if path.is_file():
            return path.absolute()
        if (ours := shipped / f"{path.stem}{suffix}").is_file():
            if bare:
                return ours
            if not path.exists():
                raise Refusal(
                    f"{path.absolute()} does not exist. Check the path, or for the shipped "
                    f"{what} write {path.stem}."
                )
    except OSError as error:
        raise Refusal(f"Cannot look for the {what} {path}: {error.strerror}.") from error
    if not bare:
        return path.absolute()  # Its reader says what is wrong with it.
    known = sorted(file.stem for file in shipped.glob(f"*{suffix}"))
    raise Refusal(
        f"There is no {what} named '{name}'. {suggest(str(name), known)} "
        f"For your own, give the path of its {suffix} file."
    )
