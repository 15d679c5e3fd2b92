"""The newest samples of a stage, to learn from in random batches."""

import numpy as np


class Memory:
    def __init__(self, size: int):
        self._size, self._added = size, 0
        self._columns: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return min(self._added, self._size)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name][: len(self)]

    def add(self, **columns: np.ndarray) -> None:
        """Each has a row for each sample. Floats are kept as float32."""
        for name, values in columns.items():
            if name not in self._columns:
                kind = np.float32 if values.dtype.kind == "f" else values.dtype
                self._columns[name] = np.zeros((self._size, *values.shape[1:]), kind)
            self._columns[name][(self._added + np.arange(len(values))) % self._size] = values
        self._added += len(values)

    def sample(self, count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        rows = random.integers(len(self), size=count)
        return {name: values[rows] for name, values in self._columns.items()}
