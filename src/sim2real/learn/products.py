"""Matrix products, by whichever way is fastest on this processor."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.envs.cores import cores

SPLIT_ABOVE = 10_000_000  # multiplications; a smaller product is done before a thread wakes
COARSE_ABOVE = 20_000  # values

# Threads of our own sleep when idle, where those of BLAS spin.
_THREADS = 4
_POOL = ThreadPoolExecutor(_THREADS)
_NATIVE_BFLOAT = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
_HASTE = ContextVar("haste", default=False)


@contextlib.contextmanager
def in_haste() -> Iterator[None]:
    """Within, hidden layers may work in bfloat16. Weights, outputs and exports stay float32."""
    before = _HASTE.set(_NATIVE_BFLOAT)
    try:
        yield
    finally:
        _HASTE.reset(before)


def coarsened(x: Tensor) -> Tensor:
    """In bfloat16 if that is allowed, and pays: a processor that has it is three times as fast."""
    return x.bfloat16() if _HASTE.get() and x.is_cpu and x.numel() > COARSE_ABOVE else x


class _Affine(torch.autograd.Function):
    """x Wᵀ + b through numpy, whose BLAS is over twice as fast as torch's on AMD processors."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (x, weight), grad = ctx.saved_tensors, grads[0]
        to_input = product(grad, weight) if ctx.needs_input_grad[0] else None
        return to_input, product(grad.T, x), grad.sum(dim=0)


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if torch.jit.is_tracing():  # for export, which cannot see into numpy
        return nn.functional.linear(x, weight, bias)
    if x.dtype == torch.bfloat16:
        return nn.functional.linear(x, weight.bfloat16(), bias.bfloat16())
    if not torch.is_grad_enabled():
        return product(x, weight.T).add_(bias)
    return _Affine.apply(x, weight, bias)


def added(x: Tensor, share: float, a: Tensor, b: Tensor, factor: float = 1.0) -> Tensor:
    """share · x + factor · a @ b, without a gradient."""
    if x.dtype == torch.bfloat16:
        return torch.addmm(x, a, b, beta=share, alpha=factor)
    return product(a, b).mul_(factor).add_(x, alpha=share)


def product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b, without a gradient."""
    if not a.is_cpu or a.dtype == torch.bfloat16:
        return a.detach() @ b.detach()
    left, right = a.detach().numpy(), b.detach().numpy()
    parts = min(cores(), _THREADS) if left.size * right.shape[1] > SPLIT_ABOVE else 1
    if parts == 1:
        return torch.from_numpy(left @ right)
    result = np.empty((len(left), right.shape[1]), left.dtype)
    first, *rest = (
        slice(len(left) * i // parts, len(left) * (i + 1) // parts) for i in range(parts)
    )

    def multiply(rows: slice) -> None:
        np.matmul(left[rows], right, out=result[rows])

    others = [_POOL.submit(multiply, rows) for rows in rest]
    multiply(first)
    for other in others:
        other.result()
    return torch.from_numpy(result)
