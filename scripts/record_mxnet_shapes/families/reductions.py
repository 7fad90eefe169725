from collections.abc import Iterator
from random import Random

from ..case import Case, shape, some
from ..spellings import is_numpy, sharing_a_rule_with


def axes(rng: Random, rank: int) -> tuple[int, ...]:
    return tuple(axis - rng.choice((0, rank)) for axis in rng.sample(range(rank), rng.randint(0, rank)))


def cases(rng: Random) -> Iterator[Case]:
    def flag() -> bool:
        return rng.random() < 0.5

    for op in sharing_a_rule_with("sum") * 8:
        data = shape(rng)
        yield Case(op, [data], some(rng, axis=axes(rng, len(data)), keepdims=flag(), exclude=flag()), np=flag())
    for op in sharing_a_rule_with("_np_sum") * 5:
        data = shape(rng)
        axis = rng.randrange(-len(data), len(data)) if "arg" in op else axes(rng, len(data))
        yield Case(op, [data], some(rng, axis=axis, keepdims=flag()), np=True)
    for op in sharing_a_rule_with("argmax") * 10:
        data = shape(rng)
        yield Case(op, [data], some(rng, axis=rng.randrange(-len(data), len(data)), keepdims=flag()), np=flag())
    for op in sharing_a_rule_with("sort") * 5:
        data = shape(rng)
        yield Case(op, [data], some(rng, axis=rng.choice((None, 0, -1))), np=is_numpy(op))
    for _ in range(30):
        data, kind = shape(rng), rng.choice(("value", "indices", "mask", "both"))
        yield Case("topk", [data], some(rng, axis=rng.choice((None, 0, -1)), k=rng.randint(0, 3), ret_typ=kind))
        yield Case("moments", [data], some(rng, axes=axes(rng, len(data)), keepdims=flag()))
    yield Case("argmax_channel", [shape(rng, 2, 2)])
    yield Case("argmax_channel", [shape(rng, 3, 3)])
    yield Case("sum", [(2, 3)], {"axis": 2})
    yield Case("sum", [(2, 3)], {"axis": (1, -1)})
