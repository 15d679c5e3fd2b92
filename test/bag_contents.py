"""Reading a bag with the rosbags library, which shares no code with our writer."""

from collections import defaultdict

from rosbags.highlevel import AnyReader


def read_bag(folder):
    """Messages by topic name."""
    messages = defaultdict(list)
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            messages[connection.topic].append(reader.deserialize(data, connection.msgtype))
        assert {c.topic: c.msgcount for c in reader.connections} == {
            topic: len(found) for topic, found in messages.items()
        }
    return messages


def stamps(messages):
    return [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages]


def changes(values):
    """The values without immediate repeats."""
    values = list(values)
    return [value for i, value in enumerate(values) if i == 0 or value != values[i - 1]]
