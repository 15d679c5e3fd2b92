"""viser's server, on loopback alone, and closed to every page but its own.

viser checks no origin, and any page in a browser may open a WebSocket to 127.0.0.1.
"""

import contextlib
import io
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server

from sim2real.errors import Refusal

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# No other page may frame ours and steer its clicks, and ours reaches no other server.
_POLICY = "frame-ancestors 'none'; default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """It would open a tunnel to the internet, and any client can ask for that."""


def why_refused(path: str, host: str, origin: str | None, upgrade: bool) -> str | None:
    """The port is left free, since SSH may forward from any."""
    if urlsplit(f"//{host}").hostname not in LOOPBACK:  # another site's name, rebound to us
        return "Open the view as localhost or 127.0.0.1."
    if origin != f"http://{host}" and (upgrade or origin is not None):
        return "Only the view's own page may connect to it."
    if path != "/":  # With ?websocket=, our page would run the scripts of another server.
        return "Open the view's address with nothing after it."
    return None


def _guarded(answer: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def process_request(connection: Any, request: Any) -> Any:
        headers = request.headers
        asked = request.path, headers.get("Host", ""), headers.get("Origin"), "Upgrade" in headers
        if reason := why_refused(*asked):
            return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")
        if response := answer(connection, request):
            response.headers["Content-Security-Policy"] = _POLICY
            response.headers["Cross-Origin-Opener-Policy"] = "same-origin"
        return response

    return process_request


def clear(server: viser.ViserServer) -> None:
    server.gui.reset()
    server.scene.reset()
    server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
    server.gui.main_panel.dock_right()


@contextlib.contextmanager
def serving(port: int, title: str) -> Iterator[viser.ViserServer]:
    """At the first free port from this one on. It prints the address."""
    serve, guarded = websockets.asyncio.server.serve, []

    def serve_guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
        guarded.append(True)
        # A link that stalls is dropped, so that no click arrives long after it was made.
        options |= {"ping_interval": 1, "ping_timeout": 4, "close_timeout": 0.1}
        return serve(*arguments, process_request=_guarded(process_request), **options)

    quiet = contextlib.redirect_stdout(io.StringIO())  # viser prints a banner whatever it is told.
    with mock.patch.object(websockets.asyncio.server, "serve", serve_guarded), quiet:
        server = _Server(LOOPBACK[0], port, title, verbose=False)
    try:
        if not guarded:
            raise Refusal("This viser cannot be closed to other pages. Install: viser>=1.1,<1.2")
        clear(server)
        port = server.get_port()
        tunnel = f"ssh -L {port}:127.0.0.1:{port} THIS_COMPUTER"
        print(f"View: http://127.0.0.1:{port}/ (from another computer: {tunnel})", flush=True)
        yield server
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            server.stop()
