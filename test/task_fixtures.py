"""Small training tasks."""

import json

import numpy as np
import pytest
from ruamel.yaml import YAML

from sim2real.robot.profile import Profile
from sim2real.sim.parameters import DRAWN

SMALL = {
    "network": {"actor": [8], "critic": [8]},
    "gait": {"primer": 0},
    "ppo": {"robots": 8, "horizon": 8, "epochs": 1, "batches": 2, "noise": 0.5},
}
UNVARIED = {
    "randomization": {
        "field": False,
        "ranges": {**dict.fromkeys(DRAWN), "push": 0},
        "armature_in_links": 0,
        "torque_cap": {"share": 0},
    },
    "episode": {"pose_noise": 0},
}


@pytest.fixture
def task_file(tmp_path):
    """Writes a small task that extends the shipped one with the given sections."""

    def write(name="small.yaml", **sections):
        data = {"extends": "go2_flat", "method": "ppo", **SMALL}
        for key, value in sections.items():
            data[key] = {**SMALL[key], **value} if key in SMALL else value
        (tmp_path / name).write_text(json.dumps(data))
        return tmp_path / name

    return write


@pytest.fixture
def make_task(task_file):
    from sim2real.learn.recipe import Recipe

    return lambda **sections: Recipe.load(task_file(**sections))


@pytest.fixture
def make_nominal_task(make_task):
    """Every robot is the nominal one, unpushed and with perfect sensors."""
    return lambda **sections: make_task(**{**UNVARIED, **sections})


@pytest.fixture
def other_robot(tmp_path):
    """A Go2 with meaningless names in another order, and its right knees turning the other way."""
    go2 = Profile.load("go2")
    urdf, profile = go2.urdf_text, YAML(typ="safe").load(go2.yaml_text)
    for leg in ("FR", "RR"):
        start = urdf.index(f'<joint name="{leg}_calf_joint"')
        end = urdf.index("</joint>", start)
        joint = urdf[start:end].replace('<axis xyz="0 1 0"', '<axis xyz="0 -1 0"')
        joint = joint.replace('lower="-2.7227" upper="-0.83776"', 'lower="0.83776" upper="2.7227"')
        urdf = urdf[:start] + joint + urdf[end:]
    names = {old: f"motor{i:02}" for i, old in enumerate(go2.joints)}
    for old, new in names.items():
        urdf = urdf.replace(old, new)
    order = np.random.default_rng(0).permutation(12)
    signs = np.where(np.isin(go2.joints, ["FR_calf_joint", "RR_calf_joint"]), -1, 1)
    profile.update(name="other", urdf="other.urdf", joints=[f"motor{i:02}" for i in order])
    profile["poses"] = {k: (signs * v)[order].tolist() for k, v in go2.keys.poses}
    profile["feet"]["links"] = ["RR_foot", "FL_foot", "FR_foot", "RL_foot"]
    profile["limits"]["goal"] = [0.8, 0.3, 1.0]
    profile["field"] = {"payload": [0, 2]}
    (tmp_path / "other.urdf").write_text(urdf)
    YAML().dump(profile, tmp_path / "other.yaml")
    return tmp_path / "other.yaml"
