from sim2real.safety.estop import Sources


def holding(*words, gone=""):
    """Each word is a source's letter, its order, and + for true or - for false."""
    sources = Sources()
    for source, order, value in words:
        sources.hear(source, int(order), value == "+", lambda holder: holder in gone)
    return "".join(sorted(sources.holding))


def test_a_source_releases_itself_and_no_other():
    assert holding("a1+", "b1+", "b2-") == "a"
    assert holding("a1+", "b1-", "b2-") == "a"
    assert holding("a1+", "b1+", "b2-", "a2-") == ""


def test_a_word_that_is_heard_late_or_twice_changes_nothing():
    assert holding("a2+", "a1-") == "a"
    assert holding("a1+", "a2-", "a1+") == ""
    assert holding("a1+", "a1-") == "a"


def test_a_source_that_has_gone_is_released_by_a_newcomers_first_word_alone():
    assert holding("a1+", "c1+", "b1-", gone="a") == "c"
    assert holding("b1-", "a1+", "b2-", gone="a") == "a"


def test_a_source_that_was_only_out_of_reach_holds_again_when_it_is_back():
    assert holding("a1+", "b1-", "a1+", gone="a") == "a"
