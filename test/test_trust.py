import os
import sys
from pathlib import Path

import pytest

from sim2real.cli.trust import require_trust
from sim2real.errors import Refusal


def is_trusted(monkeypatch, ends, typed):
    ours, theirs = ends
    os.write(ours, typed)
    with open(theirs) as keys, open(ours, "w") as screen, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", keys)
        patch.setattr(sys, "stderr", screen)
        try:
            require_trust(Path("policy.pt"), "TorchScript", False)
        except Refusal:
            return False
        return True


@pytest.mark.parametrize(("typed", "trusted"), [(b"y\n", True), (b"\n", False), (b"no\n", False)])
def test_a_terminal_is_asked(monkeypatch, typed, trusted):
    assert is_trusted(monkeypatch, os.openpty(), typed) == trusted


def test_a_yes_from_a_pipe_is_no_consent(monkeypatch):
    assert not is_trusted(monkeypatch, os.pipe()[::-1], b"y\n")
