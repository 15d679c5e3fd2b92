"""Telling which publisher sent a message. rclpy leaves that out, so this asks rcl itself."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from sim2real.nodes import topics

UNNUMBERED = 2**64 - 1  # rmw's sequence number where the middleware gives none


class _Allocator(ctypes.Structure):  # rcutils_allocator_t
    _fields_ = (("functions_and_state", ctypes.c_void_p * 5),)


class _Bytes(ctypes.Structure):  # rcl_serialized_message_t
    _fields_ = (
        ("buffer", ctypes.c_void_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", _Allocator),
    )


class _Info(ctypes.Structure):  # rmw_message_info_t
    _fields_ = (
        ("sent", ctypes.c_int64),
        ("received", ctypes.c_int64),
        ("sequence", ctypes.c_uint64),
        ("reception_sequence", ctypes.c_uint64),
        ("middleware", ctypes.c_void_p),
        ("gid", ctypes.c_uint8 * 16),
        ("rest", ctypes.c_uint8 * 64),  # Humble's gid has 24 bytes, of which DDS fills 16.
    )


@cache
def _rcl() -> ctypes.CDLL:
    library = ctypes.CDLL("librcl.so")
    library.rcutils_get_default_allocator.restype = _Allocator
    return library


@dataclass(frozen=True)
class Letter:
    sender: bytes
    """The same for all messages of one publisher, and for no other's."""
    order: int
    """Grows with each message of one publisher."""
    sent: int
    """ns, on the sender's wall clock."""
    received: int
    """ns, on this computer's wall clock, or 0 where the middleware does not tell."""
    message: Any


class Mailbox:
    """Subscriptions that wake no executor: `take` fetches what has come. Close it after use."""

    def __init__(
        self, node: Node, topic: topics.Topic, *qualities: QoSProfile, subscribed: bool = True
    ):
        """One subscription for each quality of service, or else one with the topic's own."""
        self._type, self._name = topic.type, node.resolve_topic_name(topic.name)
        self._qualities = qualities or (topic.qos(50, listening=True),)
        # A node that nothing spins. The underscore hides it from lists.
        self._node = Node(
            f"_{node.get_name()}_{id(self):x}",
            namespace=node.get_namespace(),
            context=node.context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._subscriptions: list[Any] = []
        self._bytes = _Bytes(allocator=_rcl().rcutils_get_default_allocator())
        self.subscribe(subscribed)

    def subscribe(self, wanted: bool) -> None:
        """While it is not subscribed, it costs the publishers nothing."""
        if wanted and not self._subscriptions:
            self._subscriptions = [
                self._node.create_subscription(
                    self._type,
                    self._name,
                    lambda _: None,
                    quality,
                    event_callbacks=topics.no_mismatch_warning(),
                )
                for quality in self._qualities
            ]
        while not wanted and self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def take(self) -> list[Letter]:
        """All that came since the last call, oldest first for each subscription."""
        letters = []
        for data, info in self._taken():
            message = deserialize_message(data, self._type)
            order = info.sent if info.sequence == UNNUMBERED else info.sequence
            letters.append(Letter(bytes(info.gid), order, info.sent, info.received, message))
        return letters

    def take_bytes(self) -> list[bytes]:
        """Likewise, but only the messages, still serialized."""
        return [data for data, _ in self._taken()]

    def close(self) -> None:
        self._subscriptions = []
        self._node.destroy_node()
        _rcl().rcutils_uint8_array_fini(ctypes.byref(self._bytes))

    def _taken(self) -> Iterator[tuple[bytes, _Info]]:
        info, data, take = _Info(), self._bytes, _rcl().rcl_take_serialized_message
        for subscription in self._subscriptions:
            pointer = ctypes.c_void_p(subscription.handle.pointer)
            while not take(pointer, ctypes.byref(data), ctypes.byref(info), None):
                yield ctypes.string_at(data.buffer, data.length), info
