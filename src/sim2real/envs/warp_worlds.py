"""MuJoCo Warp's model and data on one device, with the graphs that are captured over them."""

import copy
import gc
from collections.abc import Callable
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp
from mujoco_warp import OverflowType as Overflow

from sim2real.errors import Refusal

wp.config.log_level = wp.LOG_WARNING

FIRST_ROOM = {"contacts": 8, "constraints": 64, "matches": 64}
"""For each robot, until more is needed. The robots pool their contacts."""
MOST_ROOM = 4096
_OUTGROWN = {
    "contacts": Overflow.BROADPHASE | Overflow.NARROWPHASE | Overflow.CCD | Overflow.NJMAX_NNZ,
    "constraints": Overflow.NEFC | Overflow.NJMAX_NNZ,
    "matches": Overflow.CONTACT_MATCH,
}
# Warp's set_const writes no more copies of these than there are, and by default there is one.
_DERIVED = "body_subtreemass", "body_invweight0", "dof_invweight0", "geom_aabb", "geom_rbound"
Work = Callable[[Any, Any], None]
"""Launches kernels on Warp's model and data."""


class Worlds:
    """Use it with its device as Warp's current one.

    A graph holds the addresses of arrays and the values of options. So arrays are written in
    place, and whatever replaces one, or changes an option, drops the graphs.
    """

    def __init__(self, model: mujoco.MjModel, robots: int):
        self._source, self._robots = _supported(model), robots
        try:
            self.model = mjw.put_model(self._source, dict.fromkeys(_DERIVED, robots))
        except NotImplementedError as error:
            raise lacking(str(error)) from None
        # These two have no size to raise, so Warp reports each by itself.
        self.model.opt.warn_overflow = int(Overflow.EPA_HORIZON | Overflow.HFIELD)
        self.room = dict(FIRST_ROOM)
        self._graphs: dict[Work, Any] = {}
        self._allocate()

    def field(self, name: str) -> Any:
        """A field of the model with a copy for each robot, or None if it is a shared option."""
        owner, key = self._owner(name)
        shared: Any = getattr(owner, key, None)
        if owner is self.model.opt and shared is not None and not isinstance(shared, wp.array):
            return None
        if getattr(type(owner).__annotations__.get(key), "shape", (0,))[0] != "*":
            raise lacking(f"Its robots cannot differ in '{name}'.")
        if shared.shape[0] != self._robots:
            self._graphs.clear()
            setattr(owner, key, wp.array(shared.numpy().repeat(self._robots, 0), shared.dtype))
        return getattr(owner, key)

    def set_option(self, name: str, values: np.ndarray) -> None:
        owner, key = self._owner(name)
        if (values != values[0]).any():
            raise lacking(f"Its robots cannot differ in '{name}'.")
        if getattr(owner, key) != values[0]:
            self._graphs.clear()
            setattr(owner, key, int(values[0]))

    def compile(self, work: Work) -> None:
        if work in self._graphs or not _has_graphs(wp.get_device()):
            return
        # A graph that was collected meanwhile would record its own end in the new one.
        collecting = gc.isenabled()
        gc.disable()
        try:
            with wp.ScopedCapture() as capture:
                work(self.model, self.data)
        finally:
            if collecting:
                gc.enable()
        self._graphs[work] = capture.graph

    def run(self, work: Work) -> None:
        self.compile(work)
        if work in self._graphs:
            wp.capture_launch(self._graphs[work])
        else:
            work(self.model, self.data)

    def grow(self, flags: np.ndarray) -> bool:
        """Whether by these of `data.overflow` a buffer was too small. If so, the data are new."""
        raised = int(np.bitwise_or.reduce(flags))
        outgrown = [name for name, signs in _OUTGROWN.items() if raised & signs]
        for name in outgrown:
            if self.room[name] >= MOST_ROOM:
                raise lacking(f"A robot needs room for over {MOST_ROOM} {name}.")
            self.room[name] *= 2
        if outgrown:
            self._allocate()
        return bool(outgrown)

    def _allocate(self) -> None:
        self._graphs.clear()
        self.data: Any = None  # The old data make way first.
        sizes = {"nconmax": self.room["contacts"], "njmax": self.room["constraints"]}
        self.data = mjw.make_data(self._source, self._robots, **sizes)
        self.model.opt.contact_sensor_maxmatch = self.room["matches"]

    def _owner(self, name: str) -> tuple[Any, str]:
        return self.model.opt if name.startswith("opt.") else self.model, name.removeprefix("opt.")


def derive_constants(model: Any, data: Any) -> None:
    groups = mjw.SetConstGroup.FIXED | mjw.SetConstGroup.INERT0
    mjw.set_const(model, data, groups, restore=False)


def follow_shapes(count: int) -> Work:
    """Warp poses the world's `count` shapes only once, and culls pairs by their bounding boxes."""

    def work(model: Any, data: Any) -> None:
        mjw.set_const(model, data, mjw.SetConstGroup.FIXED)
        local, posed = [model.geom_pos, model.geom_quat], [data.geom_xpos, data.geom_xquat]
        wp.launch(_pose, (data.nworld, count), local, posed)

    return work


@wp.kernel(enable_backward=False)
def _pose(
    positions: wp.array2d[wp.vec3],
    turns: wp.array2d[wp.quat],
    world_positions: wp.array2d[wp.vec3],
    world_turns: wp.array2d[wp.quat],
) -> None:
    robot, shape = wp.tid()
    world_positions[robot, shape] = positions[robot % positions.shape[0], shape]
    world_turns[robot, shape] = turns[robot % turns.shape[0], shape]


def lacking(what: str) -> Refusal:
    return Refusal(f"MuJoCo Warp cannot simulate this task. {what} Train with --physics mujoco.")


def _supported(model: mujoco.MjModel) -> mujoco.MjModel:
    """Without the two options that only make MuJoCo faster on a CPU."""
    model = copy.copy(model)
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    if model.opt.solver == mujoco.mjtSolver.mjSOL_PGS:
        usual = mujoco.MjOption()
        model.opt.solver, model.opt.iterations = usual.solver, usual.iterations
    return model


def _has_graphs(device: Any) -> bool:
    """A step allocates and branches, which a CUDA graph can only with pools and CUDA 12.4."""
    return device.is_cpu or (device.is_mempool_enabled and wp.is_conditional_graph_supported())
