"""Publishers are told apart over real DDS."""

import contextlib
import time

from std_msgs.msg import String

from live_graph import Probe, new_domain
from sim2real.nodes.message_info import Mailbox
from sim2real.nodes.topics import Topic


def test_each_letter_names_its_sender_and_its_place_in_that_senders_order():
    with (
        contextlib.closing(Probe(new_domain(), "dog")) as probe,
        contextlib.closing(Mailbox(probe.node, Topic("words", String))) as mailbox,
    ):
        one, other = (probe.node.create_publisher(String, "/dog/words", 10) for _ in range(2))
        probe.wait(lambda: one.get_subscription_count() and other.get_subscription_count())
        before, letters = time.time_ns(), []
        for publisher, text in ((one, "a"), (other, "b" * 5000), (one, "c")):
            publisher.publish(String(data=text))
        probe.wait(lambda: letters.extend(mailbox.take()) or len(letters) == 3)
        assert mailbox.take() == []
    a, b, c = sorted(letters, key=lambda letter: letter.message.data)
    assert [letter.message.data for letter in (a, b, c)] == ["a", "b" * 5000, "c"]
    assert a.sender == c.sender != b.sender
    assert c.order == a.order + 1
    assert before <= a.sent <= c.sent <= c.received <= time.time_ns()
