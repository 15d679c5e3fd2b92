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
from sim2real.evaluate.fingerprint import fingerprint
from sim2real.files import read_text, write_atomically
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.schema import Section

FORMAT = 2
SUFFIX = ".check.json"


class Check(Section):
    """A verdict on one profile."""

    robot: str
    profile: dict[str, str] | None = None  # its fingerprint, which format 1 lacks
    ok: bool
    score: float | None  # None where the check ended before its rollout
    checked: AwareDatetime
    sim2real: str  # the version that checked


class Record(Check):
    """The last check of one file's bytes, and the last on each other profile."""

    format: Literal[1, 2] = 1
    sha256: str
    others: tuple[Check, ...] = ()

    @property
    def checks(self) -> tuple[Check, ...]:
        return Check(**{key: getattr(self, key) for key in Check.model_fields}), *self.others


def require_pass(policy: Policy, profile: Profile) -> None:
    """Refuse unless the latest check of these very bytes on this profile and URDF passed."""
    beside, now = record_beside(Path(policy.source)), fingerprint(profile)
    found = [_read(path) for path in (beside, _per_user(policy)) if os.path.lexists(path)]
    checks = [check for r in found if r.sha256 == policy.sha256 for check in r.checks]
    checks = [check for check in checks if check.robot == profile.name]
    checks.sort(key=lambda check: (check.checked, not check.ok))
    # Where the profile is unknown, a failure may have been on this one, and a pass on another.
    if own := [c for c in checks if c.profile == now or (c.profile is None and not c.ok)]:
        if own[-1].ok:
            return
        problem = f"failed its last check, on {own[-1].checked:%Y-%m-%d}"
    elif checks and (then := checks[-1].profile):
        changed = ", ".join(sorted(key for key in now | then if now.get(key) != then.get(key)))
        problem = f"was checked on a profile that differs from this one in: {changed}"
    elif checks:
        problem = "was checked by an earlier release, which did not record the profile"
    elif any(record.robot == profile.name for record in found):
        problem = "has changed since it was checked"
    else:
        problem = f"has no check on record for the robot '{profile.name}'"
    raise Refusal(
        f"{policy.source} {problem}. Run 'sim2real check {shlex.quote(policy.source)}' with this "
        f"run's --robot, here or on another computer, and keep {beside.name} beside the policy. To "
        "go on without a pass, give --unchecked, or unchecked:=true to a launch file."
    )


def record_check(policy: Policy, profile: Profile, ok: bool, score: float | None) -> Path:
    """Store a verdict beside the policy or, failing that, for this user. Returns where it is."""
    check = Check(
        robot=profile.name,
        profile=fingerprint(profile),
        ok=ok,
        score=None if score is None else round(score, 3),
        checked=datetime.now(timezone.utc),
        sim2real=__version__,
    )
    beside, per_user = record_beside(Path(policy.source)), _per_user(policy)
    try:
        _add(check, policy, beside)
    except Refusal:
        _add(check, policy, per_user)
        return per_user
    # Kept for the user as well, a failure voids the passes of the file's other copies.
    if not ok or os.path.lexists(per_user):
        with contextlib.suppress(Refusal):
            _add(check, policy, per_user)
    return beside


def _add(check: Check, policy: Policy, path: Path) -> None:
    others: tuple[Check, ...] = ()
    with contextlib.suppress(Refusal):  # There is no record yet, or none that can be read.
        if (old := _read(path)).sha256 == policy.sha256:
            others = tuple(c for c in old.checks if c.profile not in (None, check.profile))
    record = Record(format=2, sha256=policy.sha256, others=others, **dict(check))
    data = {"format": FORMAT, "sha256": policy.sha256} | record.model_dump(mode="json")
    write_atomically(path, json.dumps(data, indent=2) + "\n")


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
