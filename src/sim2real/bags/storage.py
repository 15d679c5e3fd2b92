"""What the kinds of file that hold a bag have in common."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

BATCH_BYTES = 16 << 20


@dataclass
class Messages:
    """Some messages of one topic, in the order in which they were written."""

    received: list[int] = field(default_factory=list)  # ns on the recorder's clock
    data: list[bytes] = field(default_factory=list)


Batch = dict[str, Messages]
"""By topic."""


class StorageFile(ABC):
    """Opening one finds its topics. Raises ValueError if not even its beginning is whole."""

    def __init__(self, path: Path, name: str):
        self.path, self.name = path, name
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.about: dict[str, str] = {}
        """What our recorder wrote about the run."""
        self.attachments: dict[str, bytes] = {}
        self.lost: list[str] = []

    @abstractmethod
    def batches(self, topics: Collection[str]) -> Iterator[Batch]:
        """Every whole message of these topics."""

    def _lose(self, text: str) -> None:
        if f"{self.name} {text}" not in self.lost:
            self.lost.append(f"{self.name} {text}")
