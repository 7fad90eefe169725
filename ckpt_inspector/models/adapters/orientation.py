"""Whether a square weight is a Linear's, or that of GPT-2's `Conv1D`, which is stored the other way round.

PEFT goes by the layer's class, which no file names. It notes the class in `fan_in_fan_out`, but only that of the last
layer that it adapted, and older releases kept whatever the user wrote. So the base's own tensors are asked first.
"""

from typing import NamedTuple

from ...core.errors import FixRefusedError
from .base import numbers_in
from .fitting import Fit, Placed
from .patterns import scopes


class Orientation(NamedTuple):
    is_transposed: bool
    is_guessed: bool = False


def orientation(fit: Fit, placed: Placed) -> Orientation:
    if len(ways := placed.orientations) == 1:
        return Orientation(ways.pop())
    base, module = fit.base, placed.layer.module
    weight = base.find(f"{module}.weight")
    if weight is None or base.find(f"{module}.bias") is None:
        return Orientation(False)  # a Conv1D always has a bias
    stored = weight.name.removesuffix(".weight")
    # The layers of one block are of one class. Outside the blocks, only a model that has no Conv1D tells.
    for scope in filter(numbers_in, scopes(stored)):
        if len(votes := base.transposed_in.get(scope, set())) == 1:
            return Orientation(True in votes)
    votes = base.transposed_in.get("", set())
    if votes == {False}:
        return Orientation(False)
    if votes and not (votes == {True} and numbers_in(stored) and fit.adapter.settings.says_transposed):
        raise FixRefusedError(
            f"{weight.name} is square, and nothing in the files tells whether it is a Linear's or a Conv1D's, which is "
            "transposed. Merge with PEFT, which knows the layer's class."
        )
    return Orientation(fit.adapter.settings.says_transposed, is_guessed=True)
