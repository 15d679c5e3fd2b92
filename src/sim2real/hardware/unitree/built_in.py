"""The emulator's stand-in for Unitree's own controller, and the two services that rule it."""

import json

import numpy as np

from sim2real.hardware.unitree import channels, switcher
from sim2real.hardware.unitree.link import Link, Reader, Writer
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand

MOVE_SECONDS = 1.0
_STAND_UP = 1004
_NO_SUCH_CALL, _BAD_PARAMETER = 3203, 3204  # from Unitree's SDK


class BuiltIn:
    """It stands up, lies down and holds a pose. It does not walk."""

    def __init__(self, profile: Profile, mode: str):
        """`mode` is its name, or empty if it is released."""
        self._profile = profile
        self._services: list[tuple[str, Reader, Writer]] = []
        self.mode = mode
        self.busy = False
        self._move(profile.keys.poses.rest, profile.keys.poses.stand, 0.0)

    def attend(self, link: Link) -> None:
        self._services += [
            (name, link.reader(channels.requests(name), 8), link.writer(channels.responses(name)))
            for name in (switcher.SWITCHER, switcher.SPORT)
        ]

    def command(self, now: float) -> JointCommand:
        share = min(1.0, (now - self._began) / MOVE_SECONDS)
        pose = self._start + share * share * (3 - 2 * share) * (self._end - self._start)
        gains, zeros = self._profile.keys.standing, np.zeros_like(pose)
        return JointCommand(pose, zeros, zeros, gains.kp, gains.kd, zeros + np.inf)

    def serve(self, positions: Array, now: float) -> None:
        for name, requests, responses in self._services:
            for request in requests.take():
                if name == switcher.SPORT and not self.mode:
                    continue  # That service is the controller itself.
                identity = request.header.identity
                code, data = self._answer(name, identity.api_id, request.parameter, positions, now)
                if not request.header.policy.noreply:
                    header = channels.ResponseHeader(identity, channels.Status(code))
                    responses.send(channels.Response(header, data, []))

    def _answer(
        self, service: str, api: int, parameter: str, positions: Array, now: float
    ) -> tuple[int, str]:
        poses = self._profile.keys.poses
        if self.busy:
            return switcher.BUSY, ""
        match service, api:
            case switcher.SWITCHER, switcher.CHECK_MODE:
                return switcher.SUCCESS, json.dumps({"form": "0", "name": self.mode})
            case switcher.SWITCHER, switcher.RELEASE_MODE:
                self.mode = ""
            case switcher.SWITCHER, switcher.SELECT_MODE:
                try:
                    self.mode = str(json.loads(parameter)["name"])
                except (ValueError, TypeError, KeyError):
                    return _BAD_PARAMETER, ""
                self._move(positions, poses.stand, now)
            case switcher.SPORT, _ if api in (switcher.STAND_DOWN, _STAND_UP):
                self._move(positions, poses.stand if api == _STAND_UP else poses.rest, now)
            case _:
                return _NO_SUCH_CALL, ""
        return switcher.SUCCESS, ""

    def _move(self, start: Array, end: Array, now: float) -> None:
        self._start, self._end, self._began = start, end, now
