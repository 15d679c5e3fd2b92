"""The robot's DDS topics and their types.

DDS matches a reader to a writer by a hash of the type, so each here hashes as it does in Unitree's
Python SDK. That is built on Cyclone 0.10, to which every 8-bit number is a plain byte. Later
versions hash the same definitions otherwise, so each type has a second, newer dialect.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from cyclonedds.idl import IdlStruct, annotations, make_idl_struct, types

from sim2real.hardware.unitree.codec import Codec
from sim2real.hardware.unitree.wire import Message

_BYTE: Any = getattr(types, "byte", types.uint8)
_DIALECTS = _BYTE, types.uint8
_ARRAY: Any = types.array
_SEQUENCE: Any = types.sequence


@dataclass(frozen=True)
class Channel:
    topic: str
    kind: Any
    newer_kind: Any

    @property
    def type_name(self) -> str:
        return str(self.kind.__idl_typename__).replace(".", "::")


class Packet(bytes):
    """A message as it came, with its CDR header."""

    sample_info: Any

    @property
    def sender(self) -> int:
        """A number for each writer."""
        return int(self.sample_info.publication_handle)


def _struct(package: str, name: str, /, **fields: Any) -> Any:
    kind = make_idl_struct(name, f"{package}.msg.dds_.{name}_", fields)
    return annotations.final(annotations.autoid("sequential")(kind))


def _describe(dtype: np.dtype, package: str, byte: Any) -> Any:
    if dtype.subdtype:
        item, (count,) = dtype.subdtype
        return _ARRAY[_describe(item, package, byte), count]
    if dtype.fields and dtype.metadata:
        members = {name: _describe(own, package, byte) for name, (own, *_) in dtype.fields.items()}
        return _struct(package, dtype.metadata["name"], **members)
    return byte if dtype.itemsize == 1 else getattr(types, dtype.name)


def _as_bytes(message: Message, byte: Any) -> Any:
    """A type whose samples are bytes, for the library's own serializer takes 0.8 ms a state."""
    kind = _describe(message.dtype, message.package, byte)

    def holding(packet: bytes) -> IdlStruct:
        sample = object.__new__(kind)
        sample.packet = packet
        return sample

    kind.holding = staticmethod(holding)
    kind.serialize = lambda sample, *_, **__: sample.packet
    kind.deserialize = staticmethod(lambda data, *_, **__: Packet(data))
    return kind


@functools.cache
def _channel(topic: str, message: Message) -> Channel:
    return Channel(topic, *(_as_bytes(message, byte) for byte in _DIALECTS))


def commands(codec: Codec | type[Codec]) -> Channel:
    return _channel("rt/lowcmd", codec.low_cmd)


def states(codec: Codec | type[Codec]) -> Channel:
    return _channel("rt/lowstate", codec.low_state)


def battery(codec: Codec | type[Codec]) -> Channel | None:
    return _channel("rt/lf/bmsstate", codec.bms_state) if codec.bms_state else None


_API = "unitree_api"
Identity = _struct(_API, "RequestIdentity", id=types.int64, api_id=types.int64)
Lease = _struct(_API, "RequestLease", id=types.int64)
RequestPolicy = _struct(_API, "RequestPolicy", priority=types.int32, noreply=bool)
RequestHeader = _struct(_API, "RequestHeader", identity=Identity, lease=Lease, policy=RequestPolicy)
Status = _struct(_API, "ResponseStatus", code=types.int32)
ResponseHeader = _struct(_API, "ResponseHeader", identity=Identity, status=Status)
Request, _NewerRequest = (
    _struct(_API, "Request", header=RequestHeader, parameter=str, binary=_SEQUENCE[byte])
    for byte in _DIALECTS
)
Response, _NewerResponse = (
    _struct(_API, "Response", header=ResponseHeader, data=str, binary=_SEQUENCE[byte])
    for byte in _DIALECTS
)


def requests(service: str) -> Channel:
    return Channel(f"rt/api/{service}/request", Request, _NewerRequest)


def responses(service: str) -> Channel:
    return Channel(f"rt/api/{service}/response", Response, _NewerResponse)
