"""Each command of docs/importing.md, as printed, on a run laid out as its tool does it."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest

from sim2real import Policy
from sim2real.cli.main import main
from sim2real.policy.importers.robots import G1_MOTORS, QUADRUPED_MOTORS
from tiny_policies import TWO_JOINTS, linear
from training_tools import BASE, CHILD, CONFIG, DEPLOY, ENV, GYM, MJLAB_ENV, PARENT

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
PAGE = (Path(__file__).resolve().parents[3] / "docs/importing.md").read_text()
COMMANDS = dict(re.findall(r"^\| (.+?) \| `sim2real (import .+?)` \|", PAGE, re.MULTILINE))

LEGS = QUADRUPED_MOTORS[:12]
MJLAB = {"joint_names": ",".join(LEGS), "action_scale": "0.25"}
MJLAB |= dict.fromkeys(("joint_stiffness", "joint_damping"), ",".join(["2"] * 12))
MJLAB |= {"default_joint_pos": ",".join(["0"] * 12), "observation_names": "command,phase"}
HOLOSOMA = {"dof_names": json.dumps(G1_MOTORS), "kp": str([40] * 29), "kd": str([2] * 29)}
DOG = CHILD.format(marker="", pose=dict.fromkeys(LEGS, 0), scale=0.25)
RUNS = {  # the network's inputs, outputs and metadata; the configs; and the robot
    "Isaac Lab": (15, 12, {}, {"logs/rsl_rl/flat/RUN/params/env.yaml": ENV}, "go2"),
    "unitree_rl_lab": (16, 12, {}, {"velocity/v0/params/deploy.yaml": DEPLOY}, "go2"),
    "mjlab": (5, 12, MJLAB, {"logs/rsl_rl/velocity/RUN/params/env.yaml": MJLAB_ENV}, "go2"),
    "unitree_rl_mjlab": (
        *(16, 12, MJLAB | {"observation_names": "command,base_ang_vel,phase"}),
        *({"velocity/v1/params/deploy.yaml": DEPLOY}, "go2"),
    ),
    "rl_sar": (
        *(18, 3, {}),
        *({"policy/go2w/base.yaml": BASE, "policy/go2w/robot_lab/config.yaml": CONFIG}, "cart"),
    ),
    "unitree_rl_gym": (47, 12, {}, {"deploy/deploy_mujoco/configs/a.yaml": json.dumps(GYM)}, "go2"),
    "legged_gym": (
        *(48, 12, {}),
        *({"gym/envs/base/robot_config.py": PARENT, "gym/envs/dog/dog_config.py": DOG}, "go2"),
    ),
    "holosoma": (100, 29, HOLOSOMA, {}, "g1"),
    "Any other": (2, 2, {}, {"contract.yaml": json.dumps(TWO_JOINTS)}, "arm"),
}


@pytest.mark.parametrize("tool", sorted(COMMANDS.keys() | RUNS.keys()))
def test_the_command_imports(tool, tmp_path, monkeypatch):
    inputs, outputs, metadata, files, robot = RUNS[tool]
    model = Path((words := shlex.split(COMMANDS[tool]))[1])
    monkeypatch.chdir(tmp_path)
    for path in (model, *map(Path, files)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files.get(str(path), ""))
    if model.suffix == ".pt":
        torch = pytest.importorskip("torch")
        torch.jit.script(torch.nn.Linear(inputs, outputs)).save(model)
    else:
        onnx.save(linear(np.zeros((inputs, outputs)), metadata), model)
    assert main(words) == 0
    assert len(Policy.load(f"{robot}_{model.stem}.onnx").joint_names) == outputs
