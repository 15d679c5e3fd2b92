"""The robot's own DDS network, on one named interface. ROS never uses it."""

import contextlib
import math
import os
from collections.abc import Callable
from ctypes import c_int32, c_size_t, c_void_p
from typing import Any
from xml.sax.saxutils import quoteattr

from cyclonedds import builtin, core, domain, pub, sub, topic
from cyclonedds.internal import c_call
from cyclonedds.qos import Policy, Qos

from sim2real.errors import Refusal
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.channels import Channel
from sim2real.hardware.unitree.codec import Codec
from sim2real.hardware.unitree.interfaces import domain_variable, find_interface, robot_domain
from sim2real.loopback import new_sockets_on_loopback

_CONFIG = """<CycloneDDS><Domain Id="any">
  <General><Interfaces><NetworkInterface name={name}/></Interfaces>{general}</General>
  <Discovery><ExternalDomainId>{domain}</ExternalDomainId>{discovery}</Discovery>
</Domain></CycloneDDS>"""
_NO_MULTICAST = "<AllowMulticast>false</AllowMulticast>"
# ROS's participants take the same ports when they share the domain, hence so many indices.
_THIS_HOST = """<ParticipantIndex>auto</ParticipantIndex>
  <MaxAutoParticipantIndex>60</MaxAutoParticipantIndex><Peers><Peer Address="127.0.0.1"/></Peers>"""
_FIRST_LOCAL_DOMAIN = 1000
SIMULATOR_DOMAIN = 1  # that of unitree_mujoco, as it comes
_GLANCE = 0.5  # s
_TYPE_CONSISTENCY = 24  # the number of that QoS policy in DDS-XTypes


_domains: dict[tuple[str, int], tuple[int, domain.Domain]] = {}


def _join(interface: str, loopback: bool, number: int) -> domain.DomainParticipant:
    """Inside the process the domain has a number of its own, in case ROS runs on Cyclone too."""
    if (interface, number) not in _domains:
        config = _CONFIG.format(
            name=quoteattr(interface),
            domain=number,
            general=_NO_MULTICAST if loopback else "",
            discovery=_THIS_HOST if loopback else "",
        )
        local = _FIRST_LOCAL_DOMAIN + len(_domains)
        with new_sockets_on_loopback() if loopback else contextlib.nullcontext():
            _domains[interface, number] = local, domain.Domain(local, config)
    return domain.DomainParticipant(_domains[interface, number][0])


