"""What a browser on another computer costs this one: a client that takes all that comes."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import msgspec
import viser
from websockets.sync.client import connect

_CAMERA = {"wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "look_at": (0, 0, 0), "fov": 1.0}
_CAMERA |= {
    "near": 0.1,
    "far": 99.0,
    "image_height": 9,
    "image_width": 9,
    "up_direction": (0, 0, 1),
}


@contextlib.contextmanager
def joined(port: int) -> Iterator[Any]:
    """As the view's own page joins it."""
    own: Any = {
        "origin": f"http://127.0.0.1:{port}",
        "subprotocols": [f"viser-v{viser.__version__}"],
    }
    with connect(f"ws://127.0.0.1:{port}/", max_size=None, max_queue=None, **own) as client:
        client.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **_CAMERA}))
        yield client


def watch(port: int, received: list[float]) -> None:
    """Until the view has ended. It notes when each message came."""
    while True:
        with contextlib.suppress(ConnectionRefusedError), joined(port) as client:
            received.extend(time.monotonic() for _ in client)
            return
        time.sleep(0.2)
