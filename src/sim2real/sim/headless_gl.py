"""One OpenGL context without a window, for MuJoCo's renderer."""

import atexit
import functools
import importlib
import os
import sys
from typing import Any

import mujoco
import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.state import Pixels

_BACKENDS = ("egl", "osmesa")
_EMPTY = '<mujoco><visual><quality shadowsize="0" offsamples="0"/></visual></mujoco>'


@functools.cache
def headless_context() -> Any:
    """The process's own: that of MUJOCO_GL if it names EGL or OSMesa, or else the first that works.

    Neither touches the GLFW that MuJoCo's window uses.
    """
    if sys.platform != "linux":
        return mujoco.GLContext(1, 1)
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads cost more than a small frame.
    named = os.environ.get("MUJOCO_GL", "").strip().lower()
    causes = []
    for backend in (named,) if named in _BACKENDS else _BACKENDS:
        try:
            return _context(backend)
        except Exception as error:  # PyOpenGL has many ways to say that a library is missing.
            causes.append(f"{backend}: {str(error).replace(': ', '. ').partition('. ')[0]}")
            # It keeps to the platform that it was first imported for.
            for name in [name for name in sys.modules if name.partition(".")[0] == "OpenGL"]:
                del sys.modules[name]
    raise Refusal(
        f"MuJoCo cannot render without a screen here ({'; '.join(causes)}). On Debian and Ubuntu, "
        "run: sudo apt install libegl1 libopengl0 libgl1-mesa-dri"
    )


def read_pixels(
    scene: mujoco.MjvScene, context: mujoco.MjrContext, width: int, height: int
) -> Pixels:
    """Draw a scene. Returns (height, width, 3)."""
    pixels, rectangle = np.empty((height, width, 3), np.uint8), mujoco.MjrRect(0, 0, width, height)
    with headless_context().as_current():
        # Another renderer may have drawn since, into its own buffer.
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(rectangle, scene, context)
        mujoco.mjr_readPixels(pixels, None, rectangle, context)
    return pixels[::-1].copy()


def _context(backend: str) -> Any:
    """PyOpenGL and MuJoCo each read their variable once, when they load OpenGL's functions."""
    before = {name: os.environ.get(name) for name in ("PYOPENGL_PLATFORM", "MUJOCO_GL")}
    os.environ.update(dict.fromkeys(before, backend))
    try:
        context = importlib.import_module(f"mujoco.{backend}").GLContext(1, 1)
        atexit.register(context.free)
        with context.as_current():
            empty = mujoco.MjModel.from_xml_string(_EMPTY)
            mujoco.MjrContext(empty, mujoco.mjtFontScale.mjFONTSCALE_50).free()
        return context
    finally:
        for name, value in before.items():
            del os.environ[name]
            if value is not None:
                os.environ[name] = value
