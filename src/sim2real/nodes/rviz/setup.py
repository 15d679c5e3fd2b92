"""Finding RViz, and fitting config/sim2real.rviz to a robot and its frames."""

import json
import os
import shutil

import numpy as np

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.resources import share
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile


def find_rviz() -> str:
    instead = "or use the view option (view:=true, --view), which needs only a browser"
    if not (program := shutil.which("rviz2")):
        raise Refusal(f"There is no rviz2. Source a ROS 2 that has it, {instead}.")
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise Refusal(f"RViz needs a screen, and DISPLAY is not set. Start at one, {instead}.")
    return program


def config_for(profile: Profile, frames: FrameNames) -> str:
    """As JSON, which is YAML too."""
    config = schema.load_yaml(share() / "config/sim2real.rviz", "RViz config")
    manager = config["Visualization Manager"]
    displays = {display["Name"]: display for display in manager["Displays"]}
    displays["Robot"]["TF Prefix"] = frames.prefix.removesuffix("/")  # RViz adds the slash.
    if not frames.camera:
        del displays["What the policy sees"]
    if profile.fixed_base:
        del displays["Odometry"], displays["Obstacles"]
    manager["Displays"] = list(displays.values())
    # The goal tool sends in this frame, and an arm takes goals in its base's.
    manager["Global Options"]["Fixed Frame"] = frames.base if profile.fixed_base else frames.odom
    stand = dict(zip(profile.joints, profile.keys.poses.stand.tolist(), strict=True))
    reach = max(np.linalg.norm(pose[:3, 3]) for pose in profile.description.poses(stand))
    view = {"Target Frame": frames.base, "Distance": round(max(5 * float(reach), 0.3), 2)}
    manager["Views"]["Current"] |= view
    return json.dumps(config, indent=1, ensure_ascii=False)
