"""A track as a world: the standard one, a generated one, or a user's file."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.flight.track import FRAME, OPENING, POLE, POLE_HEIGHT, THICK, Track
from sim2real.robot.units import METRES, RADIANS, within
from sim2real.sim.worlds.generated import standing
from sim2real.sim.worlds.tracks import STANDARD, generate, misplaced
from sim2real.sim.worlds.world import World

FORMAT = 1
Place = Annotated[float, within(-50, 50, METRES)]
Yaw = Annotated[float, within(-6.3, 6.3, RADIANS)]
Height = Annotated[float, within(FRAME / 2, 20, METRES)]


class TrackKeys(schema.Section):
    format: Literal[1] = 1
    start: tuple[Place, Place, Yaw] = (0.0, 0.0, 0.0)
    gates: Annotated[
        tuple[tuple[Place, Place, Height, Yaw], ...], Field(min_length=1, max_length=64)
    ]
    poles: Annotated[tuple[tuple[Place, Place], ...], Field(max_length=64)] = ()


def is_track(name: str) -> bool:
    own = name.partition(":")[0].strip().lower() in ("race", "track")
    return name.lower().endswith((".yaml", ".yml")) or (own and not Path(name).is_file())


def load_track(name: str) -> World:
    """With a seed, the true track stands off its plan."""
    if name.lower().endswith((".yaml", ".yml")):
        data = schema.load_yaml(path := Path(name).expanduser().absolute(), "track")
        schema.require_format(data, FORMAT, name)
        keys = schema.validate(TrackKeys, data, name)
        plan = Track(np.array(keys.gates), np.reshape(keys.poles, (-1, 2)), np.array(keys.start))
        return race_world(str(path), plan, plan)
    kind, _, seed = (part.strip() for part in name.lower().partition(":"))
    if seed and not (seed.isdecimal() and len(seed) < 10):
        raise Refusal(f"There is no world '{name}'. Write race, race:7 or track:7, with any seed.")
    random = np.random.default_rng(int(seed or 0))
    plan = STANDARD if kind == "race" else generate(random)
    return race_world(name, plan, misplaced(plan, random) if seed else plan)


def race_world(name: str, plan: Track, true: Track) -> World:
    shapes = [standing("cylinder", (POLE, POLE_HEIGHT), x, y) for x, y in true.poles]
    bar, middle = (FRAME - OPENING) / 2, (FRAME + OPENING) / 4
    for x, y, z, yaw in true.gates:
        turn = rotations.from_rpy(0, 0, yaw)
        for side in (-middle, middle):
            for size, offset in (((FRAME, bar), (0, side)), ((bar, OPENING), (side, 0))):
                centre = np.array([x, y, z]) + rotations.matrix(turn) @ (0, *offset)
                shapes.append(Shape("box", (THICK, *size), rotations.pose(centre, turn), "world"))
        shapes += [standing("cylinder", (POLE, z - FRAME / 2), x, y)] * bool(z > FRAME / 2)
    return World(name, tuple(shapes), track=true, plan=plan)
