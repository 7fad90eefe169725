from collections.abc import Iterator
from random import Random

from ..case import Case, Shape, shape, spoiled
from ..spellings import is_numpy, sharing_a_rule_with


def with_ones(rng: Random, sizes: Shape) -> Shape:
    return tuple(rng.choice((size, size, 1)) for size in sizes)


def cases(rng: Random) -> Iterator[Case]:
    for op in sharing_a_rule_with("broadcast_add") * 3:
        full = shape(rng)
        count = 3 if op == "_npi_where" else 2
        inputs = [spoiled(rng, with_ones(rng, full)[rng.randrange(len(full) + is_numpy(op)) :]) for _ in range(count)]
        yield Case(op, inputs, np=is_numpy(op))
    for _ in range(25):
        full = shape(rng)
        data = spoiled(rng, with_ones(rng, full))
        yield Case("broadcast_to", [data], {"shape": tuple(rng.choice((size, size, 0)) for size in full)})
        kept = rng.randrange(len(full))
        yield Case("_npi_broadcast_to", [data[kept:]], {"shape": (*full[:-1], rng.choice((full[-1], -2)))}, np=True)
        yield Case("broadcast_like", [data, full])
        axes = tuple(rng.sample(range(len(data)), rng.randint(1, min(2, len(data)))))
        thin = spoiled(rng, [1 if axis in axes else size for axis, size in enumerate(full)])
        yield Case("broadcast_axis", [thin], {"axis": axes, "size": shape(rng, len(axes), len(axes))})
        like_axes = tuple(rng.randint(-3, 2) for _ in axes)
        yield Case("broadcast_like", [thin, shape(rng, 3, 4)], {"lhs_axes": axes, "rhs_axes": like_axes})
