"""Cyclone DDS 0.10 as ROS's middleware, for a node that then moves its sockets to loopback.

Told to use lo, Cyclone discards the address that an unconfigured terminal announces. So it is given
another interface, on which it never sends, and announces 127.0.0.1 all the same.
"""

import contextlib
import fcntl
import ipaddress
import os
import socket
import struct

_SIOCGIFFLAGS, _SIOCGIFADDR, _IFF_UP = 0x8913, 0x8915, 0x1

# - With no time to live and no group joined, nothing goes out before the sockets are moved.
# - A terminal with random ports hears only multicasts, and 224.0.0.1 is the group that lo is in.
# - A new terminal's own multicast is not heard, so its e-stop waits for the next announcement.
_CONFIG = """<CycloneDDS><Domain Id="any">
  <General>
    <Interfaces><NetworkInterface address="{address}" multicast="true"/></Interfaces>
    <ExternalNetworkAddress>{announced}</ExternalNetworkAddress>
    <AllowMulticast>spdp</AllowMulticast>
    <MulticastTimeToLive>0</MulticastTimeToLive>
    <MulticastRecvNetworkInterfaceAddresses>none</MulticastRecvNetworkInterfaceAddresses>
  </General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex>
    <MaxAutoParticipantIndex>60</MaxAutoParticipantIndex>
    <Peers><Peer Address="127.0.0.1"/><Peer Address="224.0.0.1"/></Peers>
    <SPDPInterval>500 ms</SPDPInterval>
  </Discovery>
</Domain></CycloneDDS>"""


def cyclone_config() -> str:
    """The value of CYCLONEDDS_URI."""
    if address := _network_address():
        return _CONFIG.format(address=address, announced="127.0.0.1")
    return _CONFIG.format(address="127.0.0.1", announced="auto")  # A terminal is on lo too.


def _network_address() -> str | None:
    """That of any interface which Cyclone would prefer to lo."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for _, name in socket.if_nameindex():
            request = struct.pack("40s", os.fsencode(name))
            with contextlib.suppress(OSError):  # It has no IPv4 address.
                (flags,) = struct.unpack_from("H", fcntl.ioctl(handle, _SIOCGIFFLAGS, request), 16)
                address = ipaddress.ip_address(fcntl.ioctl(handle, _SIOCGIFADDR, request)[20:24])
                if flags & _IFF_UP and not (address.is_loopback or address.is_link_local):
                    return str(address)
    return None
