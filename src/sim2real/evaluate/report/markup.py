"""The parts of a page that needs no other file, and no network. Text given here stays text."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim2real.evaluate.report.sheet import Sheet

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #20252c; background: #fff;
       max-width: 960px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.15rem; margin-top: 2.2rem; }
.verdict { border-left: 5px solid #68727f; background: #f3f5f8; padding: .6rem 1rem;
           margin: .6rem 0; border-radius: 4px; }
.verdict b { display: block; font-size: 1.15rem; }
.robust { border-color: #1a7f4b; background: #ebf7f0; }
.marginal { border-color: #c78500; background: #fdf6e4; }
.not-ready { border-color: #c23934; background: #fceeed; }
.table { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums;
        overflow-wrap: normal; }
th, td { text-align: left; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #e6e9ed; }
figure { margin: 1rem 0; } img { max-width: 100%; }
.strip { width: 100%; max-height: 240px; object-fit: contain; image-rendering: pixelated; }
figcaption, .note { color: #59626d; font-size: .88rem; }
.clips { display: flex; flex-wrap: wrap; gap: 0 1rem; } .clips figure { flex: 0 1 470px; }
"""
_POLICY = "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; script-src {}"
_PLOT = '<div class="plot" data-figure="'
# Plotly's own choice of buttons has one that uploads the data.
_DRAW = """
for (const plot of document.querySelectorAll(".plot")) Plotly.newPlot(plot, {
  ...JSON.parse(plot.dataset.figure),
  config: { responsive: true, displaylogo: false, showSendToCloud: false, showTips: false,
            modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "resetScale2d", "toImage"]] } });
"""
ZOOMING = "Drag in a plot to zoom, and double-click to go back or to see all of it."

Table = list[list[str]]
"""The first row holds the headings."""
Clip = tuple[str, bytes]
"""A caption and a GIF."""


def document(title: str, parts: Sequence[str]) -> str:
    """`parts` are HTML."""
    body, scripts = "\n".join(parts), []
    if _PLOT in body:
        from plotly.offline import get_plotlyjs

        scripts = [get_plotlyjs(), _DRAW]
    # Only these scripts run, and they can reach no network.
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    policy = _POLICY.format(" ".join(f"'sha256-{digest}'" for digest in digests) or "'none'")
    body += "".join(f"\n<script>{script}</script>" for script in scripts)
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n"
        f"<body>\n{body}\n</body>\n</html>\n"
    )


def verdict(grade: str, headline: str, reason: str) -> str:
    """`grade` chooses the colour: robust, marginal or not ready."""
    return (
        f'<div class="verdict {grade.replace(" ", "-")}">'
        f"<b>{escape(headline)}</b> {escape(reason)}</div>"
    )


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def table(cells: Sequence[Sequence[str]]) -> str:
    rows = "\n".join(
        "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row) + "</tr>"
        for row, tag in zip(cells, ["th", *["td"] * len(cells)], strict=False)
    )
    return f'<div class="table"><table>\n{rows}\n</table></div>'


def plot(sheet: "Sheet", caption: str) -> str:
    drawn = f'{_PLOT}{escape(sheet.to_json())}"></div>'
    return f"<figure>{drawn}<figcaption>{escape(caption)}</figcaption></figure>"


def figure(content: bytes, kind: str, caption: str, role: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return (
        f'<figure><img class="{role}" src="{source}" alt="A {role}, described below">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def gallery(clips: Sequence[Clip]) -> list[str]:
    figures = (figure(gif, "gif", caption, "clip") for caption, gif in clips)
    return ['<div class="clips">', *figures, "</div>"]
