"""Whether a verdict may rest on a twin, by what its file says of the fit."""

from sim2real.sim.twin import Twin

ENOUGH_SECONDS = 10.0
WORSE = 1.2  # the twin's replay error ÷ the nominal robot's
POOR_REPLAY = "the twin replays its log poorly"


def replays_poorly(twin: Twin) -> bool:
    """A typed twin has no log, and is taken at its author's word."""
    log = twin.log
    return log is not None and (log.poor or log.rmse_after > WORSE * log.rmse_before)


def doubt(twin: Twin) -> str | None:
    """Why it cannot show that one policy suits the robot better than another, if it cannot."""
    if replays_poorly(twin):
        return POOR_REPLAY
    if twin.log and twin.log.seconds < ENOUGH_SECONDS:
        return f"the twin rests on only {twin.log.seconds:.1f} s of log"
    return None
