"""The IP sockets of processes, as `ss` lists them."""

import contextlib
import ipaddress
import os
import re
import subprocess
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Socket:
    owner: str
    protocol: str
    local: str  # such as 127.0.0.1:7410, or 0.0.0.0%lo:7410 if it is bound to a device

    @property
    def on_loopback(self):
        address, _, device = self.local.rpartition(":")[0].partition("%")
        if device:
            return device == "lo"
        return address != "*" and ipaddress.ip_address(address.strip("[]")).is_loopback


def sockets_of(processes):
    """Every TCP, UDP and raw socket that they hold, by its inode."""
    owners = {}
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            name = " ".join(process.cmdline()[1:4])[:80]
            for entry in os.scandir(f"/proc/{process.pid}/fd"):
                with contextlib.suppress(OSError):
                    owners[os.readlink(entry)] = name
    found = {}
    for line in subprocess.check_output(["ss", "-Hanetuw"], text=True).splitlines():
        protocol, _, _, _, local, *_ = line.split()
        inode = re.search(r"\bino:(\d+)", line)
        if inode and (key := f"socket:[{inode[1]}]") in owners:
            found[key] = Socket(owners[key], protocol, local)
    return found


def exposed(sockets):
    return [each for each in sockets.values() if not each.on_loopback]
