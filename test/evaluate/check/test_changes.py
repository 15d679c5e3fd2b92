import numpy as np
import pytest

from sim2real import resources
from sim2real.bench.check.planted import KINDS, is_undone, plant
from sim2real.evaluate.check.changes import Change, usual_changes
from sim2real.policy.contract import Contract

CONTRACTS = sorted((resources.share() / "config" / "contracts").glob("*.yaml"))


@pytest.mark.parametrize("path", CONTRACTS, ids=lambda path: path.stem)
def test_some_usual_change_undoes_each_kind_of_mistake(go2, path):
    original, random = Contract.load(path), np.random.default_rng(100)
    for kind in KINDS * 2:
        if mistake := plant(kind, original, go2, random):
            changes = usual_changes(mistake.contract, go2)
            named = [change for change in changes if change.cause == mistake.cause]
            assert any(is_undone(mistake, change, original) for change in named), kind


def test_the_right_name_with_a_wrong_repair_does_not_count(go2, walker):
    mistake = plant("action scale", walker.contract, go2, np.random.default_rng(0))
    action = walker.contract.to_data()["action"]

    def repair(cause, factor):
        scale = np.multiply(action["scale"], factor).tolist()
        change = Change(cause, "", {"action": action | {"scale": scale}})
        return is_undone(mistake, change, walker.contract)

    assert repair("action scale", 1.5)
    assert not any([repair("action scale", 3), repair("action scale", -1), repair("kp", 1)])


def test_each_change_is_tried_once(go2, walker):
    changed = [c.apply(walker.contract).to_json() for c in usual_changes(walker.contract, go2)]
    assert len({walker.contract.to_json(), *changed}) == len(changed) + 1
