"""The monitor's state as it is published in diagnostics, and read back from a bag."""

from sim2real.safety.monitor import Monitor


def summary(monitor: Monitor) -> dict[str, object]:
    return {
        "mode": monitor.mode.value,
        "fault": monitor.fault or "",
        "hazards": "; ".join(dict.fromkeys(map(str, monitor.hazards))),
        "gaps": monitor.gaps,
        "armed_states": monitor.limiter.states,
        "clamped_states": monitor.limiter.clamped_states,
        **{f"clamps/{kind}": count for kind, count in monitor.limiter.clamps.items()},
        "hottest_motor": round(float(monitor.inputs.heat.temperatures.max())),
    }
