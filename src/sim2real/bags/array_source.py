"""A joint log as named arrays in `.npz` or `.pt`: PACE's format, and its near relatives."""

import pickle
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.bags.source import plain_commands
from sim2real.bags.table_source import TableSource
from sim2real.errors import Refusal, require
from sim2real.files import MEGABYTE
from sim2real.robot import rotations

MAX_BYTES = 1024 * MEGABYTE  # unpacked
BLOCK = 16384  # rows
_ADVICE = (
    "Save time, dof_pos and des_dof_pos with numpy.savez, or as a dictionary of tensors with "
    "torch.save."
)
KEYS = {  # PACE's name, and then that in the logs of walk-these-ways
    "times": ("time",),
    "positions": ("dof_pos", "joint_pos"),
    "targets": ("des_dof_pos", "joint_pos_target"),
    "velocities": ("dof_vel", "joint_vel"),
    "efforts": ("dof_torque", "tau_est"),
    "rpy": ("rpy",),
    "gyro": ("body_angular_vel",),
}


class ArraySource(TableSource):
    def _tables(self) -> Iterator[Columns]:
        wanted = {key for names in KEYS.values() for key in names}
        arrays = load_arrays(self.path, wanted, _ADVICE)
        keys = {f: key for f, names in KEYS.items() for key in names[::-1] if key in arrays}
        for field in ("times", "positions", "targets"):
            if field not in keys:
                raise Refusal(
                    f"{self.path} has no array '{KEYS[field][0]}', only: "
                    f"{', '.join(arrays) or 'none'}. A log needs time, dof_pos and des_dof_pos."
                )
        count, joints = arrays["time"].size, len(self.names)
        for field, key in keys.items():
            shape = {"times": (count,), "rpy": (count, 3), "gyro": (count, 3)}.get(
                field, (count, joints)
            )
            array = arrays[key]
            if array.dtype.kind not in "fiu" or array.squeeze().shape != shape:
                raise Refusal(
                    f"'{key}' in {self.path} is {array.dtype} of shape {array.shape}, but the "
                    f"robot '{self.profile.name}' needs numbers of shape {shape}. Check --robot."
                )
        for start in range(0, count, BLOCK):
            rows = slice(start, start + BLOCK)
            table = {
                field: arrays[key].squeeze()[rows].astype(float) for field, key in keys.items()
            }
            for field in table.keys() - {"times", "rpy", "gyro"}:
                table[field] = table[field][:, self.unnamed_order()]
            table["commands"] = plain_commands(table.pop("targets"))
            if "rpy" in table:
                angles = table.pop("rpy")
                table["imu_orientations"] = np.array([rotations.from_rpy(*row) for row in angles])
            yield table


def load_arrays(path: Path, wanted: Collection[str], advice: str) -> dict[str, np.ndarray]:
    """All names in the file. Those that are not `wanted` may be left empty."""
    tensors = path.suffix.lower() != ".npz"
    if tensors:
        require("torch", "train", f"Reading {path}, unless it is saved as .npz,")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES // MEGABYTE} MB")
        if tensors:
            return _load_tensors(path)
        with np.load(path, allow_pickle=False) as file:
            return {key: np.asarray(file[key] if key in wanted else ()) for key in file}
    except Exception as error:  # A damaged archive or pickle can raise nearly anything.
        raise Refusal(f"{path} cannot be read: {str(error).rstrip('.')}. {advice}") from error


def _load_tensors(path: Path) -> dict[str, np.ndarray]:
    import torch

    if torch.__version__ < "2.6":  # CVE-2025-32434
        raise ValueError("before 2.6, torch can be made to run code in a file. Upgrade torch")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:  # Torch's own message advises turning the check off.
        raise ValueError("it holds more than tensors, and only those are safe to load") from None
    if not isinstance(content, dict):
        raise ValueError("it holds no dictionary")
    return {str(k): v.numpy(force=True) for k, v in content.items() if torch.is_tensor(v)}
