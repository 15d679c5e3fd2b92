"""Which topic of a bag plays which part."""

from collections.abc import Collection, Mapping

from sim2real.bags.bag import Bag
from sim2real.bags.decoders import JOINT_STATE, decoders
from sim2real.bags.readers import READERS
from sim2real.errors import Refusal, suggest


def assign_roles(bag: Bag, given: Mapping[str, str]) -> dict[str, str]:
    """The topic for each role that the bag fills: as given, or else by our names, or by type."""
    roles = {
        role: checked_topic(bag, role, topic, decoders()[role])
        for role, topic in given.items()
        if role in decoders()  # Images are too large for columns, and are read on their own.
    }
    states = roles.get("joint_states") or _joint_states(bag, roles.values())
    roles["joint_states"] = states
    namespace = states.rpartition("/")[0]
    for role, kinds in decoders().items():
        fitting = [t for t in bag.counts if bag.types[t] in kinds and t not in roles.values()]
        named = [t for t in fitting if t.lstrip("/") == f"{namespace}/{role}".lstrip("/")]
        if role == "joint_commands" and not named:
            named = _own_commands(bag, fitting, namespace)
        if role == "imu" and not named and bag.types[states] == JOINT_STATE:
            named = [topic for topic in fitting if topic.startswith(f"{namespace}/")]
        if role not in roles and len(named) == 1:
            roles[role] = named[0]
    return roles


def checked_topic(bag: Bag, role: str, topic: str, kinds: Collection[str]) -> str:
    """The bag's own spelling of a topic that the user has named for a role."""
    found = next((t for t in bag.counts if t.lstrip("/") == topic.lstrip("/")), None)
    if found is None:
        raise Refusal(f"{bag.path} has no messages on '{topic}'. {suggest(topic, bag.counts)}")
    if "ground_truth" in found:
        raise Refusal(f"{found} is for scoring only: no real robot has it. Name another topic.")
    if bag.types[found] not in kinds:
        raise Refusal(
            f"{found} is a {bag.types[found]}, and {role} must be one of: {', '.join(kinds)}."
        )
    return found


def _joint_states(bag: Bag, taken: Collection[str]) -> str:
    standard = [t for t in bag.counts if bag.types[t] == JOINT_STATE and t not in taken]
    others = [role for role in decoders() if role != "joint_states"]
    standard = [topic for topic in standard if not topic.endswith(tuple(others))]
    readers = {reader.state_type: reader for reader in READERS.usable().values()}
    own = [topic for topic in bag.counts if bag.types[topic] in readers]
    own = [topic for topic in own if readers[bag.types[topic]].slow_copy not in topic] or own
    named = [topic for topic in standard if topic.rpartition("/")[2] == "joint_states"]
    ours = any(topic.endswith("joint_commands") for topic in bag.counts)
    found = (named if ours else []) or own or named or standard
    if len(found) > 1:
        raise Refusal(
            f"{bag.path} has joint states on {', '.join(sorted(found))}. "
            "Choose one with --topic joint_states=TOPIC."
        )
    if not found:
        kinds = " or a ".join([JOINT_STATE, *readers])
        cause = f"{bag.path} holds no joint data: no topic is a {kinds}."
        raise Refusal(" ".join([cause, bag.describe(), *bag.lost, "Record joint_states too."]))
    return found[0]


def _own_commands(bag: Bag, fitting: list[str], namespace: str) -> list[str]:
    names = {reader.command_type: reader.command_topic for reader in READERS.usable().values()}
    topics = [topic for topic in fitting if bag.types[topic] in names]
    return [t for t in topics if t == f"{namespace}/{names[bag.types[t]]}"] or topics
