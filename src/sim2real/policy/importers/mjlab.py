"""The metadata that mjlab embeds in an ONNX export. It holds no period."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sim2real.policy.importers.draft import Choice, Draft, Known
from sim2real.policy.importers.lab_terms import (
    CLOCK_NAMES,
    IDLE_BELOW,
    LabTerm,
    command_keys,
    history_keys,
    observation_keys,
)

_PERIODS = (0.02, 0.01, 0.04, 0.005)  # s
_CYCLES = (0.6, 0.8, 0.5, 0.7, 1.0, 0.4)  # s; unitree_rl_mjlab has the first


def recognises(metadata: Mapping[str, str]) -> bool:
    return "joint_names" in metadata and "observation_names" in metadata


def read(metadata: Mapping[str, str], known: Known, files: Iterable[Mapping[str, Any]]) -> Draft:
    """`files` are its run's env.yaml, and unitree_rl_mjlab's deploy.yaml."""
    draft = Draft({"joints": _names(metadata["joint_names"])})
    for ours, theirs in (
        ("default_pose", "default_joint_pos"),
        ("kp", "joint_stiffness"),
        ("kd", "joint_damping"),
    ):
        if theirs in metadata:
            draft.keys[ours] = _numbers(metadata[theirs])
    if "action_scale" in metadata:
        scale = _numbers(metadata["action_scale"])
        draft.keys["action"] = {"scale": scale[0] if len(scale) == 1 else scale}
    names = _names(metadata["observation_names"])
    configured: dict[str, Any] = {}
    for data in files:
        period = data.get("step_dt") or data["decimation"] * data["sim"]["mujoco"]["timestep"]
        draft.keys |= {"period": round(period, 9)} | command_keys(data)
        own = _configured(data.get("observations") or {})
        # deploy.yaml has other names for the same terms.
        configured |= dict(zip(names, own.values(), strict=True)) if len(own) == len(names) else own
    periods = {f"{period:g} s": {"period": period} for period in _PERIODS}
    draft.choices.append(Choice("mjlab's metadata has no period", periods))

    columns = [
        _numbers(metadata[f"observation_terms_{part}"])
        if f"observation_terms_{part}" in metadata
        else [configured.get(name, {}).get(part) for name in names]
        for part in ("scale", "clip", "history_length")
    ]
    terms = [LabTerm(*row) for row in zip(names, *columns, strict=True)]
    draft.keys |= history_keys(terms)
    if "observation" in known.keys:
        return draft
    if "observation_terms_scale" not in metadata and not configured.keys() >= set(names):
        draft.assumptions.append("This mjlab embeds no observation scales; all are taken as 1.")
    clocks = (configured[name].get("params") or {} for name in CLOCK_NAMES if name in configured)
    given = [params["period"] for params in clocks if "period" in params]
    options = {f"{c:g} s": observation_keys(list(_clocked(terms, c))) for c in given[:1] or _CYCLES}
    if given or set(names).isdisjoint(CLOCK_NAMES):
        draft.keys |= next(iter(options.values()))
    else:
        draft.choices.append(Choice("mjlab's metadata has no period of the gait's clock", options))
    return draft


def _configured(observations: Mapping[str, Any]) -> Mapping[str, Any]:
    """Each term's settings by its name: env.yaml has groups of them, and deploy.yaml has not."""
    if not (group := observations.get("actor") or observations.get("policy")):
        return observations
    shared = {"history_length": group["history_length"]} if group.get("history_length") else {}
    return {name: term | shared for name, term in group["terms"].items() if term}


def _clocked(terms: list[LabTerm], cycle: float) -> Iterator[LabTerm]:
    for term in terms:
        clock = {"period": cycle, "idle_below": IDLE_BELOW}
        yield replace(term, params=clock) if term.name in CLOCK_NAMES else term


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[Any]:
    """Commas part the entries, and semicolons the numbers within one."""
    entries = [[float(number) for number in entry.split(";")] for entry in text.split(",")]
    return [entry[0] if len(entry) == 1 else entry for entry in entries]
