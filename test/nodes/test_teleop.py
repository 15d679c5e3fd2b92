import pytest

from sim2real.nodes.teleop import HeldKey, keys_in


@pytest.fixture
def held():
    return HeldKey((0.5, 0.4, 0.8))


def test_a_new_key_ends_the_motion_of_the_last(held):
    held.press("w", 0.0)
    held.press("e", 0.1)
    assert held.goal(0.1).tolist() == [0, 0, -0.8]
    held.press("z", 0.2)
    assert not held.goal(0.2).any()


def test_a_key_outlasts_the_wait_for_its_first_repeat_and_ends_soon_after_its_last(held):
    held.press("a", 0.0)
    assert [held.goal(now)[1] for now in (0.66, 0.71)] == [0.4, 0]
    held.press("a", 0.66)
    held.press("a", 0.7)
    assert [held.goal(now)[1] for now in (0.89, 0.91)] == [0.4, 0]


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        (b"WWa", "wwa"),
        (b"\x1b[A\x1bOD\x1b[1;5D\x1b[15~\x1bw", ""),
        (b"\x1b[A ", " "),
        (b"\x1b ", " "),
        (b"runs/123w", ""),
        (b" r1", " "),
    ],
)
def test_arrows_and_pasted_text_move_nothing_and_hide_no_stop(typed, keys):
    assert keys_in(typed) == keys
