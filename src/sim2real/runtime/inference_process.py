"""A slow network in a process of its own, so that a control node never waits for it.

A thread would not do: at an ordinary priority it could be set aside while it holds Python's lock,
and one that hangs cannot be ended. Questions and answers lie in shared memory, and a socket that
never blocks carries their numbers.
"""

import contextlib
import mmap
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.network import Floats
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array, Pixels
from sim2real.runtime.inference import Inference, InferenceFailed

START_TIMEOUT = 60.0  # s in which the process has loaded the network and run it once
NICENESS = -10  # where that is allowed: ahead of other programs, and behind the nodes
_READY = b"ready"


def _layout(policy: Policy) -> np.dtype[Any]:
    contract = policy.contract
    assert contract.chunk
    chunk = "chunk", np.float64, (contract.chunk.length, len(contract.driven))
    frames = [
        (f"/{name}", np.uint8, (*camera.shape[1:], 3))
        for name, camera in contract.all_cameras.items()
    ]
    return np.dtype([chunk, ("observation", np.float32, (1, len(policy.observation))), *frames])


class InferenceProcess(Inference):
    """One that dies or hangs is replaced, for the run after the fault. Close it after use."""

    def __init__(self, policy: Policy):
        """Returns once the network has run."""
        self._model, self._memory = os.memfd_create("model"), os.memfd_create("inference")
        with open(self._model, "wb", closefd=False) as file:
            file.write(policy.model)
        os.ftruncate(self._memory, (layout := _layout(policy)).itemsize)
        self._shared = np.frombuffer(mmap.mmap(self._memory, 0), layout)[0]
        self._number = 0
        self._start()
        self._line.settimeout(START_TIMEOUT)
        with contextlib.suppress(OSError):
            if self._line.recv(16) == _READY:
                self._line.setblocking(False)
                return
        self.close()
        raise Refusal(
            f"The network of {policy.source} did not run within {START_TIMEOUT:g} s. "
            "Try it with sim2real check, and see that there is memory for it."
        )

    def ask(self, observation: Floats, frames: Mapping[str, Pixels]) -> None:
        # The process may still read the last question, but its answer to that is not taken.
        self._shared["observation"][:] = observation
        for name, pixels in frames.items():
            self._shared[f"/{name}"][:] = pixels
        self._number += 1
        with contextlib.suppress(OSError):  # `answer` finds that it has gone.
            self._line.send(str(self._number).encode())

    def answer(self) -> Array | None:
        try:
            while heard := self._line.recv(32):
                if heard == str(self._number).encode():
                    return np.array(self._shared["chunk"])
        except BlockingIOError:
            return None
        except OSError:
            pass
        self.give_up()
        raise InferenceFailed("the network's process has ended")

    def give_up(self) -> None:
        self._end()
        self._start()

    def close(self) -> None:
        self._end()
        self.process.wait()
        os.close(self._model)
        os.close(self._memory)

    def _start(self) -> None:
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._line.setblocking(False)
        with theirs:
            files = theirs.fileno(), self._model, self._memory
            command = [sys.executable, "-m", __name__, *map(str, files)]
            # In its own session it outlives a Ctrl-C, as the policy node does until the arm rests.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=files, start_new_session=True
            )
        with contextlib.suppress(OSError):  # It has inherited a control node's priority.
            os.sched_setscheduler(self.process.pid, os.SCHED_OTHER, os.sched_param(0))
            os.setpriority(os.PRIO_PROCESS, self.process.pid, NICENESS)

    def _end(self) -> None:
        self._line.close()
        self.process.kill()


def _serve(line: socket.socket, model: int, memory: int) -> None:
    with mmap.mmap(model, 0) as stored:
        policy = Policy(stored[:], "The policy")
    shared = np.frombuffer(mmap.mmap(memory, 0), _layout(policy))[0]
    frames = {name: shared[f"/{name}"] for name in policy.contract.all_cameras}
    policy.infer(shared["observation"], frames)  # The first run takes longer.
    with contextlib.suppress(ConnectionError):
        line.send(_READY)
        while number := line.recv(32):
            with contextlib.suppress(BlockingIOError):
                while newer := line.recv(32, socket.MSG_DONTWAIT):
                    number = newer
            shared["chunk"][:] = policy.infer(shared["observation"], frames)
            line.send(number)


if __name__ == "__main__":
    _line, *_files = map(int, sys.argv[1:])
    _serve(socket.socket(fileno=_line), *_files)
