"""A policy's contract alone, for a process that runs no network, which may be of 100 MB."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sim2real import resources
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.runner import Policy, embedded_contract

_METADATA, _KEY, _VALUE = 14, 1, 2  # fields of ONNX's ModelProto, and of its entries


def load_contract(path: str | Path) -> Contract:
    """That of an ONNX file, or of a shipped policy by name."""
    found = resources.locate(path, "models", ".onnx", "policy")
    # The package onnx is not on a robot, and would read the weights too.
    with contextlib.suppress(OSError, ValueError), _opened(found) as file:
        for entry in _fields(file, _METADATA):
            if list(_fields(io.BytesIO(entry), _KEY)) == [METADATA_KEY.encode()]:
                text = b"".join(_fields(io.BytesIO(entry), _VALUE)).decode()
                return embedded_contract({METADATA_KEY: text}, str(found))
    return Policy.load(found).contract  # It says what is wrong with the file.


def _opened(path: Path) -> BinaryIO:
    return path.open("rb") if path.is_file() else io.BytesIO()


def _fields(file: BinaryIO, number: int) -> Iterator[bytes]:
    """Each value of that field in a protobuf message of only numbers, texts and messages."""
    while tag := _varint(file):
        value = _varint(file)
        if tag == number << 3 | 2:
            yield file.read(min(value, 2**28))
        elif tag & 7 == 2:
            file.seek(value, io.SEEK_CUR)


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 56, 7):
        byte = int.from_bytes(file.read(1), "little")
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value
