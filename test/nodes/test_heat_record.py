import shutil
import time
from pathlib import Path

import numpy as np
import pytest

from safety_rig import Rig, each
from sim2real.errors import Refusal
from sim2real.nodes.safety_monitor.heat_record import HeatRecord
from sim2real.robot.state import Reading
from sim2real.safety.inputs import Inputs


def test_a_restart_finds_the_motors_as_warm_as_their_rest_has_left_them(go2):
    HeatRecord(go2, "/dog").close(30.0 + 5 * np.arange(12))
    again, now = HeatRecord(go2, "/dog"), time.time()
    assert again.recall(now + 120) == pytest.approx(30 + 5 * np.arange(12) / np.e, abs=0.5)
    assert again.recall(now - 999) == pytest.approx(30 + 5 * np.arange(12))
    assert HeatRecord(go2, "/other").recall(now) == pytest.approx(each(30))


def test_recalled_heat_outlasts_the_first_state(go2):
    inputs = Inputs(go2, 0.02, (), ())
    inputs.heat.temperatures = each(86)
    inputs.take_reading(Reading(1, **Rig(go2).sensed), each(0), 50.0)
    assert "motor_hot" in [hazard.name for hazard in inputs.hazards(50.0)]


def test_version_1_opens(go2):
    record = HeatRecord(go2, "/")
    record.path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "formats/heat_1.json", record.path)
    assert record.recall(1_800_000_000)[:4] == pytest.approx([41.5, 30, 83.25, 30])


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2, "time": 0, "celsius": {}}'])
def test_a_record_that_cannot_be_read_is_not_taken_for_cold_motors(go2, text):
    record = HeatRecord(go2, "/")
    record.path.parent.mkdir(parents=True)
    record.path.write_text(text)
    with pytest.raises(Refusal, match="Let the motors cool, then delete it"):
        record.recall(0)
