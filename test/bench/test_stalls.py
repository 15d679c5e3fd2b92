import os
import signal
import time

from sim2real.bench.safety.stalls import Stall, Witness


def test_a_witness_that_is_held_up_says_when_and_on_which_core():
    with Witness() as witness:
        first, core = witness.processes[0], min(os.sched_getaffinity(0))
        first.send_signal(signal.SIGSTOP)
        os.waitpid(first.pid, os.WUNTRACED)
        began = time.monotonic()
        time.sleep(0.1)
        first.send_signal(signal.SIGCONT)
        moment, deadline = began + 0.05, began + 20
        while not any(s.core == core and s.overlaps(moment, moment) for s in witness.stalls()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert {process.returncode for process in witness.processes} == {0}


def test_a_stall_overlaps_only_the_times_that_it_touches():
    stall = Stall(start=10.0, seconds=0.1, core=0)
    spans = (9.0, 9.9), (9.9, 10.01), (10.05, 10.06), (10.09, 11.0), (10.11, 11.0)
    assert [stall.overlaps(*span) for span in spans] == [False, True, True, True, False]
