"""Finds the transpose and the reshapes that take one tensor's elements to the places they have in another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from ..core.dtypes import numpy_dtype
from ..core.tensor import Shape, Tensor
from .gaps import rounded
from .rearranging import transposed
from .values import BLOCK_ELEMENTS, dequantised

_MOST_ORDERS = 720  # all those of six axes
_MOST_RESHAPED_AXES = 4
_PROBES = 256  # in each block
_LEAST_TELLING_SIZE = 8  # fewer numbers resemble each other by chance
_NEAR = 0.25  # of the values' spread. Unrelated tensors are 1.4 spreads apart.
_ROUNDING = 2**-8  # of their size, as in bfloat16


class Arrangement(NamedTuple):
    """Reshape to `split`, transpose by `axes`, reshape to `shape`. None leaves a step out."""

    split: Shape | None = None
    axes: tuple[int, ...] | None = None
    shape: Shape | None = None

    def words(self) -> list[str]:
        verbs = "reshaped to", "transposed by", "reshaped to"
        return [f"{verb} {step}" for verb, step in zip(verbs, self, strict=True) if step is not None]

    def of_tensor(self, tensor: Tensor) -> Tensor:
        if self == Arrangement():
            return tensor
        tensor = dequantised(tensor)
        if self.split is not None:
            tensor = replace(tensor, shape=self.split, data=tensor.dense())
        if self.axes is not None:
            tensor = transposed(tensor, self.axes)
        return tensor if self.shape is None else replace(tensor, shape=self.shape, data=tensor.dense())

    def origins(self, shape: Shape, places: np.ndarray) -> np.ndarray:
        """Where the elements at these flat places of the result are in a tensor of `shape`."""
        if self.axes is None:
            return places
        shape = self.split or shape
        index = np.unravel_index(places, [shape[axis] for axis in self.axes])
        return np.asarray(np.ravel_multi_index([index[self.axes.index(axis)] for axis in range(len(shape))], shape))


class Numbers:
    """A tensor's elements in flat blocks. One that `is_kept` is read only once."""

    __slots__ = ("_kept", "dtype", "is_kept", "name", "shape", "size", "tensor", "type")

    def __init__(self, name: str, tensor: Tensor, is_kept: bool) -> None:
        self.name, self.tensor, self.is_kept = name, dequantised(tensor), is_kept
        _, self.shape, self.type = self.tensor.parts()
        self.dtype, self.size = numpy_dtype(self.type), math.prod(self.shape)
        self._kept: np.ndarray | None = None

    def whole(self) -> np.ndarray:
        if self._kept is None:
            self._kept = self.tensor.dense().elements(self.dtype)
        return self._kept

    def blocks(self) -> Iterator[np.ndarray]:
        if self.is_kept:
            yield self.whole()
            return
        source = self.tensor.dense()
        for start in range(0, self.size, BLOCK_ELEMENTS):
            yield source.elements(self.dtype, start, min(start + BLOCK_ELEMENTS, self.size))


def reals(block: np.ndarray) -> np.ndarray:
    """Finite float64 that stand for the elements, to tell what resembles what."""
    wide = (block.real + block.imag if block.dtype.kind == "c" else block).astype(np.float64)
    wide[~np.isfinite(wide)] = 0
    return wide


@lru_cache(1024)
def arrangements(a: Shape, b: Shape) -> Sequence[Arrangement]:
    """Those from one shape to another of as many elements, the plainest first."""

    def orders(shape: Shape) -> list[tuple[tuple[int, ...], Shape]]:
        others = islice(permutations(range(len(shape))), 1, _MOST_ORDERS)
        return [(axes, tuple(shape[axis] for axis in axes)) for axes in others]

    def long(shape: Shape) -> Shape:
        return tuple(size for size in shape if size != 1)

    found = [Arrangement()] if a == b else []
    found += [Arrangement(axes=axes) for axes, shape in orders(a) if shape == b]
    if a != b:
        found.append(Arrangement(shape=b))
    if a != b and max(len(a), len(b)) <= _MOST_RESHAPED_AXES:
        found += [Arrangement(axes=axes, shape=b) for axes, shape in orders(a) if shape != b]
        for axes, split in orders(b):
            if long(split) != long(a):
                found.append(Arrangement(split, tuple(map(axes.index, range(len(b))))))
    return found


def exact_arrangement(a: Numbers, b: Numbers) -> Arrangement | None:
    """For two that are kept: one that gives the very bytes of `b`, after a cast."""
    x, wanted = a.whole(), b.whole().tobytes()
    if a.type != b.type and (x := rounded(x, b.dtype)).dtype != b.dtype:
        return None
    for each in arrangements(a.shape, b.shape):
        if (x if each.axes is None else x.reshape(each.split or a.shape).transpose(each.axes)).tobytes() == wanted:
            return each
    return None


def nearest_arrangement(a: Numbers, b: Numbers) -> tuple[float, Arrangement] | None:
    """By a sample, for which each is read once: the root mean square distance left, unless the two are unrelated."""
    candidates = arrangements(a.shape, b.shape)
    if not a.size:
        return 0, candidates[0]
    if a.size <= 2 * _PROBES:
        wanted, found = reals(b.whole()), reals(a.whole())[_all_origins(a.shape, b.shape)]
    else:
        places, wanted = _sample(b)
        found = _gathered(a, np.stack([each.origins(a.shape, places) for each in candidates]))
    found -= wanted
    errors = np.einsum("ij,ij->i", found, found)
    best, count = int(errors.argmin()), len(wanted)
    distance, power = math.sqrt(errors[best] / count), float(wanted.dot(wanted)) / count
    variance = max(0, power - np.square(wanted.sum() / count)) if a.size >= _LEAST_TELLING_SIZE else 0
    is_near = distance <= _NEAR * math.sqrt(variance) + _ROUNDING * math.sqrt(power)
    return (distance, candidates[best]) if is_near else None


@lru_cache(16)
def _all_origins(a: Shape, b: Shape) -> np.ndarray:
    return np.stack([each.origins(a, np.arange(math.prod(a))) for each in arrangements(a, b)])


def _gathered(numbers: Numbers, places: np.ndarray) -> np.ndarray:
    found, start = np.empty(places.shape), 0
    for block in numbers.blocks():
        inside = (places >= start) & (places < start + len(block))
        found[inside] = reals(block[places[inside] - start])
        start += len(block)
    return found


def _sample(numbers: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """Places and values. Half are not zeros, since those of a mask or a pruned weight fit any arrangement."""
    random, places, values, start = np.random.default_rng(0), [], [], 0
    for block in numbers.blocks():
        chosen = random.integers(len(block), size=_PROBES)
        if len(filled := np.flatnonzero(block != 0)):
            chosen[::2] = random.choice(filled, _PROBES // 2)
        places.append(chosen + start)
        values.append(reals(block[chosen]))
        start += len(block)
    return np.concatenate(places), np.concatenate(values)
