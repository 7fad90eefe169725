"""Gives a second model the inputs of the first, though it may call them otherwise and lay them out otherwise."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..analysis.data import what_it_takes
from ..core.errors import OptionError
from ..core.graph import InputSpec
from ..core.shapes import fits
from ..core.text import listed


def partner_inputs(file: str, feeds: Mapping[str, np.ndarray], specs: Sequence[InputSpec]) -> dict[str, str]:
    """The first model's input for each of `specs`: by name, and else the next one that fits."""
    taken = {spec.name for spec in specs}
    found, left = {}, [name for name in feeds if name not in taken]
    for spec in specs:
        fitting = (name for name in left if fits(laid_out(feeds[name], spec).shape, spec.shape))
        name = spec.name if spec.name in feeds else next(fitting, None)
        if name is None:
            given = listed(f"{name} {array.shape}" for name, array in feeds.items())
            raise OptionError(
                f"{file}: none of the first model's inputs, {given}, suits {spec.name}. {what_it_takes(specs)} "
                "Give 'data' with the inputs of both models."
            )
        found[spec.name] = name
        left = [each for each in left if each != name]
    return found


def laid_out(array: np.ndarray, spec: InputSpec) -> np.ndarray:
    """With its channels moved to the other end, if only then it fits."""
    choices = [array, np.moveaxis(array, 1, -1), np.moveaxis(array, -1, 1)] if array.ndim > 2 else [array]
    return next((choice for choice in choices if fits(choice.shape, spec.shape)), array)
