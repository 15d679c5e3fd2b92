"""How an arm's workplace looks to its camera: plain, drawn for training, or unseen by it."""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, model_validator

from sim2real.errors import Refusal, suggest
from sim2real.robot.description import Shape
from sim2real.robot.region import Area
from sim2real.robot.state import Array
from sim2real.robot.workplace import USUAL, Workplace
from sim2real.schema import Names, Range, Section
from sim2real.sim import textures
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.textures import Colour

LOOKS = ("plain", "random", "unseen")
MOST_DISTRACTORS = 16
_CLEARANCE = 0.035  # m between the region and a thing that is not flat
_SHEET = 0.001  # m, the thickness of a flat one


@dataclass(frozen=True)
class Surface:
    tint: Colour  # multiplies the texture
    family: str = "blank"
    number: int = 0  # of the texture in its family
    tile: float = 1.0  # m after which the texture repeats
    yaw: float = 0.0
    hue: float = 0.0  # of the object, which the texture keeps clear of


@dataclass(frozen=True)
class Light:
    """One distant lamp, and the light that comes from all sides. Both have the one colour."""

    elevation: float = math.radians(65)
    azimuth: float = math.pi  # of the lamp, from x towards y
    lamp: float = 0.55
    ambient: float = 0.45
    colour: Colour = (1.0, 1.0, 1.0)

    @property
    def direction(self) -> Array:
        """(3,) unit vector towards the lamp."""
        flat, up = math.cos(self.elevation), math.sin(self.elevation)
        return np.array([flat * math.cos(self.azimuth), flat * math.sin(self.azimuth), up])


@dataclass(frozen=True)
class Lens:
    """How a camera differs from the profile's."""

    shift: Array = field(default_factory=lambda: np.zeros(3))  # (3,) m, in its optical frame
    turn: Array = field(default_factory=lambda: np.zeros(3))  # (3,) rad, a rotation vector there
    widening: float = 0.0  # degrees more field of view
    blur: float = 0.0  # σ, in the pixels of the profile's camera
    noise: float = 0.0  # σ, as a share of white
    vignette: float = 0.0  # the share of the light that the corners lose


@dataclass(frozen=True)
class Distractor:
    """A thing on the table that nothing collides with. Its shape's pose is in the base frame."""

    shape: Shape
    colour: Colour


@dataclass(frozen=True)
class Look:
    """All that a frame depends on, but for where the arm and the object are."""

    table: Surface = Surface((0.55, 0.58, 0.62))
    table_size: float = 1.6  # m, of its square top
    table_centre: tuple[float, float] = (0.2, 0.0)  # m
    background: Surface = Surface((0.3, 0.33, 0.38))  # the room's floor, walls and ceiling
    arm: Colour = (1.0, 0.82, 0.12)
    object: Colour = (0.85, 0.1, 0.1)
    light: Light = Light()
    lens: Lens = field(default_factory=Lens)
    distractors: tuple[Distractor, ...] = ()
    seed: int = 0  # of the noise


