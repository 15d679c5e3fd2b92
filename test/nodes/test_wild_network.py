"""A network's hazard travels from the policy node to the monitor."""

import pytest

from live_graph import run
from sim2real.nodes import topics
from tiny_policies import constant

pytestmark = pytest.mark.slow


def test_a_wild_network_is_lowered_with_its_cause_and_the_hazard_clears(go2, tmp_path):
    wild = constant(go2, [1e30] * 12, action={"scale": 0.25, "clip": 100})
    (path := tmp_path / "wild.onnx").write_bytes(wild.model)
    with run(tmp_path, "--policy", path, "--course", "short") as session:
        probe = session.probe
        probe.listen(topics.POLICY_HAZARDS)
        for mode in ("armed", "fault"):
            probe.wait(lambda mode=mode: probe.mode == mode, mode)
        assert session.finish() == 1
        assert [fault.partition(":")[0] for fault in session.result["faults"]] == ["wild_output"]
    assert [mode.data for mode in probe.heard[topics.SAFETY_MODE]][-2:] == ["lowering", "fault"]
    reports = [[each.name for each in said.status] for said in probe.heard[topics.POLICY_HAZARDS]]
    assert reports[-2:] == [["wild_output"], []]
    assert not any(reports[:-2])
    assert "running" not in {said.header.frame_id for said in probe.heard[topics.POLICY_COMMAND]}
