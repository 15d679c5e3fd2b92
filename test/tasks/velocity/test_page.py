import base64
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from sim2real.tasks.velocity.clip import worst_run
from sim2real.tasks.velocity.results import WalkingResult
from sim2real.tasks.velocity.walk import Walk, Walking, Walks

pytest.importorskip("matplotlib")

from PIL import Image

from sim2real.evaluate.evaluation import Plan, evaluation_of
from sim2real.evaluate.report.camera import Camera
from sim2real.evaluate.report.page import render_page
from sim2real.sim.terrain import Terrain
from sim2real.tasks.velocity.sweeps import Curve

ODD_NAME = "<b>$x^$ & 'y'"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.texts = [], []
        self.feed(html[html.index("<body>") :])

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.texts += filter(None, [data.strip()])


def standing(go2, x=0.0, height=0.33):
    return np.concatenate([[x, 0, height, 0, 0, 0, 1], go2.keys.poses.stand])


def fall(go2):
    times = np.arange(4) * 0.05
    poses = np.array([standing(go2, height=0.33 - time) for time in times])
    trace = {"times": times, "velocities": np.zeros((4, 3)), "poses": poses}
    return Walk(score=0.0, seconds=0.15, fell=True, fault="tilt", energy=1.0, **trace)


def test_the_page_opens_with_the_verdict_needs_no_other_file_and_keeps_names_as_text(go2, walker):
    evaluation = evaluation_of(Plan({"": walker}, go2, flags={"sweep": ["delay"]}))
    runs = [fall(go2)] * 7
    cells, curves = [Walks(Walking(walker, go2, "mujoco"), runs)], [Curve(*evaluation.sweeps, runs)]
    results = [WalkingResult(name, cells, curves) for name in (ODD_NAME, "other")]
    sections = evaluation.sections(results, [("a caption", b"GIF89a")])
    page = Page(render_page(results, sections, "sim2real eval"))
    assert page.texts[1] == f"{ODD_NAME}: not ready"
    assert "7/7" in page.texts and "field 6" in page.texts
    assert len(page.addresses) == 4 and all(a.startswith("data:image/") for a in page.addresses)
    for address in page.addresses[:3]:
        assert ElementTree.fromstring(base64.b64decode(address.split(",")[1])).tag.endswith("svg")


def test_a_clip_shows_a_fall_at_its_true_speed(go2, walker):
    _, gif = worst_run(ODD_NAME, [Walks(Walking(walker, go2, "mujoco"), [fall(go2)])])
    clip = Image.open(io.BytesIO(gif))
    assert (clip.n_frames, clip.info["duration"]) == (4, 50)


def test_a_step_in_front_hides_the_feet_and_the_camera_climbs_with_the_ground(go2):
    def feet(terrain, **place):
        pose = standing(go2, **place)
        picture = Camera(go2, 160, 90, Terrain.parse(terrain)).picture(pose, pose[:2])
        return np.argwhere(picture[55:].max(axis=2) < 90)

    flat = feet("flat", x=2.4, height=0.33)
    on_top = feet("steps:0.02", x=2.4, height=0.1 + 0.33)
    assert len(flat) > 10 and on_top.mean(axis=0) == pytest.approx(flat.mean(axis=0), abs=1)
    assert len(feet("steps:0.3", x=0.5, height=0.33)) < 0.7 * len(flat)


def test_the_body_is_drawn_where_it_is(go2):
    camera = Camera(go2, 160, 90)

    def body(pose):
        red, _, blue = camera.picture(pose, np.zeros(2)).astype(int).transpose(2, 0, 1)
        return np.argwhere(red - blue > 80).mean(axis=0)

    row, column = body(standing(go2))
    assert column == pytest.approx(80, abs=12)
    assert body(standing(go2, x=0.2))[1] > column + 10
    assert body(standing(go2, height=0.2))[0] > row + 8
