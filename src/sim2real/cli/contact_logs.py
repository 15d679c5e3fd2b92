"""`identify` for an arm that gives way."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.adapt.identification.contact import identify_contact
from sim2real.bags.log import Log
from sim2real.files import write_atomically
from sim2real.sim.twin import Twin


def identify(log: Log, known: Twin | None, out: Path) -> dict[str, Any]:
    """Writes the twin, and returns the fields of --json."""
    twin, margins, warnings = identify_contact(log, known)
    assert twin.log
    write_atomically(out, twin.text)
    rows = [("Factor on stiffness", "kp_factor", 0), ("Factor on damping", "kd_factor", 0)]
    rows += [
        (f"{name}'s friction, N·m", "dry_friction", j) for j, name in enumerate(log.profile.joints)
    ]
    for title, name, j in rows:
        value, margin = getattr(twin.parameters, name)[j], margins[name][j]
        print(f"{title}: {'?' if np.isnan(margin) else f'{value:.2f} ± {margin:.2f}'}")
    print(
        "What is marked ? this log does not determine, and keeps its range. On a held-out part, "
        f"the nominal robot's torques are off by {twin.log.rmse_before:.2f} N·m, and the twin's "
        f"by {twin.log.rmse_after:.2f}.",
        flush=True,
    )
    for sentence in warnings:
        print(f"Warning: {sentence}", file=sys.stderr)
    print(f"Wrote {out}.")
    own = {"parameters": {name: getattr(twin.parameters, name).tolist() for name in margins}}
    own_log = twin.log.model_dump(exclude={"path", "sha256", "seconds"})
    return own_log | own | {"twin": str(out), "warnings": warnings}
