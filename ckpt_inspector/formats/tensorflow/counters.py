"""The step, the epoch and a Keras optimizer's settings, which TensorFlow stores as variables."""

import re
from collections.abc import Sequence

from ...analysis.scalars import numbers_in
from ...core.listing import names_of
from ...core.tensor import Tensor

_ENDINGS = ("/.ATTRIBUTES/VARIABLE_VALUE", ":0")
_COUNTERS = frozenset({"global_step", "step", "epoch", "iter", "iteration", "iterations", "learning_rate", "lr"})
_SETTING = re.compile(r"(?:^|/)optimizer/(?:beta_[12]|decay|momentum|rho)$")
_MOST = 32  # each is a read, and so perhaps a request


def counters(tensors: Sequence[Tensor]) -> dict[str, int | float]:
    """By the variable's name."""
    found: dict[str, Tensor] = {}
    for position, name in enumerate(names_of(tensors)):
        key = name.removesuffix(_ENDINGS[0]).removesuffix(_ENDINGS[1])
        if key.rpartition("/")[2].lstrip("_") in _COUNTERS or ("optimizer/" in key and _SETTING.search(key)):
            found[key] = tensors[position]
            if len(found) == _MOST:
                break
    return numbers_in(found)