class Link:
    """One participant, which does not hear itself. `newer` chooses the types' dialect."""

    def __init__(self, interface: str, number: int, newer: bool = False):
        self.newer = newer
        self.interface = find_interface(interface)
        self.domain = number
        try:
            self._participant = _join(interface, self.interface.loopback, self.domain)
        except PermissionError as error:
            raise Refusal(
                f"Cyclone DDS cannot be kept on {interface} ({error.strerror}). "
                "Use Linux 5.7 or later."
            ) from error
        except core.DDSException as error:
            raise Refusal(
                f"Cyclone DDS cannot start on {interface} ({error}). Check it with `ip address`."
            ) from error
        self._topics: dict[Channel, topic.Topic] = {}
        self._refusals: list[Callable[[], Any]] = []

    @staticmethod
    def to_robot(codec: Codec, interface: str, seconds: float) -> "Link":
        """In the robot's dialect, if it shows itself within that time.

        On loopback, and unless a domain is named, that may be in the simulator's domain too.
        """
        links = [Link(interface, robot_domain(codec.name))]
        if links[0].interface.loopback and not os.environ.get(domain_variable(codec.name)):
            links.append(Link(interface, SIMULATOR_DOMAIN))
        ears = {link: link.reader(channels.states(codec)) for link in links}
        heard = other = None
        for _ in range(math.ceil(seconds / _GLANCE)):
            heard = next((link for link in links if ears[link].wait(_GLANCE / len(links))), None)
            if heard or other:  # One more glance after a mismatch, for an emulator speaks both.
                break
            other = next((link for link in links if link.mismatched), None)
        for link in links:
            link.close()
        return Link(interface, (heard or other or links[0]).domain, bool(other and not heard))

    @property
    def mismatched(self) -> bool:
        """Whether someone has been seen on one of this link's topics with another type."""
        return any(status().last_policy_id == _TYPE_CONSISTENCY for status in self._refusals)

    def reader(self, channel: Channel, depth: int = 1) -> "Reader":
        """Best-effort, so that it matches a writer of either reliability."""
        qos = Qos(
            Policy.Reliability.BestEffort,
            Policy.History.KeepLast(depth),
            Policy.IgnoreLocal.Participant,
        )
        reader = sub.DataReader(self._participant, self._topic(channel), qos)
        self._watch(reader, "get_requested_incompatible_qos_status")
        return Reader(reader, depth)

    def writer(self, channel: Channel) -> "Writer":
        """Reliable, so that it matches a reader of either reliability. It never waits for one."""
        qos = Qos(
            Policy.Reliability.Reliable(0),
            Policy.History.KeepLast(1),
            Policy.DataRepresentation(use_cdrv0_representation=True),
        )
        writer = _DataWriter(self._participant, self._topic(channel), qos)
        self._watch(writer, "get_offered_incompatible_qos_status")
        return Writer(writer)

    def types_written(self, channel: Channel) -> set[str]:
        """The type of each writer of that topic that has been discovered, matching or not."""
        writers = builtin.BuiltinDataReader(self._participant, builtin.BuiltinTopicDcpsPublication)
        return {each.type_name for each in writers.take(4096) if each.topic_name == channel.topic}

    def close(self) -> None:
        self._participant.__del__()

    def _watch(self, endpoint: Any, status: str) -> None:
        if hasattr(endpoint, status):  # Cyclone 0.10 has no such status, and only one dialect.
            self._refusals.append(getattr(endpoint, status))

    def _topic(self, channel: Channel) -> topic.Topic:
        if channel not in self._topics:
            kind = channel.newer_kind if self.newer else channel.kind
            self._topics[channel] = topic.Topic(self._participant, channel.topic, kind)
        return self._topics[channel]


class Reader:
    def __init__(self, reader: Any, depth: int):
        self._reader, self._depth = reader, depth
        anything = core.SampleState.Any | core.ViewState.Any | core.InstanceState.Any
        self._waitset = core.WaitSet(reader.participant)
        self._waitset.attach(core.ReadCondition(reader, anything))

    def take(self) -> list[Any]:
        """What has come since the last call, oldest first."""
        samples = self._reader.take(self._depth)
        return [sample for sample in samples if sample.sample_info.valid_data]

    def wait(self, seconds: float) -> bool:
        """Until there is something to take. Other threads run meanwhile."""
        return self._waitset.wait(max(0, int(seconds * 1e9))) > 0


class _DataWriter(pub.DataWriter):
    """With a call that the Python binding of Cyclone 0.10 lacks."""

    @c_call("dds_get_matched_subscriptions")
    def matched(self, writer: c_int32, handles: c_void_p, room: c_size_t) -> c_int32:
        raise NotImplementedError  # The decorator puts the C function in its place.

    def count_readers(self) -> int:
        return max(0, self.matched(self._ref, None, 0))


class Writer:
    def __init__(self, writer: _DataWriter):
        self._writer = writer

    @property
    def listeners(self) -> int:
        return self._writer.count_readers()

    def send(self, sample: Any) -> bool:
        """Whether it left. LowCmd and LowState are given as bytes."""
        kind = self._writer.data_type
        sample = kind.holding(sample) if isinstance(sample, bytes) else kind(**vars(sample))
        try:
            self._writer.write(sample)
        except core.DDSException:
            return False
        return True
