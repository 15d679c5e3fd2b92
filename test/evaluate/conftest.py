import pytest


@pytest.fixture(autouse=True)
def own_records(tmp_path, monkeypatch):
    """Keeps the records of checks out of the user's home."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
