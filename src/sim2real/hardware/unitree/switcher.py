"""Calls to the robot's own services, which hold its built-in controller."""

import json
import math
import secrets
import time
from collections.abc import Callable

from sim2real.errors import Refusal
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.link import Link

SWITCHER, CHECK_MODE, SELECT_MODE, RELEASE_MODE = "motion_switcher", 1001, 1002, 1003
SPORT, STAND_DOWN = "sport", 1005
SUCCESS, BUSY = 0, 7002

TIMEOUT = 10.0  # s for a call, as the examples of Unitree's SDK allow
_POLL, _RESEND = 0.01, 1.0


class Unanswered(Refusal):
    """A call that may still have been carried out."""


class _Service:
    def __init__(self, link: Link, name: str, sleep: Callable[[float], None]):
        self._name, self._sleep = name, sleep
        self._requests = link.writer(channels.requests(name))
        self._responses = link.reader(channels.responses(name), depth=16)

    @property
    def offered(self) -> bool:
        return bool(self._requests.listeners)

    def call(self, api: int, what: str, resend: float = _RESEND, **parameters: str) -> str:
        """The reply's data. Each call here can safely be made twice, so a lost one is repeated."""
        identity = channels.Identity(secrets.randbits(62), api)
        header = channels.RequestHeader(
            identity, channels.Lease(0), channels.RequestPolicy(0, False)
        )
        request = channels.Request(header, json.dumps(parameters), [])
        busy, due = False, 0.0
        for poll in range(round(TIMEOUT / _POLL)):
            if poll * _POLL >= due and self.offered:
                self._requests.send(request)
                due = poll * _POLL + resend
            self._sleep(_POLL)
            for reply in self._responses.take():
                if reply.header.identity.id != identity.id:
                    continue
                code = reply.header.status.code
                if code == SUCCESS:
                    return str(reply.data)
                if code != BUSY:
                    raise Refusal(self._complaint(f"answers with the error {code}", what))
                busy, due = True, poll * _POLL + _RESEND
        raise Unanswered(self._complaint("stays busy" if busy else "does not answer", what))

    def _complaint(self, problem: str, what: str) -> str:
        return (
            f"The robot's {self._name} service {problem} when asked to {what}. Wait until it "
            "has booted, close Unitree's app, and try again."
        )


class Switcher:
    """Every call blocks, and raises a Refusal if it fails."""

    def __init__(self, link: Link, sleep: Callable[[float], None] = time.sleep):
        self._switcher, self._sport = _Service(link, SWITCHER, sleep), _Service(link, SPORT, sleep)
        self._loopback = link.interface.loopback

    def mode(self) -> str:
        """The built-in controller's name, which is empty once it is released."""
        if self._loopback and not self._switcher.offered:
            return ""  # Unitree's simulator has neither the service nor a controller.
        data = self._switcher.call(CHECK_MODE, "name its controller")
        try:
            name = json.loads(data)["name"]
        except (ValueError, TypeError, KeyError):
            name = None
        if not isinstance(name, str):
            raise Refusal(
                f"The robot's {SWITCHER} service names no controller in its answer {data[:80]!r}. "
                "This firmware is not supported."
            )
        return name

    def lie_down(self) -> None:
        self._sport.call(STAND_DOWN, "lie down")

    def release(self) -> None:
        """It takes seconds, and requests that piled up behind it would each take as long."""
        self._switcher.call(RELEASE_MODE, "release its controller", resend=math.inf)

    def select(self, name: str) -> None:
        self._switcher.call(SELECT_MODE, "start its controller", name=name)
