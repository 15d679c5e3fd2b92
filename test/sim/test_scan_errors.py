import numpy as np
import pytest

from sim2real.robot.scan_grid import ScanGrid
from sim2real.sim.scan_errors import MapErrors, ScanErrors

PLACES = ScanGrid(x=np.linspace(-1, 1, 11).tolist(), y=[-0.5, 0, 0.5]).points


def errors(**own):
    worst = ScanErrors(**dict.fromkeys(ScanErrors.model_fields, 0) | own)
    made = MapErrors(worst, PLACES, 2000, np.random.default_rng(0))
    made.update()
    return made


def test_each_error_has_its_size():
    """A share that is uniform from 0 to 1 has the mean 1/2 and the mean square 1/3."""
    assert errors(noise=0.03).heights.std() == pytest.approx(0.03 / 3**0.5, rel=0.05)
    assert np.isnan(errors(holes=0.2).heights).mean() == pytest.approx(0.1, rel=0.05)
    assert (errors(outliers=0.1).heights != 0).mean() == pytest.approx(0.05, rel=0.08)
    lifted = errors(height_drift=0.03).heights
    assert lifted.std() == pytest.approx(0.03 / 3**0.5, rel=0.08) and not np.ptp(lifted, 1).any()


def test_a_drift_forgets_its_past_in_three_seconds():
    drifting = errors(drift=0.06)
    first = drifting.shift.ravel().copy()
    for _ in range(30):
        drifting.update()
    assert drifting.shift.std() == pytest.approx(0.06 / 3**0.5, rel=0.06)
    assert np.corrcoef(first, drifting.shift.ravel())[0, 1] == pytest.approx(np.exp(-1), abs=0.06)


def test_no_scan_is_blank():
    tiny = MapErrors(ScanErrors(patch=0.5, holes=0.5), PLACES[:2], 200, np.random.default_rng(0))
    tiny.update()
    assert np.isfinite(tiny.heights).any(axis=1).all()
