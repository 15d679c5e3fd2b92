"""A refusal for want of an extra gives a command that works, and stands alone."""

import json
import subprocess
import sys
from importlib import metadata

import pytest

from sim2real.errors import Refusal, require
from sim2real.robot.profile import Profile


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        ({"dir_info": {"editable": True}}, "checkout, run: pip install '.[view]'"),
        (None, "checkout, run: pip install '.[view]'"),
        ({"vcs_info": {"vcs": "git"}}, " -m pip install 'sim2real[view]'"),
        ({"archive_info": {}}, " -m pip install 'sim2real[view]'"),
    ],
)
def test_only_who_has_a_checkout_is_sent_to_it(monkeypatch, tmp_path, origin, command):
    if origin:
        (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))
    with pytest.raises(Refusal) as refusal:
        require("absent_module", "view", "The view")
    assert str(refusal.value).endswith(command)


@pytest.mark.parametrize("robot", ["so101", "panda"])
def test_an_arm_asks_for_its_own_extra(monkeypatch, robot):
    monkeypatch.setattr("sys.path", [])
    monkeypatch.setattr("sys.prefix", "/nonexistent")
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    with pytest.raises(Refusal, match=rf"pip install '\.\[{robot}\]'"):
        Profile.load(robot)


def test_pybullet_loads_in_silence_and_later_messages_get_through():
    code = "import sys, sim2real.sim.pybullet_engine; print('later', file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "later\n")
