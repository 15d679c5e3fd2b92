"""For a report: what a fit to the end of a log says of its joints."""

from numpy.linalg import LinAlgError

from sim2real.adapt.identification.identify import identify, seems_to_hang
from sim2real.adapt.identification.trace import trace_of
from sim2real.adapt.identification.wrong_order import WrongOrder
from sim2real.bags.log import log_of
from sim2real.bags.segment import Columns
from sim2real.bags.source import Source
from sim2real.errors import Refusal
from sim2real.evaluate.bag_report.joints import Diagnosis


def diagnose(source: Source, samples: Columns) -> Diagnosis:
    """Or a refusal that says why these samples allow no fit."""
    log = log_of(source, samples, {})
    blind = all(segment.gyro is None for segment in log.segments)
    try:
        found = identify(log, True if blind and seems_to_hang(trace_of(log)) else None)
    except WrongOrder as swapped:
        return Diagnosis(sentences=(str(swapped),), obstacle="They seem swapped.")
    except Refusal as refusal:
        raise Refusal(f"'sim2real identify' would say: {refusal}") from refusal
    except LinAlgError as error:
        raise Refusal("The fit failed on these numbers.") from error
    if found.poor and found.log.rmse_before < found.log.rmse_after:
        raise Refusal(
            f"The nominal robot replays the log to {found.log.rmse_before:.3f} rad, and no fit "
            "does better. That is usual for a walk in PyBullet or Gazebo."
        )
    if found.poor:
        raise Refusal("No robot of this model replays the log well. Check the gains.")
    kinds = {odd.joint: odd.kind for odd in found.odd}
    return Diagnosis(kinds, tuple(odd.sentence for odd in found.odd))
