"""Procedural textures that tile, and the colours that keep clear of the object's."""

import colorsys
import functools
from collections.abc import Callable

import numpy as np

from sim2real.robot.state import Array, Pixels

SIZE = 128  # texels along each edge
OWN_HUE = 10 / 360  # The object's hue is within this of the task's,
NEAR_HUE, NEAR_SATURATION = 22 / 360, 0.35  # and nothing else is saturated within this.

Colour = tuple[float, float, float]
"""Red, green and blue, from 0 to 1."""

_Y, _X = np.mgrid[:SIZE, :SIZE] / SIZE


def like(colour: Colour, random: np.random.Generator) -> Colour:
    """A shade of it."""
    hue, saturation, value = colorsys.rgb_to_hsv(*colour)
    hue = (hue + random.uniform(-OWN_HUE, OWN_HUE)) % 1
    saturation *= random.uniform(0.7, 1) * 0.85 / 0.75
    return colorsys.hsv_to_rgb(
        hue, min(saturation, 1), min(value * random.uniform(0.55, 1) / 0.85, 1)
    )


def unlike(own: float, random: np.random.Generator) -> Colour:
    """Any colour but a vivid one of that hue."""
    hue, saturation, value = random.random(3).tolist()
    saturation **= 1.5  # Most things in a room are dull.
    if min(hue, 1 - hue) < NEAR_HUE:
        saturation *= NEAR_SATURATION
    return colorsys.hsv_to_rgb((own + hue) % 1, saturation, 0.1 + 0.9 * value)


def apart(colour: Colour, own: Colour) -> Colour:
    """The colour, or the opposite hue if it could be taken for the object's own."""
    (hue, saturation, value), (its, vivid, light) = (colorsys.rgb_to_hsv(*c) for c in (colour, own))
    if vivid > NEAR_SATURATION:
        alike = saturation > NEAR_SATURATION and abs((hue - its + 0.5) % 1 - 0.5) < NEAR_HUE
    else:
        alike = saturation < NEAR_SATURATION and abs(value - light) < 0.4
    return colorsys.hsv_to_rgb((its + 0.5) % 1, 0.7, max(value, 0.5)) if alike else colour


def hue_of(colour: Colour) -> float:
    return colorsys.rgb_to_hsv(*colour)[0]


def _noise(random: np.random.Generator, roughness: float, stretch: float = 1) -> Array:
    """Of unit variance. Its amplitude falls with the frequency to the power of `roughness`."""
    down, across = np.fft.fftfreq(SIZE, 1 / SIZE)[:, None], np.fft.rfftfreq(SIZE, 1 / SIZE)
    spectrum = np.fft.rfft2(random.standard_normal((SIZE, SIZE)))
    spectrum[0, 0] = 0
    noise = np.fft.irfft2(spectrum / (1 + np.hypot(down, stretch * across)) ** roughness)
    return noise / noise.std()


def _blend(share: Array, first: Colour, second: Colour) -> Array:
    return np.add(first, share.clip(0, 1)[..., None] * np.subtract(second, first))


def _two_tone(share: Array, hue: float, random: np.random.Generator) -> Array:
    return _blend(
        random.uniform(0.2, 1) * share.clip(0, 1), unlike(hue, random), unlike(hue, random)
    )


def _plain(hue: float, random: np.random.Generator) -> Array:
    return np.broadcast_to(unlike(hue, random), (SIZE, SIZE, 3))


def _checks(hue: float, random: np.random.Generator) -> Array:
    count = 2 * random.integers(1, 5)
    return _two_tone((_X * count // 1 + _Y * count // 1) % 2, hue, random)


def _stripes(hue: float, random: np.random.Generator) -> Array:
    return _two_tone(
        1.0 * (_Y * random.integers(1, 9) % 1 < random.uniform(0.15, 0.5)), hue, random
    )


def _dots(hue: float, random: np.random.Generator) -> Array:
    count = random.integers(2, 7)
    distance = np.hypot(_X * count % 1 - 0.5, _Y * count % 1 - 0.5)
    return _two_tone(1.0 * (distance < random.uniform(0.12, 0.4)), hue, random)


def _clouds(hue: float, random: np.random.Generator) -> Array:
    return _two_tone(0.5 + 0.3 * _noise(random, random.uniform(0.7, 2.5)), hue, random)


def _patches(hue: float, random: np.random.Generator) -> Array:
    palette = np.array([unlike(hue, random) for _ in range(4)])
    return palette[np.digitize(_noise(random, 2.5), (-0.7, 0, 0.7))]


def _wood(hue: float, random: np.random.Generator) -> Array:
    """Two planks of oak: growth rings that wander, fibres along them, and dark seams."""
    rings = (9 * _Y + 0.45 * _noise(random, 3, stretch=3)) % 1
    share = 0.15 + 0.55 * rings**2 + 0.13 * _noise(random, 0.8, stretch=10) + 0.15 * (_Y < 0.5)
    colours = _blend(share, (0.86, 0.74, 0.56), (0.54, 0.4, 0.26))
    return colours * np.where(_Y % 0.5 < 1 / SIZE, 0.55, 1)[..., None]


_PATTERNS: dict[str, Callable[[float, np.random.Generator], Array]] = {
    "plain": _plain,
    "checks": _checks,
    "stripes": _stripes,
    "dots": _dots,
    "clouds": _clouds,
    "patches": _patches,
    "wood": _wood,
}
TRAINING_FAMILIES = tuple(family for family in _PATTERNS if family != "wood")
"""Wood is kept for the unseen world."""
BANK = 64
"""Textures of each family that training draws from, so that a renderer can keep them all."""


@functools.lru_cache(maxsize=len(_PATTERNS) * BANK)
def texture(family: str, number: int, hue: float = 0.0) -> Pixels:
    """(SIZE, SIZE, 3). `hue` is the object's. The family `blank` is white, for a tint alone."""
    if family == "blank":
        return np.full((SIZE, SIZE, 3), 255, np.uint8)
    random = np.random.default_rng([number, *family.encode()])
    return np.rint(255 * _PATTERNS[family](hue, random)).astype(np.uint8)
