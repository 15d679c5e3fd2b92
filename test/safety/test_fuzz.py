import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from sim2real.bench.fuzz import cases as safety_fuzz
from sim2real.bench.fuzz.cases import POISONS, fuzz
from sim2real.safety import servo_limiter, validity
from sim2real.safety.limiter import CLAMPS, Limiter
from sim2real.safety.limits import Limits
from sim2real.safety.workspace import Workspace
from small_robots import lift, rover


@pytest.mark.filterwarnings("error")
def test_no_generated_input_gets_a_non_finite_or_excessive_answer(go2):
    tally = fuzz(go2, 4000, seed=1)
    assert (tally.cases, tally.first_violation) == (4000, None)
    assert tally.armed > 3200
    assert 200 < tally.recovering < 2000
    assert set(tally.poisons) == set(POISONS)
    assert all(tally.clamps[kind] > 500 for kind in CLAMPS)


@pytest.mark.parametrize(
    ("spoil", "promise"),
    [
        (lambda given: replace(given, effort=given.effort + 1e-6), "torque over the limit"),
        (lambda given: replace(given, effort=given.effort * np.nan), "not finite"),
        (lambda given: replace(given, kp=given.kp * 1.01), "gain out of range"),
    ],
)
def test_the_judge_catches_a_faulty_limiter(go2, monkeypatch, spoil, promise):
    bound = Limiter.bound
    monkeypatch.setattr(Limiter, "bound", lambda *arguments: spoil(bound(*arguments)))
    assert promise in fuzz(go2, 100).violations


def test_the_judge_catches_a_recovery_at_full_power(go2, monkeypatch):
    monkeypatch.setattr(Limits, "for_recovery", lambda limits, _: limits)
    monkeypatch.setattr(safety_fuzz, "RECOVERING", 1)
    found = set().union(*(fuzz(go2, 50, seed).violations for seed in range(4)))
    assert found == {"torque over the limit", "driven past the speed limit"}


@pytest.mark.filterwarnings("ignore")
def test_the_judge_catches_a_monitor_that_believes_any_imu(go2, monkeypatch):
    monkeypatch.setattr(validity, "imu_flaw", lambda _: None)
    found = (fuzz(go2, 3, seed).violations for seed in range(30))
    assert any("armed after a poisoned input" in violations for violations in found)


@pytest.mark.filterwarnings("error")
def test_no_generated_input_takes_an_arm_out_of_bounds(so101):
    tally = fuzz(so101, 500)
    assert (tally.first_violation, tally.recovering) == (None, 0)
    assert tally.armed > 400
    assert all(tally.clamps[kind] > 20 for kind in servo_limiter.CLAMPS)


def test_the_judge_catches_an_arm_without_walls_or_a_speed_limit(so101, monkeypatch):
    monkeypatch.setattr(Workspace, "slide", lambda _, start, end, *rest: end)
    monkeypatch.setattr(servo_limiter, "HAND_PACE", 0.6)
    assert {"hand outside the workspace", "hand too fast"} <= set(fuzz(so101, 150, 3).violations)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("profile", "cases"), [(rover, 1500), (lift, 500)])
def test_no_generated_input_breaks_a_promise_for_wheels_or_slides(profile, cases):
    tally = fuzz(profile(), cases, seed=2)
    assert tally.first_violation is None
    assert tally.armed > 0.8 * cases and tally.clamps["position"] > 20


def test_the_judge_catches_a_wheel_that_is_servoed_and_a_slide_without_a_margin(monkeypatch):
    bound = Limiter.bound

    def stiff(*arguments):
        answer = bound(*arguments)
        return replace(answer, kp=np.maximum(answer.kp, 1e-30))

    careless = rover()
    vars(careless)["stop_margin"] = np.where(careless.slides, 0, 0.04)
    assert set(fuzz(careless, 500).violations) == {"driven into a stop"}
    monkeypatch.setattr(Limiter, "bound", stiff)
    assert "a wheel servoed to an angle" in fuzz(rover(), 50).violations


def test_the_benchmark_prints_its_tally():
    command = [sys.executable, "-m", "sim2real", "bench", "fuzz", "--json", "--cases"]
    result = json.loads(subprocess.run([*command, "260"], capture_output=True, check=True).stdout)
    assert (result["ok"], result["cases"], result["violations"]) == (True, 260, {})
