"""Follows the range of random numbers into the mask of a dropout, and leaves out what then changes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....translation.emitting import Value
from .folding import computed

_MONOTONIC = frozenset({"Add", "Sub", "Mul", "Floor", "Cast", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"})


class Noise(NamedTuple):
    ends: np.ndarray  # the two between which all its elements lie
    sizes: Value  # its shape

    @property
    def is_constant(self) -> bool:
        return bool(self.ends[0] == self.ends[1])


def noise_after(
    op: str,
    inputs: Sequence[Value],
    attributes: Mapping[str, Any],
    noise: Mapping[str, Noise],
    constants: Mapping[str, np.ndarray],
) -> Noise | None:
    """For a node that takes one random tensor, and else only constant scalars."""
    random = [noise[value.name] for value in inputs if value.name in noise]
    scalars = [value for value in inputs if value.name in constants and value.shape == ()]
    if op not in _MONOTONIC or len(random) != 1 or len(scalars) != len(inputs) - 1:
        return None
    if op == "Cast" and attributes["to"] == np.bool_ and not random[0].is_constant:
        return None
    ends = computed(op, [random[0].ends if v.name in noise else constants[v.name] for v in inputs], attributes)
    return Noise(ends[0], random[0].sizes) if ends else None


def unchanged(
    op: str, inputs: Sequence[Value], noise: Mapping[str, Noise], constants: Mapping[str, np.ndarray]
) -> Value | None:
    """The input that a node hands on as it is, since it scales it by one or selects all of it."""

    def is_one(factor: Value, x: Value) -> bool:
        if factor.name in constants and factor.shape == ():
            return bool(constants[factor.name] == 1)
        return factor.name in noise and bool((noise[factor.name].ends == 1).all()) and _covers(x, factor)

    match op, inputs:
        case "Mul" | "Div", [x, factor] if is_one(factor, x):
            return x
        case "Mul", [factor, x] if is_one(factor, x):
            return x
        case "Where", [mask, x, other] if other.shape == () and is_one(mask, x):
            return x
    return None


def _covers(x: Value, mask: Value) -> bool:
    """Whether the mask is made for x: of its shape, or shared along some axes."""
    if x.shape is None or mask.shape is None or len(mask.shape) > len(x.shape):
        return False
    return all(size in (1, own) for size, own in zip(mask.shape[::-1], x.shape[::-1], strict=False))
