import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import os
from sim2real.hardware.priority import lower_priority
before = os.nice(0)
lower_priority()
print(os.nice(0) > before, open("/proc/self/autogroup").read().split()[-1])
"""


@pytest.mark.parametrize("alone", [True, False])
def test_only_a_session_of_its_own_is_made_to_yield(alone):
    if not (group := Path("/proc/self/autogroup")).exists() or not group.read_text():
        pytest.skip("this kernel does not share time by sessions")
    ours = group.read_text().split()[-1]
    said = subprocess.check_output([sys.executable, "-c", SCRIPT], start_new_session=alone)
    assert said.decode().split() == ["True", "10" if alone else ours]
