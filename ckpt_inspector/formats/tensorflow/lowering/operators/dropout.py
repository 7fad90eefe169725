"""Random numbers have no translation, but a dropout that keeps everything does not depend on them."""

import numpy as np

from .....core.dtypes import is_float, numpy_dtype
from .....translation.emitting import Refusal, Value
from ..masks import Noise
from ..node import Translation
from ..table import translates

_RANDOM = "draws random numbers; if it is dropout, fix the rate or the phase flag in 'constants' so that nothing drops"


@translates(
    "RandomUniform",
    "StatelessRandomUniform",
    "StatelessRandomUniformV2",
    ignores=("seed", "seed2"),
    limits="Only in a dropout that keeps everything.",
)
def uniform(t: Translation) -> Value:
    sizes, dtype = t.inputs[0], t.dtypes[0]
    if not is_float(dtype):
        raise Refusal(_RANDOM)
    value: Value = t.scope.obstacle(t.node.name, t.node.op, _RANDOM, [sizes], [(dtype, t.partial(sizes))])[0]
    # TensorFlow fills the fraction of a number in [1, 2), and subtracts 1.
    one, two = np.array([1, 2], numpy_dtype(dtype))
    t.facts.noise[value.name] = Noise(np.array([0, np.nextafter(two, one) - one], one.dtype), sizes)
    return value
