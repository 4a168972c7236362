"""Triton kernels of the sorts that relocatable code slows down. Each takes an input, an output and a row length."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def cumulative_sum(source: tl.tensor, result: tl.tensor, width: tl.constexpr) -> None:
    at = tl.program_id(0) * width + tl.arange(0, width)
    tl.store(result + at, tl.cumsum(tl.load(source + at), 0))


@triton.jit
def layer_norm(source: tl.tensor, result: tl.tensor, width: tl.constexpr) -> None:
    at = tl.program_id(0) * width + tl.arange(0, width)
    x = tl.load(source + at)
    centred = x - tl.sum(x) / width
    tl.store(result + at, tl.div_rn(centred, tl.sqrt_rn(tl.sum(centred * centred) / width + 1e-5)))


@triton.jit
def gelu_backward(source: tl.tensor, result: tl.tensor, width: tl.constexpr) -> None:
    at = tl.program_id(0) * width + tl.arange(0, width)
    x = tl.load(source + at)
    tl.store(result + at, 0.5 * (1 + libdevice.erf(x * 0.70710678)) + x * libdevice.exp(-0.5 * x * x) * 0.39894228)


@triton.jit
def power_and_sine(source: tl.tensor, result: tl.tensor, width: tl.constexpr) -> None:
    at = tl.program_id(0) * width + tl.arange(0, width)
    x = tl.load(source + at).to(tl.float64)
    tl.store(result + at, (libdevice.pow(1 + x, x) + libdevice.sin(x)).to(tl.float32))


ALL = (cumulative_sum, layer_norm, gelu_backward, power_and_sine)
