"""The way that a robot walked, among the obstacles that its depth camera showed."""

from sim2real.bags.bag import Bag
from sim2real.bags.surroundings import read_surroundings
from sim2real.evaluate.report.sheet import BLUE, DARK, GREEN, RED, Sheet


def surroundings(bag: Bag) -> Sheet | None:
    if not (seen := read_surroundings(bag)):
        return None
    x, y = seen.path.real, seen.path.imag
    sheet = Sheet([460])
    (panel,) = sheet.panels
    panel.marks(seen.obstacles.real, seen.obstacles.imag, DARK, "obstacles", "square", 3)
    panel.line(x, y, BLUE, "path", 2)
    panel.marks(x[:1], y[:1], GREEN, "start", size=10)
    panel.marks(x[-1:], y[-1:], RED, "end", size=10)
    panel.x("x in odom, m")
    panel.y("y, m", scaleanchor="x")
    return sheet
