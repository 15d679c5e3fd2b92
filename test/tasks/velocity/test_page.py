import shutil

import numpy as np
import pytest

from pages import Page
from sim2real.tasks.velocity.results import WalkingResult
from sim2real.tasks.velocity.walk import Walk, Walking, Walks

pytest.importorskip("plotly")


from sim2real.evaluate.evaluation import Plan, evaluation_of
from sim2real.evaluate.report.page import render_page
from sim2real.tasks.velocity.troubles.ladder import Curve

ODD_NAME = "<b>$x^$ & 'y' <a href='x'>%{x}</a></script>"


def fall(go2):
    times, still = np.arange(4) * 0.05, np.zeros((4, 3))
    trace = {
        "velocities": still,
        "attitudes": still[:, :2] + (0.1, -0.2),
        "contacts": np.eye(4) > 0,
    }
    return Walk(score=0.0, seconds=0.15, fell=True, fault="tilt", energy=1.0, times=times, **trace)


@pytest.fixture
def html(go2, walker):
    evaluation = evaluation_of(Plan({"": walker}, go2, flags={"sweep": ["delay"]}))
    runs = [fall(go2)] * 7
    cells = [Walks(Walking(walker, go2, "mujoco"), runs)]
    curves = [Curve(sweep, dict.fromkeys(sweep.levels, *cells)) for sweep in evaluation.sweeps]
    results = [WalkingResult(name, cells, curves) for name in (ODD_NAME, "other")]
    sections = evaluation.sections(results, [("a caption", b"GIF89a")])
    return render_page(results, sections, "sim2real eval")


def test_the_page_opens_with_the_verdict_needs_no_other_file_and_keeps_names_as_text(html):
    page = Page(html)
    assert page.texts[1] == f"{ODD_NAME}: not ready"
    assert "7/7" in page.texts and "field 6" in page.texts
    assert [address[:14] for address in page.addresses] == ["data:image/gif"]
    _, _, tracking = page.plots
    assert tracking.on("roll, °")[0][1] == pytest.approx(5.73, abs=0.01)
    assert tracking.on("pitch, °")[0][1] == pytest.approx(-11.46, abs=0.01)


@pytest.mark.slow
def test_in_a_browser_it_zooms_loads_nothing_and_shows_names_as_typed(html, tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    (path := tmp_path / "page.html").write_text(html)
    with sync_api.sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.set_default_timeout(120_000)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        plot = page.locator(".plot").last
        (area := plot.locator(".nsewdrag").first).scroll_into_view_if_needed()
        assert ODD_NAME in plot.locator(".legendtext").all_text_contents()
        assert plot.locator(".modebar-btn").count() == 5 and not page.locator("a").count()
        box = area.bounding_box()
        for share, act in ((0.25, page.mouse.down), (0.5, page.mouse.up)):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + 50, steps=3)
            act()
        page.wait_for_function("plot => plot.layout.xaxis6.range[0] > 0", arg=plot.element_handle())
        shown = plot.evaluate("plot => plot.layout.xaxis6.range")
    assert shown == pytest.approx([29 / 4, 29 / 2], abs=0.2)
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not errors
