"""Reshape checks the number of elements only when it runs, so its cases here all have the right number."""

from collections.abc import Iterator
from math import prod
from random import Random

from ..case import Case, Shape, shape, some, spoiled

CODES = {"copy": 0, "rest": -2, "merge": -3, "split": -4}
NPX_CODES = {"copy": -2, "drop": -3, "rest": -4, "merge": -5, "split": -6}


def codes_for(rng: Random, data: Shape, codes: dict[str, int]) -> Shape:
    result: list[int] = []
    left, has_inferred = list(data), False
    while left:
        kind, size = rng.choice([*codes, "size", "size", "infer", "infer"]), left.pop(0)
        if kind == "infer" and not has_inferred and -4 not in result:  # after a split, Reshape misplaces it
            has_inferred, left = True, left if rng.random() < 0.5 else []
            result.append(-1)
        elif kind == "split":
            part = rng.choice([n for n in range(1, size + 1) if size % n == 0])
            result += [codes[kind], *rng.choice([(part, -1), (-1, part), (part, size // part)])]
        elif kind in ("copy", "rest") or (kind == "merge" and left) or (kind == "drop" and size == 1):
            result.append(codes[kind])
            left = {"rest": [], "merge": left[1:]}.get(kind, left)
        else:
            result.append(size)
    return tuple(result)


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(100):
        data, reverse = shape(rng, 1, 5), rng.random() < 0.3
        step = -1 if reverse else 1
        codes = codes_for(rng, data[::step], CODES)[::step]
        yield Case("Reshape", [data], {"shape": codes, "reverse": reverse}, np=rng.random() < 0.2)
        codes = codes_for(rng, data[::step], NPX_CODES)[::step]
        given = data if reverse else spoiled(rng, data)
        yield Case("_npx_reshape", [given], {"newshape": codes, "reverse": reverse}, np=True, v2=rng.random() < 0.3)
    for _ in range(20):
        data = shape(rng)
        yield Case("_np_reshape", [spoiled(rng, data)], {"newshape": codes_for(rng, data, {})}, np=True)
        yield Case("Flatten", [data], np=rng.random() < 0.5)
        yield Case(
            "Reshape",
            [(*data, 2)],
            {"target_shape": (0, 0, 2), "keep_highest": True} if data[1:] else {"target_shape": (0, 2)},
        )
        yield Case("expand_dims", [data], {"axis": rng.randint(-len(data) - 1, len(data) + 1)})
        for op in ("squeeze", "_np_squeeze", "_npi_squeeze"):
            axis = data.index(min(data)) - rng.choice((0, len(data)))
            yield Case(op, [data], some(rng, axis=axis), np=op != "squeeze" or rng.random() < 0.5)
        yield Case("reshape_like", [data, spoiled(rng, data[::-1])])
        spans = {"lhs_begin": 1, "lhs_end": rng.choice((2, -1)), "rhs_begin": 1, "rhs_end": None}
        yield Case("reshape_like", [(2, prod(data), 3), spoiled(rng, (7, *data))], spans)
    for codes in ((-1, -1), (0, 0, 0), (-3, -3), (-4, -1, -1, 0), (-4, 4, -1, 0), (0, -4, 2)):
        yield Case("Reshape", [(6, 4)], {"shape": codes})
