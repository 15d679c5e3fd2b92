import json

import pytest

from behaviour import CASES, RECORD, actions, rollout, training

# Processors round float32 differently, and contacts enlarge the difference.
TOLERANCES = {actions: {"abs": 1e-3}, rollout: {"abs": 0.02}, training: {"abs": 1e-3, "rel": 0.01}}


@pytest.mark.parametrize("name", CASES)
def test_it_behaves_as_recorded(name, so101):
    measure, *given = CASES[name]
    recorded = json.loads(RECORD.read_text())[name]
    assert measure(*given) == pytest.approx(recorded, **TOLERANCES[measure])
