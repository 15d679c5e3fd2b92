"""The view in a real headless browser, on a real graph."""

import contextlib
import http.server
import io
import re
import shutil
import sys
import threading

import numpy as np
import pytest
from PIL import Image

from live_graph import TIMEOUT, Session, run
from sim2real.nodes import messages, topics

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.slow
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
]
CMD_VEL = topics.cmd_vel(stamped=False)
SIM2REAL = [sys.executable, "-m", "sim2real"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def red_robot(go2, tmp_path):
    """Of primitives, which draw quickly without a graphics card."""
    (tmp_path / "red.urdf").write_text(go2.urdf_text.replace("0.72 0.75 0.8 1", "1 0 0 1"))
    text = re.sub(r"visuals:.*\n", "", go2.yaml_text).replace("go2.urdf", "red.urdf")
    (tmp_path / "red.yaml").write_text(text)
    return tmp_path / "red.yaml"


def address(session):
    return session.probe.wait(lambda: re.search(r"View: (\S+)", session.log), "the address")[1]


@contextlib.contextmanager
def tab(browser, url):
    with contextlib.closing(browser.new_page(viewport={"width": 760, "height": 620})) as page:
        page.set_default_timeout(1000 * TIMEOUT)
        page.goto(url)
        yield page


def red_pixels(page):
    picture = page.screenshot(clip={"x": 0, "y": 160, "width": 360, "height": 460})
    red, green, _ = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), int).transpose(
        2, 0, 1
    )
    return red - green > 60


def test_it_shows_drives_and_stops_the_robot(browser, red_robot, tmp_path):
    with run(tmp_path, "--view", "--manual", "--robot", red_robot, real_time_factor=0.3) as session:
        probe, url = session.probe, address(session)
        probe.listen(CMD_VEL)

        def goal():
            return probe.diagnostics("policy")["goal"]

        with tab(browser, url) as page:
            page.get_by_text("disarmed, passive").wait_for()
            probe.wait(lambda: red_pixels(page).sum() > 500, "the robot to appear")
            lying = red_pixels(page).nonzero()[0].mean()
            for button, state in (
                ("Arm", "armed, passive"),
                ("Stand", "armed, standing"),
                ("Start", "armed, running"),
            ):
                page.get_by_role("button", name=button, exact=True).click()
                page.get_by_text(state, exact=True).wait_for()
            probe.wait(lambda: red_pixels(page).nonzero()[0].mean() < lying - 20, "it to rise")
            page.get_by_role("button", name="Forward").hover()
            page.mouse.down()
            probe.wait(lambda: probe.heard[CMD_VEL], "a goal")
            assert probe.heard[CMD_VEL][0].linear.x == pytest.approx(0.4 * 1.2)
            probe.wait(lambda: goal() != "[0.0, 0.0, 0.0]", "the policy to take it")
        # The tab has closed with its button held.
        probe.wait(
            lambda: not probe.last(CMD_VEL).linear.x and goal() == "[0.0, 0.0, 0.0]", "a stop"
        )
        assert (probe.mode, probe.phase) == ("armed", "running")

        with tab(browser, url) as page:
            page.get_by_role("button", name="E-STOP").click()
            page.get_by_text(re.compile("^estop: ")).first.wait_for()
            probe.wait(lambda: probe.diagnostics("safety_monitor")["mode"] == "fault", "the fault")
            probe.wait(
                lambda: "estop" not in probe.diagnostics("safety_monitor")["hazards"], "its release"
            )
            assert probe.mode == "fault" and not probe.call("safety/arm").success
            page.get_by_role("button", name="Reset").click()
            probe.wait(lambda: probe.mode == "disarmed", "the reset")


def test_a_click_on_the_floor_sends_the_robot_there(browser, red_robot, tmp_path):
    with run(tmp_path, "--view", "--navigate", "--robot", red_robot) as session:
        probe = session.probe
        probe.listen(topics.GOAL_POSE)
        probe.wait(lambda: probe.phase == "running")
        with tab(browser, address(session)) as page:
            page.get_by_role("button", name="Pick a goal").click()
            page.get_by_text("Click the floor").wait_for()
            page.mouse.click(150, 330)
            place = probe.last(topics.GOAL_POSE).pose.position
            # The picture is from the front right, so this is behind the robot, on the floor.
            assert place.x < 0 and place.z == pytest.approx(-0.3, abs=0.12)
            page.get_by_text(re.compile("^Reached")).wait_for()


def test_on_hardware_it_only_stops_and_no_other_page_can(browser, red_robot, tmp_path):
    with Session([*SIM2REAL, "view", "--port", "0"], tmp_path) as session:
        probe, url = session.probe, address(session)
        probe.listen(topics.ESTOP)
        values = {"profile": red_robot, "terrain": "flat", "image_topic": "image"}

        def as_a_driver(condition):
            probe.publish(
                topics.DIAGNOSTICS, messages.diagnosis(0, b"\0", "hardware_driver", "", values)
            )
            return condition()

        with tab(browser, url) as page:
            probe.wait(lambda: as_a_driver(page.get_by_text("only watches and stops").is_visible))
            probe.wait(lambda: as_a_driver(page.get_by_text("NO JOINT STATES").count))  # sent apart
            assert page.get_by_text("NO JOINT STATES").is_visible()
            assert not page.get_by_role("button", name="Arm").is_visible()
            page.keyboard.press("Escape")
            probe.wait(lambda: any(message.data for message in probe.heard[topics.ESTOP]), "a stop")

        other = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
        threading.Thread(target=other.handle_request, daemon=True).start()
        script = """url => new Promise(done => {
            const socket = new WebSocket(url.replace("http", "ws"), "viser-v1");
            socket.onopen = () => done("open");
            socket.onerror = () => done("refused");
        })"""
        with other, tab(browser, f"http://127.0.0.1:{other.server_port}/") as page:
            assert page.evaluate(script, url) == "refused"
            page.goto(url)
            assert page.evaluate(script, url) == "open"
        session.process.terminate()
        assert session.finish() == 0


def test_a_training_shows_its_policy_and_its_curves(browser, red_robot, tmp_path):
    (tmp_path / "task.yaml").write_text("extends: go2_walk\nppo: {robots: 16}\n")
    train = [*SIM2REAL, "train", "task.yaml", "--out=run", "--processes=1", f"--robot={red_robot}"]
    with Session([*train, "--view"], tmp_path) as session:
        with tab(browser, address(session)) as page:
            page.get_by_text(re.compile(r"the policy after [\d,]+ steps")).wait_for()
            page.get_by_text(re.compile("^armed, ")).wait_for()
            session.probe.wait(lambda: red_pixels(page).sum() > 500, "the robot to appear")
            session.probe.wait(lambda: page.locator("input[value*=reward]").count(), "a curve")
        session.children()
        session.process.terminate()
        session.finish()
        assert not session.survivors()


def test_a_race_begins_once_its_view_is_open(browser, tmp_path):
    with run(tmp_path, "--view", "--policy", "crazyflie_race") as session:
        probe, url = session.probe, address(session)
        probe.wait(lambda: "passive, waiting for you to open the view" in session.log, "the hint")
        probe.wait(lambda: probe.mode == "disarmed", "the monitor")
        with tab(browser, url) as page:
            page.get_by_text(re.compile(r"z \+[01]\.[3-9]\d m")).wait_for()
            assert not page.get_by_role("button", name="Forward").is_visible()
