import os
import subprocess
import sys

# The import is stopped if the switch is not set, so that a failing test sends nothing either.
SCRIPT = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.addaudithook(watch)
import sim2real.evaluate.gap.sight
from sim2real import Policy

Policy.load("go2_walk")
"""


def test_onnx_runtime_starts_no_telemetry_whatever_the_environment_says(tmp_path):
    """With it on, a device identifier and a database of events appear in the user's cache."""
    own = {"ORT_DISABLE_TELEMETRY": "0", "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | own, check=True, timeout=120)
    assert [path for path in tmp_path.rglob("*") if "onnxruntime" in path.name] == []
