"""The values of a drafted profile that nobody has confirmed: they still carry the mark GUESS."""

import re

from sim2real.evaluate.check.inspection import Finding
from sim2real.robot.profile import Profile

_MARK = re.compile(r"#.*(?<!marked )\bGUESS\b")  # A draft's heading explains what is "marked" so.
_KEY = re.compile(r"^\s*(\w+):", re.MULTILINE)


def guesses(profile: Profile) -> list[Finding]:
    """A failure that names each marked key: the one on the mark's line, or else the next."""
    lines, marked = profile.yaml_text.splitlines(), []
    for number, line in enumerate(lines):
        if _MARK.search(line):
            key = _KEY.search("\n".join(lines[number:]))
            marked.append(key[1] if key else f"line {number + 1}")
    if not marked:
        return []
    text = (
        f"{', '.join(dict.fromkeys(marked))}: still marked GUESS, so the rollout is not of your "
        "robot. Confirm each against the robot, and delete its mark"
    )
    return [Finding("profile", "fail", text)]
