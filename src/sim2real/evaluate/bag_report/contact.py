"""What a tool met, and where it was."""

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.evaluate.bag_report.series import Series
from sim2real.evaluate.report.sheet import BLUE, DARK, GREEN, RED, Sheet
from sim2real.robot.profile import Profile

TARED = 30  # samples from the start


class ContactPlots:
    heading = "Forces"

    def __init__(self, profile: Profile):
        assert profile.hand
        assert profile.compliance
        self._hand, self._limit, self._series = profile.hand, profile.compliance.limit, Series()
        self._bias: np.ndarray | None = None
        self._peaks = np.zeros(2)

    def add(self, samples: Columns) -> None:
        if "wrenches" not in samples:
            return
        wrenches, poses = samples["wrenches"], self._hand.pose(samples["positions"])
        if self._bias is None and len(known := wrenches[np.isfinite(wrenches).all(axis=1)]):
            self._bias = known[:TARED].mean(axis=0)
        own = (wrenches - (0 if self._bias is None else self._bias)).reshape(-1, 2, 3)
        own = own @ poses[:, :3, :3].swapaxes(1, 2)
        sizes = np.linalg.norm(own, axis=2)
        self._peaks = np.fmax(self._peaks, np.fmax.reduce(sizes))
        targets = (
            samples["commands"][:, 0] if "commands" in samples else samples["positions"] * np.nan
        )
        places = 1000 * poses[:, :3, 3], 1000 * self._hand.position(targets)
        self._series.add(samples["times"], np.column_stack([own.reshape(-1, 6), *places]))

    def sheets(self, seconds: float) -> list[tuple[Sheet, str]]:
        """Each with its caption."""
        if not self._series:
            return []
        times, values = self._series.points(seconds)
        sheet = Sheet([170] * 2 + [120] * 3, linked=True)
        for half, (panel, title) in enumerate(
            zip(sheet.panels, ("Force, N", "Moment, N·m"), strict=False)
        ):
            for axis, colour in enumerate((RED, GREEN, BLUE)):
                panel.line(times, values[:, 3 * half + axis], colour, f"along {'xyz'[axis]}")
            panel.y(title)
        for axis, panel in enumerate(sheet.panels[2:]):
            panel.line(times, values[:, 9 + axis], DARK, "target")
            panel.line(times, values[:, 6 + axis], BLUE, "tip")
            panel.y(f"{'xyz'[axis]}, mm")
        sheet.panels[-1].x("Time, s")
        (force, moment), limit = self._peaks, self._limit
        caption = (
            "On the tool, along the base's axes, less the wrench at the start. The lines are "
            "means, which hide a short blow. The largest samples were "
            f"{force:.1f} N and {moment:.1f} N·m, of {limit[0]:g} and {limit[1]:g} allowed."
        )
        return [(sheet, caption)]
