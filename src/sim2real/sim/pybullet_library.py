"""PyBullet, without the line on its build time that it prints among our messages as it loads."""

import importlib
import os
from typing import Any


def _load() -> Any:
    try:
        kept = os.dup(2)
    except OSError:  # There is no standard error to keep clean.
        return importlib.import_module("pybullet")
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return importlib.import_module("pybullet")
    finally:
        os.dup2(kept, 2)
        os.close(kept)


pybullet = _load()
