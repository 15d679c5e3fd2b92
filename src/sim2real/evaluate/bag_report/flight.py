"""Where a multirotor flew, and how it followed its commands."""

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.evaluate.bag_report.series import Series
from sim2real.evaluate.report.sheet import BLUE, DARK, GREEN, RED, Sheet
from sim2real.robot.profile import Profile


class FlightPlots:
    heading = "Flight"

    def __init__(self, profile: Profile):
        assert profile.flight
        self._fence, self._series = profile.flight.fence, Series()

    def add(self, samples: Columns) -> None:
        if "odometry" in samples and "commands" in samples:
            own, asked = samples["odometry"], samples["commands"]
            speed, goals = (
                np.linalg.norm(own[:, 7:10], axis=1),
                samples.get("goals", own[:, :3] * np.nan),
            )
            goals = np.where(
                (samples.get("phases", np.array("")) == "running")[..., None], goals, np.nan
            )
            columns = own[:, :3], goals, speed, asked[:, 2, 0], asked[:, 1, 1:], own[:, 10:]
            self._series.add(samples["times"], np.column_stack(columns))

    def sheets(self, seconds: float) -> list[tuple[Sheet, str]]:
        """Each with its caption."""
        if not self._series:
            return []
        times, values = self._series.points(seconds)
        x, y, z, goal_x, goal_y, goal_z, speed, thrust, *rates = values.T
        above, over_time = Sheet([420]), Sheet([130] * 6, linked=True)
        (panel,), (xs, ys, _) = above.panels, self._fence
        panel.line(np.take(xs, (0, 1, 1, 0, 0)), np.take(ys, (0, 0, 1, 1, 0)), RED, "fence")
        panel.line(x, y, BLUE, "path", 2)
        held = np.flatnonzero(np.diff(goal_x + goal_y) == 0)
        panel.marks(goal_x[held], goal_y[held], GREEN, "goals", size=9)
        panel.x("x, m")
        panel.y("y, m", scaleanchor="x")
        rows = [("Height, m", z, goal_z), ("Speed, m/s", speed, None), ("Thrust, N", None, thrust)]
        rows += [
            (f"{n}, rad/s", rates[3 + i], rates[i]) for i, n in enumerate(("Roll", "Pitch", "Yaw"))
        ]
        for panel, (title, measured, asked) in zip(over_time.panels, rows, strict=True):
            for own, colour, name in ((asked, DARK, "asked"), (measured, BLUE, "estimated")):
                if own is not None:
                    panel.line(times, own, colour, name)
            panel.y(title)
        over_time.panels[-1].x("Time, s")
        return [
            (above, "From above, by its own estimate."),
            (over_time, "As the monitor passed it on."),
        ]
