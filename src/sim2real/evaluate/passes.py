"""The record of `sim2real check`, which hardware asks for. Reading it needs no simulator.

A record sits beside its policy, so that copying both takes a pass to the robot's computer.
"""

import contextlib
import json
import os
import shlex
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime

from sim2real import __version__, schema
from sim2real.errors import Refusal
from sim2real.files import read_text, write_atomically
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.schema import Section

FORMAT = 1
SUFFIX = ".check.json"


class Record(Section):
    """The last check of one file's bytes on one robot."""

    format: Literal[1] = 1
    sha256: str
    robot: str
    ok: bool
    score: float | None  # None where the check ended before its rollout
    checked: AwareDatetime
    sim2real: str  # the version that checked


def require_pass(policy: Policy, profile: Profile) -> None:
    """Refuse unless the latest check of these very bytes on this robot passed."""
    beside = record_beside(Path(policy.source))
    found = [_read(path) for path in (beside, _per_user(policy)) if os.path.lexists(path)]
    own = [r for r in found if (r.sha256, r.robot) == (policy.sha256, profile.name)]
    if own:
        latest = max(own, key=lambda record: (record.checked, not record.ok))
        if latest.ok:
            return
        problem = f"failed its last check, on {latest.checked:%Y-%m-%d}"
    elif any(record.robot == profile.name for record in found):
        problem = "has changed since it was checked"
    else:
        problem = f"has no check on record for the robot '{profile.name}'"
    raise Refusal(
        f"{policy.source} {problem}. Run 'sim2real check {shlex.quote(policy.source)}', here or on "
        f"another computer, and keep {beside.name} beside the policy. To go on without a pass, "
        "give --unchecked, or unchecked:=true to a launch file."
    )


def record_check(policy: Policy, profile: Profile, ok: bool, score: float | None) -> Path:
    """Store a verdict beside the policy or, failing that, for this user. Returns where it is."""
    record = Record(
        sha256=policy.sha256,
        robot=profile.name,
        ok=ok,
        score=None if score is None else round(score, 3),
        checked=datetime.now(timezone.utc),
        sim2real=__version__,
    )
    text = record.model_dump_json(indent=2) + "\n"
    beside, per_user = record_beside(Path(policy.source)), _per_user(policy)
    try:
        write_atomically(beside, text)
    except Refusal:
        write_atomically(per_user, text)
        return per_user
    # Kept for the user as well, a failure voids the passes of the file's other copies.
    if not ok or os.path.lexists(per_user):
        with contextlib.suppress(Refusal):
            write_atomically(per_user, text)
    return beside


def record_beside(policy: Path) -> Path:
    return policy.with_name(policy.name.removesuffix(".onnx") + SUFFIX)


def _per_user(policy: Policy) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state) / "sim2real" / "checks" / f"{policy.sha256}{SUFFIX}"


def _read(path: Path) -> Record:
    try:
        data = json.loads(read_text(path, "check record"))
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, dict):
        schema.require_format(data, FORMAT, str(path))
        with contextlib.suppress(Refusal):
            return schema.validate(Record, data, str(path))
    raise Refusal(f"The check record {path} is corrupt. Run 'sim2real check' on the policy again.")
