"""A camera's frames, side by side."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from sim2real.evaluate.report.markup import figure
from sim2real.robot.state import Pixels


def strip(rows: Sequence[Sequence[Pixels]], caption: str) -> str:
    """All frames have one size."""
    margins = (0, 3), (0, 3), (0, 0)
    spaced = [np.hstack([np.pad(f, margins, constant_values=255) for f in row]) for row in rows]
    content = io.BytesIO()
    Image.fromarray(np.vstack(spaced)).save(content, "PNG")
    return figure(content.getvalue(), "png", caption, "strip")
