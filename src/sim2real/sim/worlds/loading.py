"""A world by its file or its generator's name, and where the robot starts in it."""

import functools
import math
import re
from pathlib import Path

from sim2real.errors import Refusal, require
from sim2real.files import MEGABYTE, read_text
from sim2real.robot.description import Shape
from sim2real.sim.worlds import generated, race_world
from sim2real.sim.worlds.world import EMPTY, World

MAX_BYTES, MOST_SHAPES = 16 * MEGABYTE, 2000
FLUSH = 0.001  # m; what reaches no higher is the floor
LARGEST = 1000.0  # m, of an obstacle
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)


@functools.lru_cache(maxsize=4)
def load_world(name: str, start: str = "") -> World:
    """From the texts of `--world` and `--start`."""
    if not name:
        if start:
            raise Refusal("start is a place in a world. Give world too, or leave start out.")
        return EMPTY
    if race_world.is_track(name):
        if start:
            raise Refusal("A track has a start of its own. Leave start out.")
        return race_world.load_track(name)
    path = Path(name).expanduser()
    own = generated.is_named(name) and not path.is_file()
    if not own and name.partition(":")[0].isalpha() and not path.exists():
        raise Refusal(
            f"There is no world or file '{name}'. Write {generated.EXAMPLES}; for a robot that "
            "flies, race or track:7; or name a file."
        )
    shapes = [s for s in (generated.build(name) if own else _read(path)) if _top(s) > FLUSH]
    if not shapes:
        raise Refusal(f"{name} has nothing solid above its floor. Name a world with obstacles.")
    if len(shapes) > MOST_SHAPES:
        raise Refusal(
            f"{name} has {len(shapes):,} shapes, and the most is {MOST_SHAPES:,}. Leave some out."
        )
    if (size := max(shape.extents.max() for shape in shapes)) > LARGEST:
        raise Refusal(f"{name} has an obstacle of {size:.0f} m. If it is in mm, write it in m.")
    world = World(name if own else str(path.absolute()), tuple(shapes))
    return world.seen_from(_start(start)) if start else world


def numbers_in(text: str, flag: str, form: str) -> list[float]:
    """As many as the `form` has, such as X,Y."""
    try:
        numbers = list(map(float, re.split(r"[,;\s]+", text.strip(" ()[]"))))
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")) or not all(map(math.isfinite, numbers)):
        raise Refusal(f"{flag} is {text!r:.60}. Write --{flag}={form}, with points for decimals.")
    return numbers


def _start(text: str) -> tuple[float, float, float]:
    x, y, yaw = numbers_in(text, "start", "X,Y,YAW")
    if abs(yaw) > 6.3:
        raise Refusal(f"start's yaw is in radians. For {yaw:g}°, write {math.radians(yaw):.4f}.")
    return x, y, yaw


def _top(shape: Shape) -> float:
    return float(shape.pose[2, 3] + abs(shape.pose[2, :3]) @ shape.extents / 2)


def _read(path: Path) -> list[Shape]:
    text = read_text(path, "world", MAX_BYTES)
    first = re.search(r"<(\w+)", _COMMENT.sub("", text))
    if first and first[1] == "mujoco":
        require("mujoco", "mujoco", "Reading MJCF")
        from sim2real.sim.worlds.mjcf_world import read_mjcf

        return read_mjcf(path)
    if first and first[1] in ("sdf", "robot"):
        from sim2real.sim.worlds import sdf_world, urdf_world

        return (sdf_world.read_sdf if first[1] == "sdf" else urdf_world.read_urdf)(path, text)
    raise Refusal(f"{path} is no SDF, MJCF or URDF file. Name one, or {generated.EXAMPLES}.")
