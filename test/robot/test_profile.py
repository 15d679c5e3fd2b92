import re
from pathlib import Path

import pytest
from pydantic import BaseModel
from pytest import approx

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile

TEST = Path(__file__).parents[1]
SAMPLE = TEST / "formats" / "profile_1.yaml"


def changed(old="", new="", urdf=("", "")):
    text, urdf_text = SAMPLE.read_text(), SAMPLE.with_suffix(".urdf").read_text()
    assert old in text and urdf[0] in urdf_text
    return Profile.parse(text.replace(old, new, 1), urdf_text.replace(*urdf), "my.yaml")


def test_a_profile_of_format_1_still_reads():
    profile = Profile.load(SAMPLE)
    assert (profile.name, profile.joints, profile.feet) == ("hopper", ("hip", "knee"), ("foot",))
    assert profile.keys.poses.rest.tolist() == [1, -2]
    assert profile.keys.actuators.dry_friction.tolist() == [0.1, 0.2]
    assert (profile.motors.torque.tolist(), profile.allowed.torque.tolist()) == ([10, 12], [8, 8])
    assert profile.allowed.speed.tolist() == [20, 15]
    assert profile.base_height(profile.keys.poses.stand) == approx(0.37103, abs=1e-5)
    assert (profile.state_period, profile.keys.field.payload) == (0.005, (0, 1))


def test_joints_are_matched_by_name():
    profile = changed(
        "[hip, knee]\nposes: {stand: [0.5, -1.0]", "[knee, hip]\nposes: {stand: [-1, 0]"
    )
    assert profile.motors.lower.tolist() == [-2.5, -1.5]
    assert profile.keys.poses.rest.tolist() == [-2, 1]


def test_a_profile_supplies_a_limit_that_the_urdf_lacks():
    assert changed(urdf=('effort="10"', "")).motors.torque.tolist() == [8, 12]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("standing:", "standng:", "unknown key 'standng'. Did you mean 'standing'"),
        ("brake_kd", "break_kd", "unknown key 'limits.break_kd'. Did you mean 'brake_kd'"),
        ("fall_height: 0.1", "", "'fall_height' is missing"),
        ("fall_height: 0.1", "fall_height:", "'fall_height' has no value"),
        ("fall_height: 0.1", "fall_height: 0,1", "finite number"),
        ("format: 1", "format: 2\nwings: 2", "Upgrade sim2real"),
        ("[0.5, -1.0]", "[0.5]", "1 values for 2 joints"),
        ("[0.5, -1.0]", "[30, -60]", "poses.stand of 'hip' is 30, outside its limits"),
        ("[0.5, -1.0]", "[0.5, -0.01]", "from -2.46 to -0.04"),
        ("[hip, knee]", "[hip, hip]", "listed twice"),
        ("[foot]", "[fot]", "no link 'fot'. Did you mean 'foot'"),
        ("[foot]", "[base]", "fixed to the base"),
        ("torque: 8", "torque: 11", "beyond the URDF's 10"),
        ("torque: 8", "lower: -2.4", "can only tighten"),
        ("kp: 20", "kp: 60", "standing.kp of 'hip' is 60"),
        ("kp: 20", "kp: .nan", "finite number"),
        ("{kd: 1}", "{kd: 0}", "greater than 0"),
        ("payload: [0, 1]", "payload: [1, 0]", "low ≤ high"),
        ("payload: [0, 1]", "delay: [4, 24]", "If it is in ms, write 0.004"),
        ("field:", "hazards: {heat: {warn: 95}}\nfield:", "temperatures must rise"),
        ("field:", "hazards: {state_timeout: true}\nfield:", "should be a number, not true"),
    ],
)
def test_a_mistake_in_the_profile_is_named(old, new, cause):
    with pytest.raises(Refusal, match=rf"^my\.yaml.*{re.escape(cause)}"):
        changed(old, new)


@pytest.mark.parametrize(
    ("urdf", "cause"),
    [
        (('name="knee"', 'name="knee1"'), "no moving joint 'knee'. Did you mean 'knee1'"),
        (('type="fixed"', 'type="continuous"'), "joints lacks ankle"),
        (('velocity="15"', ""), "gives 'knee' no velocity limit. Set limits.speed"),
        (('"base"', '"world"'), "link 'world'. Remove it"),
        (('value="0.2"', 'value="0"'), "'shin' has no mass"),
    ],
)
def test_a_urdf_that_does_not_fit_the_profile_is_refused(urdf, cause):
    with pytest.raises(Refusal, match=cause):
        changed(urdf=urdf)


def test_missing_files_are_named(tmp_path):
    with pytest.raises(Refusal, match="Did you mean 'go2'"):
        Profile.load("go3")
    (tmp_path / "mine.yaml").write_text(SAMPLE.read_text())
    with pytest.raises(Refusal, match=r"URDF .*profile_1\.urdf does not exist"):
        Profile.load(tmp_path / "mine.yaml")


def test_a_copy_of_a_shipped_profile_saved_on_windows_reads_alike(go2, tmp_path):
    (tmp_path / "mine.yaml").write_bytes(go2.yaml_text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert Profile.load(tmp_path / "mine.yaml").keys.model_dump() == go2.keys.model_dump()


def test_the_manual_names_every_key(go2, so101):
    manual = (TEST.parent / "docs" / "profiles.md").read_text(encoding="utf-8")

    def keys(section):
        for name, value in section:
            yield name
            yield from keys(value) if isinstance(value, BaseModel) else ()

    every = [*keys(go2.keys), *keys(so101.keys), *keys(so101.keys.shapes["base_link"][0])]
    assert [key for key in every if not re.search(rf"[`.]{key}[`.]", manual)] == []
