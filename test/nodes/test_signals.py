import signal
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1

import pytest

from sim2real.nodes import signals as module
from sim2real.nodes.exit_codes import fault_of


@pytest.fixture
def signals():
    numbers = SIGINT, SIGTSTP, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGTTIN, SIGTTOU
    before = {number: signal.getsignal(number) for number in numbers}
    yield module.StopSignals()
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(
    ("sent", "passed_on"),
    [
        ({0: SIGINT}, SIGTERM),
        ({0: SIGTSTP, 1: SIGTSTP}, SIGTERM),
        ({0: SIGINT, 0.05: SIGINT}, SIGTERM),
        ({0: SIGINT, 1: SIGHUP, 2: SIGTERM}, SIGTERM),
        ({0: SIGINT, 0.2: SIGINT}, SIGUSR1),
        ({0: SIGTSTP, 0.2: SIGINT}, SIGUSR1),
        ({0: SIGQUIT, 1: SIGTERM}, SIGUSR1),
    ],
)
def test_only_insisting_skips_sitting_down(signals, monkeypatch, sent, passed_on):
    heard = []
    signals.listeners.append(lambda: heard.append(signals.for_nodes()))
    for now, number in sent.items():
        with monkeypatch.context() as patch:
            patch.setattr(module.time, "monotonic", lambda now=now: now)
            signal.raise_signal(number)
    assert (signals.first, len(heard), heard[-1]) == (sent[0], len(sent), passed_on)


def test_insisting_does_not_drop_a_robot_that_waits_for_its_rope(signals):
    signals.insisted = True
    assert signals.for_nodes(patient=True) == SIGTERM
    signal.raise_signal(SIGQUIT)
    assert signals.for_nodes(patient=True) == SIGUSR1


@pytest.mark.usefixtures("signals")
def test_a_background_job_is_not_suspended_for_using_its_terminal():
    assert {signal.getsignal(number) for number in (SIGTTIN, SIGTTOU)} == {signal.SIG_IGN}


@pytest.mark.parametrize(
    ("status", "early", "code"),
    [
        (0, False, None),
        (-SIGTERM, False, None),
        (0, True, "node_died"),
        (-SIGTERM, True, "node_died"),
        (1, False, "node_died"),
        (-signal.SIGSEGV, False, "node_died"),
        (3, False, "recording_stopped"),
    ],
)
def test_a_death_is_a_fault_even_during_the_shutdown(status, early, code):
    fault = fault_of("policy", status, early)
    assert (fault and fault.split(":")[0]) == code
