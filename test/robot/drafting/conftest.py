import re

import pytest

from sim2real.robot.drafting.draft import draft_robot


@pytest.fixture
def draft(go2, tmp_path):
    """Drafts from the Go2's URDF after each (pattern, replacement). Gives the profile and notes."""

    def draft(*changes, **options):
        text = go2.urdf_text
        for pattern, replacement in changes:
            text, count = re.subn(pattern, replacement, text, flags=re.DOTALL)
            assert count, pattern
        (tmp_path / "dog.urdf").write_text(text, encoding="utf-8")
        result = draft_robot(tmp_path / "dog.urdf", trust=lambda: None, **options)
        return result.profile, " ".join(result.notes)

    return draft
