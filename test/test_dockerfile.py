"""The Dockerfile's own shell lines, run in a scratch folder. Nothing here builds an image."""

import re
import subprocess
from pathlib import Path

import pytest

TEXT = (Path(__file__).parents[1] / "Dockerfile").read_text().replace("\\\n", "")


def shell(command, **environment):
    done = subprocess.run(
        ["/bin/sh", "-c", command], env=environment, capture_output=True, text=True, check=True
    )
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("extras", "asked"), [("", "./src/sim2real"), ("go2,so101", "./src/sim2real[go2,so101]")]
)
def test_pip_is_given_a_valid_requirement_for_any_extras(extras, asked):
    requirement = re.search(r"pip install .* (\S+)$", TEXT, re.MULTILINE)[1]
    assert shell(f"echo {requirement}", EXTRAS=extras) == asked


@pytest.mark.parametrize("program", ["opt/venv/bin/sim2real", "opt/ros/jazzy/bin/ros2"])
def test_a_command_that_skips_the_entry_point_still_has_ros(tmp_path, program):
    text = re.sub(r"/(?=(opt|ws|etc)/)", f"{tmp_path}/", TEXT)
    for name, content in (
        (program, '#!/bin/sh\necho "$ROS_DISTRO|$1"'),
        ("ws/install/setup.bash", "export ROS_DISTRO=jazzy"),
        ("etc/bash.bashrc", ""),
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)
    shell(re.search(r"^RUN (mkdir .*)", text, re.MULTILINE)[1], PATH="/usr/bin:/bin")
    path = re.search(r"^ENV PATH=(\S+):\$PATH", text, re.MULTILINE)[1]
    assert shell(f"{Path(program).name} 'two words'", PATH=path) == "jazzy|two words"
