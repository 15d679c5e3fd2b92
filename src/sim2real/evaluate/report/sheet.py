"""A figure of a report: panels that zoom, in one look. Text given here stays text."""

import itertools
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

# Okabe and Ito's colours, which people with a colour-vision deficiency can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, RED, GREEN, PINK, AMBER, SKY = COLOURS
GREY, PALE, DARK = "#9aa3ad", "#dde1e6", "#444b53"
TIME = "time, s"
_AXIS = {"automargin": True, "gridcolor": "#eceff2", "linecolor": GREY, "zerolinecolor": PALE}
_LOOK = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#20252c"},
    "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"},
    "margin": {"l": 60, "r": 10, "t": 50, "b": 40},
    "plot_bgcolor": "#fff",
    "xaxis": _AXIS | {"hoverformat": ".3~f", "showline": True},
    "yaxis": _AXIS | {"hoverformat": ".3~f"},
}


class Panel:
    """Keywords that are not named here are plotly's own, and hold no user's text."""

    def __init__(self, sheet: "Sheet", row: int, column: int):
        self._sheet, self._figure, self._at = sheet, sheet.figure, {"row": row, "col": column}

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: str = "",
        width: float = 1.3,
        **style: Any,
    ) -> None:
        """It breaks at NaN. A `name` goes into the legend."""
        self._add(x, y, name, mode="lines", line={"color": colour, "width": width, **style})

    def strokes(
        self, xs: ArrayLike, ys: ArrayLike, colour: str, name: str = "", width: float = 2
    ) -> None:
        """Separate straight lines, whose ends broadcast to (n, 2)."""
        ends = np.broadcast_arrays(np.asarray(xs, float), np.asarray(ys, float))
        x, y = (np.insert(each.reshape(-1, 2), 2, np.nan, axis=1).ravel() for each in ends)
        self.line(x, y, colour, name, width, simplify=False)

    def marks(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        name: str = "",
        symbol: str = "circle",
        size: float = 6,
    ) -> None:
        outline = {"color": colour, "width": 1.5 * ("thin" in symbol or "line" in symbol)}
        marker = {"color": colour, "symbol": symbol, "size": size, "line": outline}
        self._add(x, y, name, mode="markers", marker=marker)

    def area(self, x: ArrayLike, y: ArrayLike, colour: str, opacity: float = 1.0) -> None:
        """Within this outline."""
        self._add(
            x,
            y,
            "",
            mode="none",
            fill="toself",
            fillcolor=colour,
            opacity=opacity,
            hoverinfo="skip",
        )

    def bars(self, spans: ArrayLike, lane: float, height: float, colour: str) -> None:
        """Along x, between (n, 2) ends. As one outline, thousands draw as fast as a line."""
        corners = np.repeat(spans, 2)
        self.area(corners, lane + height * np.resize([0.5, -0.5, -0.5, 0.5], len(corners)), colour)

    def rule(self, axis: str, value: float, colour: str = GREY, dash: str = "dot") -> None:
        """Across the panel, where `axis`, x or y, has this value."""
        add = self._figure.add_vline if axis == "x" else self._figure.add_hline
        add(value, line={"color": colour, "width": 1, "dash": dash}, **self._at)

    def x(self, title: str = "", names: Sequence[str] = (), **axis: Any) -> None:
        """The title names the unit. `names` are those of 0, 1, 2 and so on."""
        self._figure.update_xaxes(_axis(title, names) | axis, **self._at)

    def y(self, title: str = "", names: Sequence[str] = (), **axis: Any) -> None:
        self._figure.update_yaxes(_axis(title, names) | axis, **self._at)

    def lanes(self, names: Sequence[str], title: str = "") -> None:
        """Name y = 0, 1, 2 and so on, from the top down."""
        self.y(title, names, range=(len(names) - 0.5, -0.5), fixedrange=True)

    def _add(self, x: ArrayLike, y: ArrayLike, name: str, **keys: Any) -> None:
        with np.errstate(over="ignore"):
            x, y = np.broadcast_arrays(
                np.atleast_1d(np.asarray(x, np.float32)), np.asarray(y, np.float32)
            )
        name = _plain(name)
        first = bool(name and x.size) and name not in self._sheet.named
        trace = go.Scatter(x=x, y=y, name=name, legendgroup=name, showlegend=first, **keys)
        self._figure.add_trace(trace, **self._at)
        self._sheet.named.update([name] * first)


class Sheet:
    """Its `panels` are in reading order. With `linked`, all zoom along x together."""

    def __init__(self, heights: Sequence[int], columns: int = 1, linked: bool = False):
        """Each row's height is in pixels."""
        between = 22 if linked else 90
        total = sum(heights) + between * (len(heights) - 1)
        self.figure = make_subplots(
            len(heights),
            columns,
            shared_xaxes=linked and "all",
            row_heights=list(heights),
            vertical_spacing=between / total,
            horizontal_spacing=0.08,
            figure=go.Figure(layout={"template": {"layout": _LOOK}, "height": total + 95}),
        )
        self.named: set[str] = set()  # in the legend
        places = itertools.product(range(1, len(heights) + 1), range(1, columns + 1))
        self.panels = [Panel(self, *place) for place in places]

    def open_on(self, start: float, end: float) -> None:
        """The x range that the page first shows."""
        self.figure.update_xaxes(range=(start, end))

    def to_json(self) -> str:
        self.figure.update_layout(showlegend=bool(self.named))
        return str(self.figure.to_json())


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _axis(title: str, names: Sequence[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(_plain, names))}
    own = {"title": {"text": _plain(title), "font": {"size": 12}, "standoff": 6}}
    return own | (ticks | {"showgrid": False, "zeroline": False} if names else {})


def _plain(text: str) -> str:
    """Plotly reads some HTML in its texts, links among it."""
    return escape(text, quote=False).replace("\n", "<br>")