def _families(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name not in (known := textures.TRAINING_FAMILIES):
            raise ValueError(f"training has no texture '{name}'. {suggest(name, known)}")
    return names


def _within(low: float, high: float) -> AfterValidator:
    def check(bounds: tuple[float, float]) -> tuple[float, float]:
        if bounds[0] < low or bounds[1] > high:
            raise ValueError(f"keep it from {low:g} to {high:g}")
        return bounds

    return AfterValidator(check)


Families = Annotated[Names, AfterValidator(_families)]
Share = Annotated[Range, _within(0, 1)]


class LookRanges(Section):
    """What training varies. A key that is `none` keeps the plain look's value."""

    table: Families | None = textures.TRAINING_FAMILIES
    background: Families | None = textures.TRAINING_FAMILIES
    table_size: Annotated[Range, _within(0.5, 2.5)] | None = (0.7, 1.8)
    arm_colour: bool | None = True
    object_colour: bool | None = True
    light_elevation_degrees: Annotated[Range, _within(0, 90)] | None = (30, 90)
    lamp: Share | None = (0.15, 0.8)
    ambient: Share | None = (0.25, 0.7)
    light_colour: Share | None = (0.65, 1)
    camera_shift: Annotated[Range, _within(-0.02, 0.02)] | None = (-0.003, 0.003)
    camera_turn_degrees: Annotated[Range, _within(-20, 20)] | None = (-2, 2)
    fov_degrees: Annotated[Range, _within(-9, 20)] | None = (-3, 3)
    distractors: Annotated[Range, _within(0, MOST_DISTRACTORS)] | None = (0, 8)
    blur: Annotated[Range, _within(0, 5)] | None = (0, 0.9)
    noise: Share | None = (0, 0.03)
    vignette: Share | None = (0, 0.4)

    @model_validator(mode="before")
    @classmethod
    def _none(cls, data: Any) -> Any:
        """To YAML, `none` is a word like any other."""
        if not isinstance(data, dict):
            return data
        return {key: None if value in ("none", "None") else value for key, value in data.items()}


def plain_look(workplace: Workplace = USUAL) -> Look:
    """A yellow arm at a grey table, under white light, with a flawless camera."""
    colour = workplace.object.colour
    return _spread(Look(arm=textures.apart(Look.arm, colour), object=colour), workplace.area)


def draw_look(
    ranges: LookRanges, random: np.random.Generator, workplace: Workplace = USUAL
) -> Look:
    """Each quantity uniformly and independently from its range."""
    plain, own = Look(), workplace.object.colour
    hue = textures.hue_of(own)

    def draw(bounds: tuple[float, float] | None, usual: float = 0.0) -> float:
        return usual if bounds is None else bounds[0] + random.random() * (bounds[1] - bounds[0])

    def three(bounds: tuple[float, float] | None, usual: float = 0.0) -> Array:
        return np.array([draw(bounds, usual) for _ in range(3)])

    def surface(families: tuple[str, ...] | None, usual: Surface, tile: float) -> Surface:
        if not families:
            return usual
        family, number = random.integers((len(families), textures.BANK)).tolist()
        red, green, blue = random.uniform(0.85, 1, 3).tolist()
        tile *= 4 ** random.uniform(-0.5, 0.5)
        return Surface((red, green, blue), families[family], number, tile, draw((0, math.tau)), hue)

    light = plain.light
    if ranges.light_elevation_degrees:
        elevation = math.radians(draw(ranges.light_elevation_degrees))
        light = replace(light, elevation=elevation, azimuth=draw((0, math.tau)))
    colour = three(ranges.light_colour, 1)
    light = replace(
        light,
        lamp=draw(ranges.lamp, light.lamp),
        ambient=draw(ranges.ambient, light.ambient),
        colour=tuple((colour / (colour.max() or 1)).tolist()),
    )
    lens = Lens(
        three(ranges.camera_shift),
        np.radians(three(ranges.camera_turn_degrees)),
        *map(draw, (ranges.fov_degrees, ranges.blur, ranges.noise, ranges.vignette)),
    )
    count = round(draw(ranges.distractors))
    look = Look(
        table=surface(ranges.table, plain.table, 0.25),
        table_size=draw(ranges.table_size, plain.table_size),
        background=surface(ranges.background, plain.background, 1.2),
        arm=textures.apart(textures.unlike(hue, random) if ranges.arm_colour else plain.arm, own),
        object=textures.like(own, random) if ranges.object_colour else own,
        light=light,
        lens=lens,
        distractors=tuple(_distractor(own, random) for _ in range(count)),
        seed=int(random.integers(1 << 31)),
    )
    return _spread(look, workplace.area)


def unseen_look(n: int, stream: int = EVALUATION, workplace: Workplace = USUAL) -> Look:
    """One workplace, a little different in each episode, that stands in for a real one.

    Its table's texture, its lamp's height and colour, and its camera's pose and field of view all
    lie outside the defaults of `LookRanges`. Reported figures depend on it: do not change it.
    """
    random, own = np.random.default_rng([stream, n, 2]), workplace.object.colour

    def about(centre: Any, spread: float) -> Any:
        return (centre + random.uniform(-spread, spread, np.shape(centre))).tolist()

    def thing(kind: str, size: tuple[float, ...], x: float, y: float, colour: Colour) -> Distractor:
        x, y = about(np.array([x, y]), 0.02)
        shape = _on_table(kind, size, x, y, random.uniform(-0.5, 0.5))
        return Distractor(shape, textures.apart(colour, own))

    warm = (1.0, random.uniform(0.82, 0.86), random.uniform(0.6, 0.64))
    lamp, ambient = random.uniform(0.55, 0.7), random.uniform(0.42, 0.5)
    table = Surface((1.0, 1.0, 1.0), "wood", int(random.integers(8)), 0.3, random.uniform(1.4, 1.7))
    elevation, azimuth = np.radians(about(np.array([22, 100]), 4)).tolist()
    look = Look(
        table,
        0.9,
        Look.table_centre,
        Surface((0.45, 0.42, 0.4), "wood", 8, 1.0),
        (0.9, 0.9, 0.86),
        tuple((0.03 + np.multiply(own, (0.75 / 0.85, 1.1, 0.9))).clip(0, 1).tolist()),
        Light(elevation, azimuth, lamp, ambient, warm),
        Lens(
            np.array(about(np.array([0.004, -0.004, 0.004]), 0.0005)),
            np.radians(about(np.array([2.5, -2.5, 2.5]), 0.3)),
            widening=3.5,
            blur=0.6,
            noise=0.02,
            vignette=0.3,
        ),
        (
            thing("cylinder", (0.04, 0.09), 0.36, 0.24, (0.2, 0.35, 0.65)),  # a mug
            thing("box", (0.1, 0.15, 0.015), 0.44, -0.05, (0.15, 0.4, 0.25)),  # a notebook
            thing("box", (0.14, 0.07, 0.009), 0.22, -0.27, (0.08, 0.08, 0.09)),  # a phone
            thing("sphere", (0.03,), 0.17, 0.24, (0.8, 0.85, 0.25)),  # a tennis ball
            thing("box", (0.075, 0.075, _SHEET), 0.29, 0.1, (0.95, 0.95, 0.92)),  # a note
        ),
        int(random.integers(1 << 31)),
    )
    return _spread(look, workplace.area)


def find_look(
    name: str, n: int = 0, stream: int = EVALUATION, workplace: Workplace = USUAL
) -> Look:
    """That of the episode with this number."""
    if name not in LOOKS:
        raise Refusal(f"There is no look '{name}'. {suggest(name, LOOKS)}")
    if name == "random":
        return draw_look(LookRanges(), np.random.default_rng([stream, n, 2]), workplace)
    return unseen_look(n, stream, workplace) if name == "unseen" else plain_look(workplace)


def _spread(look: Look, area: Area) -> Look:
    """A look for the usual area, with its table and things where they belong about this one."""
    if area == (usual := USUAL.area):
        return look
    scale, fan = area.scale, max(np.ptp(area.bearing_degrees) / np.ptp(usual.bearing_degrees), 1)

    def moved(place: Any) -> list[float]:
        x, y = np.subtract(place, usual.centre)
        return list(area.point(scale * math.hypot(x, y), area.bearing + fan * math.atan2(y, x)))

    def grown(shape: Shape) -> Shape:
        size, yaw = tuple(scale * side for side in shape.size), math.atan2(*shape.pose[1::-1, 0])
        x, y = moved(shape.pose[:2, 3])
        return _on_table(shape.kind, size, x, y, yaw + area.bearing)

    (x, y), size = moved(look.table_centre), look.table_size * scale * min(fan, 2)
    things = tuple(replace(each, shape=grown(each.shape)) for each in look.distractors)
    return replace(look, table_size=size, table_centre=(x, y), distractors=things)


def _distractor(own: Colour, random: np.random.Generator) -> Distractor:
    """One that would stand where the arm works is flat, so that it hides no object."""
    choice, x, y, yaw, *shares = random.random(7).tolist()
    x, y = 0.08 + 0.42 * x, 0.7 * y - 0.35
    kind = ("box", "cylinder", "sphere")[int(3 * choice)]
    length, width, height = (0.015 + 0.085 * share**2 for share in shares)
    reach = _CLEARANCE + math.hypot(length, width) / 2
    area, angle = USUAL.area, math.radians(USUAL.area.bearing_degrees[1])
    ahead, aside = x - area.centre[0], abs(y - area.centre[1])
    beside = aside * math.cos(angle) - ahead * math.sin(angle)
    if beside < reach and math.hypot(ahead, aside) < area.radius[1] + reach:
        kind, height = "box" if kind == "box" else "cylinder", _SHEET
    size = {"box": (length, width, height), "cylinder": (width / 2, height), "sphere": (width / 2,)}
    colour = textures.apart(textures.unlike(textures.hue_of(own), random), own)
    return Distractor(_on_table(kind, size[kind], x, y, math.pi * yaw), colour)


def _on_table(kind: str, size: tuple[float, ...], x: float, y: float, yaw: float) -> Shape:
    cos, sin, z = math.cos(yaw), math.sin(yaw), size[0] if kind == "sphere" else size[-1] / 2
    pose = np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])
    return Shape(kind, size, pose, "distractor")
