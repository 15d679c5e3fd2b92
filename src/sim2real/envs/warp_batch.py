"""A `Batch` on MuJoCo Warp, in single precision.

The host holds the state and the expanded fields. A call sends them, computes on the device, and
fetches the results, so one that overflows a buffer can be made again with a larger one.
"""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from sim2real.envs.warp_worlds import Work, Worlds, derive_constants, follow_shapes, lacking
from sim2real.errors import Refusal

_STAGE = mujoco.mjtStage
_EVOLVING = "time", "qpos", "qvel", "act", "history", "qacc_warmstart"
_INPUTS = "ctrl", "qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat", "eq_active", "userdata"
_SHAPING = {"geom_pos", "geom_quat", "geom_size", "geom_rbound"}


class WarpBatch:
    def __init__(self, model: mujoco.MjModel, robots: int, device: str):
        if device not in map(str, wp.get_devices()):
            raise Refusal(
                f"Warp does not see {device}. Update the NVIDIA driver, "
                "or simulate on the CPU with --physics mujoco."
            )
        self._model, self._robots, self._device = model, robots, device
        self._defaults = mujoco.MjData(model)
        with self._on_device():
            self.worlds = Worlds(model, robots)
        self._state: dict[str, _Mirror] = {}
        self._outputs: dict[str, _Mirror] = {}
        self._fields: dict[str, _Mirror] = {}
        self._changed: set[str] = set()
        self._follow_shapes = follow_shapes(int(model.body_geomnum[0]))
        self._due: set[Work] = set()
        """What must run before the next collision."""
        for name in _EVOLVING:
            self.bind(name)

    def bind(self, name: str) -> np.ndarray:
        mirrors = self._state if name in _EVOLVING + _INPUTS else self._outputs
        if name not in mirrors:
            theirs, default = getattr(self.worlds.data, name, None), getattr(self._defaults, name)
            if theirs is None or theirs.shape[0] != self._robots:
                raise lacking(f"It has no '{name}' for each robot.")
            mirrors[name] = _Mirror(theirs, default)
        return mirrors[name].values

    def expand(self, name: str) -> np.ndarray:
        if name not in self._fields:
            owner = self._model.opt if name.startswith("opt.") else self._model
            with self._on_device():
                theirs = self.worlds.field(name)
                if theirs is None:
                    theirs = wp.empty(self._robots, int)
                self._fields[name] = _Mirror(theirs, getattr(owner, name.removeprefix("opt.")))
        self._changed.add(name)
        return self._fields[name].lend()

    def set_const(self, ids: Any = None) -> None:
        self._due.add(derive_constants)

    def step(self, *, nstep: int = 1) -> None:
        with self._on_device():
            self._compute(mjw.step, nstep)
            self._fetch(*_EVOLVING, *self._outputs)

    def forward(self, ids: Any = None, *, stage: Any = _STAGE.mjSTAGE_ACC) -> None:
        with self._on_device():
            if stage == _STAGE.mjSTAGE_POS:
                self.worlds.compile(mjw.step)  # now, and not on a run's clock
                self._send()
                self.worlds.run(mjw.kinematics)
            else:
                self._compute(mjw.forward, 1)
            # The device computes every robot, but the others keep their outputs.
            others = np.ones(self._robots, bool)
            others[_rows(ids)] = False
            kept = [(mirror.values, mirror.values[others]) for mirror in self._outputs.values()]
            self._fetch(*self._outputs)
            for values, old in kept:
                values[others] = old

    def reset(self, ids: Any = None, *, stage: Any = _STAGE.mjSTAGE_ACC) -> None:
        for name, mirror in self._state.items():
            mirror.values[_rows(ids)] = getattr(self._defaults, name)
        if stage != _STAGE.mjSTAGE_NONE:
            self.forward(ids, stage=stage)

    def _compute(self, work: Work, times: int) -> None:
        """Until nothing overflows. A robot whose state blows up is reset, as MuJoCo does."""
        worlds, was_reset = self.worlds, np.zeros(self._robots, bool)
        while True:
            self._send()
            while self._due:
                worlds.run(self._due.pop())
            worlds.data.overflow.zero_()
            for _ in range(times):
                worlds.run(work)
            flags = worlds.data.overflow.numpy()
            unstable = flags & mjw.OverflowType.BADQACC != 0
            if worlds.grow(flags):
                self._due.add(self._follow_shapes)
            elif (unstable & was_reset).any():
                raise Refusal(
                    "A robot is unstable in MuJoCo Warp even at rest. "
                    "Raise physics.substeps, or train with --physics mujoco."
                )
            elif unstable.any():
                was_reset |= unstable
                self.reset(unstable, stage=_STAGE.mjSTAGE_NONE)
            else:
                return

    def _send(self) -> None:
        for name, mirror in self._state.items():
            _copy(getattr(self.worlds.data, name), mirror.array)
        for name in self._changed:
            if (theirs := self.worlds.field(name)) is None:
                self.worlds.set_option(name, self._fields[name].values)
            else:
                _copy(theirs, self._fields[name].array)
        if self._changed & _SHAPING:
            self._due.add(self._follow_shapes)
        self._changed = {name for name in self._changed if self._fields[name].lent}

    def _fetch(self, *names: str) -> None:
        mirrors = self._state | self._outputs
        for name in names:
            _copy(mirrors[name].array, getattr(self.worlds.data, name))
        wp.synchronize_stream()

    @contextlib.contextmanager
    def _on_device(self) -> Iterator[None]:
        try:
            with wp.ScopedDevice(self._device):
                yield
        except RuntimeError as error:  # Warp has no type of its own for a failed allocation.
            raise Refusal(
                f"MuJoCo Warp failed with {self._robots:,} robots on {self._device}: {error}. "
                "If memory ran out, lower --robots. --physics mujoco simulates on the CPU."
            ) from error


class _Mirror:
    """The host's copy of an array on the device, with `values` in MuJoCo's shape."""

    def __init__(self, theirs: Any, default: Any):
        self.array = wp.empty(theirs.shape, theirs.dtype, "cpu", pinned=theirs.device.is_cuda)
        self.values = self.array.numpy().reshape(len(theirs), *np.shape(default))
        self.values[:] = default
        self._loan: Any = lambda: None

    def lend(self) -> np.ndarray:
        """The values, in an array that lives as long as it or any view of it is kept."""
        if (loan := self._loan()) is None:
            loan = np.asarray(self.values.data)  # A view's base stops at a memoryview's array.
            self._loan = weakref.ref(loan)
        return loan

    @property
    def lent(self) -> bool:
        """Whether somebody could still write to the values without asking for them."""
        return self._loan() is not None


def _copy(target: Any, source: Any) -> None:
    if source.size:
        wp.copy(target, source)


def _rows(ids: Any) -> Any:
    return slice(None) if ids is None else ids
