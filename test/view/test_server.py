"""The real server, and a client that speaks as its page does."""

import http.client
import time

import pytest

pytest.importorskip("viser")
import msgspec
import psutil
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from sim2real.bench.latency.watcher import joined
from sim2real.view.panel import Text
from sim2real.view.server import serving
from sim2real.view.steering import Steering


@pytest.fixture(scope="module")
def server():
    with serving(0, "test") as server:
        yield server


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port(), timeout=60)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process().net_connections()
    assert {s.laddr.ip for s in sockets if s.laddr.port == server.get_port()} == {"127.0.0.1"}


def test_its_page_may_come_through_a_tunnel_but_not_into_a_frame(server):
    response = get(server, Host="localhost:9000")
    assert response.status == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {"Host": "rebound.example"}),
        ("/", {"Host": "localhost.example"}),
        ("/", {"Origin": "http://localhost:1"}),
        ("/?websocket=ws://localhost:1", {}),
    ],
)
def test_no_other_page_gets_or_redirects_ours(server, path, headers):
    assert get(server, path, **headers).status == 403


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:1", "https://other.example"])
def test_no_other_page_connects(server, origin):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{server.get_port()}/", origin=origin)


def test_a_users_text_stays_text(server):
    text = Text(server)
    text.show("<img src=x onerror=go()>", "{1 + 1}")
    assert "&lt;img src=x onerror=go()&gt;<br>{1 + 1}" in text._handle.content


def test_whoever_only_watches_can_stop_but_not_press_a_hidden_button(server, go2):
    stops = []
    steering = Steering(server, go2.keys.limits.goal, lambda: stops.append(True))
    inputs = {h.label: uuid for uuid, h in server.gui._gui_input_handle_from_uuid.items()}
    with joined(server.get_port()) as client:
        until(server.get_clients)

        def press(label, value=True):
            message = {
                "type": "GuiUpdateMessage",
                "uuid": inputs[label],
                "updates": {"value": value},
            }
            client.send(msgspec.msgpack.encode(message))

        def hold():
            message = {"type": "GuiButtonHoldMessage", "uuid": inputs["Back"], "frequency": 20.0}
            client.send(msgspec.msgpack.encode(message))
            return steering._holding.goal(time.monotonic()).any() and [steering.goal().tolist()]

        for allowed, wishes, speed in ((False, [], 0), (True, [("safety/arm", None)], -0.4)):
            steering.allow(allowed)
            assert until(hold) == [[speed * go2.keys.limits.goal[0], 0, 0]]
            stops.clear()
            press("Robot", "Arm")
            press("Sit down")
            press("E-STOP")
            until(lambda: stops)
            assert list(steering.wishes()) == [*wishes, ("safety/sit", None)]
            assert not steering.goal().any()
