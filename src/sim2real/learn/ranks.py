"""The processes that one training is spread over, as each of them sees the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.distributed as dist


@dataclass(frozen=True)
class Ranks:
    """Every rank must make the same calls in the same order."""

    rank: int = 0
    count: int = 1
    device: str = "cpu"
    warp: str | None = None
    """The device on which MuJoCo Warp simulates, if it does."""

    @property
    def first(self) -> bool:
        return self.rank == 0

    @property
    def for_rsl_rl(self) -> dict[str, object]:
        """The arguments that make its algorithms average their gradients."""
        shared = {"global_rank": self.rank, "world_size": self.count}
        return {"device": self.device, "multi_gpu_cfg": shared if self.count > 1 else None}

    def mean(self, values: Sequence[float]) -> list[float]:
        if self.count == 1:
            return [float(value) for value in values]
        total = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(total)
        return (total / self.count).tolist()

    def any(self, value: bool) -> bool:
        return self.mean([value])[0] > 0

    def share(self, read: Callable[[], bytes]) -> bytes:
        """What the first rank reads, on every rank. torch's own way would unpickle it."""
        content = read() if self.first else b""
        if self.count == 1:
            return content
        size = round(self.count * self.mean([len(content)])[0])
        data = torch.frombuffer(bytearray(content.ljust(size + 1)), dtype=torch.uint8)
        data = data.to(self.device)
        dist.broadcast(data, src=0)
        return data[:size].cpu().numpy().tobytes()


ALONE = Ranks()
