"""Which network the robot is on: a named interface and a DDS domain."""

import fcntl
import os
import socket
import struct
from dataclasses import dataclass

from sim2real.errors import Refusal, suggest

LAST_DOMAIN = 232  # the ports of a higher one do not fit in 16 bits

_SIOCGIFFLAGS, _SIOCGIFADDR = 0x8913, 0x8915
_IFF_LOOPBACK, _IFF_RUNNING = 0x8, 0x40


@dataclass(frozen=True)
class Interface:
    name: str
    address: str  # IPv4
    loopback: bool


def find_interface(name: str) -> Interface:
    """An interface that can carry DDS. None is ever guessed, for a guess might reach a robot."""
    if not _flags(name) & _IFF_RUNNING:
        raise Refusal(
            f"The interface {name} is down. Check its cable and that the robot is on, or run: "
            f"sudo ip link set {name} up"
        )
    try:
        address = socket.inet_ntoa(_ask(name, _SIOCGIFADDR)[20:24])
    except OSError:
        raise Refusal(
            f"The interface {name} has no IPv4 address. For a cable to the robot, run: "
            f"sudo ip address add 192.168.123.99/24 dev {name}"
        ) from None
    return Interface(name, address, is_loopback(name))


def is_loopback(name: str) -> bool:
    return bool(_flags(name) & _IFF_LOOPBACK)


def domain_variable(backend: str) -> str:
    return f"SIM2REAL_{backend.upper()}_DOMAIN"


def robot_domain(backend: str) -> int:
    """A robot is on domain 0. Another keeps several emulators on one computer apart."""
    text = os.environ.get(variable := domain_variable(backend), "").strip() or "0"
    if not (text.isascii() and text.isdigit() and len(text) <= 3 and int(text) <= LAST_DOMAIN):
        raise Refusal(
            f"{variable} is '{text}'. Choose a DDS domain from 0 to {LAST_DOMAIN}, "
            "or unset it for a real robot."
        )
    return int(text)


def _flags(name: str) -> int:
    names = [entry[1] for entry in socket.if_nameindex()]
    if not name:
        raise Refusal(
            "The robot needs a named network interface: the one cabled to the robot, or lo for the "
            f"emulator. Choose from: {', '.join(names)}."
        )
    if name not in names:
        raise Refusal(f"There is no network interface '{name}'. {suggest(name, names)}")
    return int(struct.unpack_from("H", _ask(name, _SIOCGIFFLAGS), 16)[0])


def _ask(name: str, question: int) -> bytes:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        return fcntl.ioctl(handle, question, struct.pack("40s", os.fsencode(name)))
