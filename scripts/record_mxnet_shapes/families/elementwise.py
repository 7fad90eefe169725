from collections.abc import Iterator
from random import Random

from ..case import Case, shape, spoiled


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(9):
        data = shape(rng)
        yield Case("elemwise_add", [data, rng.choice([None, spoiled(rng, data, 0.5)])], np=rng.random() < 0.5)
