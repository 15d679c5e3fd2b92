"""Whether two nodes speak for one joint. Several may share a topic, each with its own joints.

A message does not tell its sender on every ROS 2, so a sender is known by the names that it lists.
"""

import math
from collections.abc import Mapping, Sequence

MEMORY = 2.0  # s for which a list of names stands for a sender
GRACE = 0.5  # s that a new publisher has for its first message


class Publishers:
    def __init__(self, joints: Sequence[str]):
        self._joints = frozenset(joints)
        self._lists: dict[tuple[str, frozenset[str]], float] = {}
        self._counts: Mapping[str, int] = {}
        self._doubted_since = math.inf
        self.doubt = ""
        """Why a joint may have two publishers, at the last `count`. It bars arming."""
        self.cause = ""
        """The same, once it is certain or has outlasted the grace."""

    def hear(self, topic: str, names: Sequence[str], now: float) -> None:
        self._lists[topic, frozenset(names)] = now

    def count(self, counts: Mapping[str, int], now: float) -> None:
        """Take the number of publishers on each joint topic."""
        # By the newest message and not by `now`, so that silence changes no verdict.
        oldest = max(self._lists.values(), default=now) - MEMORY
        self._lists = {key: heard for key, heard in self._lists.items() if heard >= oldest}
        self._counts = counts
        overlap = self._overlap()
        self.doubt = overlap or self._surplus()
        self._doubted_since = min(self._doubted_since, now) if self.doubt else math.inf
        self.cause = self.doubt if overlap or now - self._doubted_since > GRACE else ""

    def _overlap(self) -> str:
        homes: dict[str, str] = {}
        for topic, names in self._lists:
            for joint in sorted(names & self._joints) if self._counts[topic] else ():
                if joint in homes and (homes[joint] != topic or self._counts[topic] > 1):
                    where = " and ".join(sorted({homes[joint], topic}))
                    return f"two nodes publish {joint} on {where}: stop one"
                homes[joint] = topic
        return ""

    def _surplus(self) -> str:
        for topic, count in self._counts.items():
            if 0 < sum(home == topic for home, _ in self._lists) < count:
                return f"{count} nodes publish {topic}, and not each its own joints: stop one"
        return ""
