import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from sim2real.tasks.velocity.results import WalkingResult
from sim2real.tasks.velocity.walk import Walk, Walking, Walks

pytest.importorskip("matplotlib")


from sim2real.evaluate.evaluation import Plan, evaluation_of
from sim2real.evaluate.report.page import render_page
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
