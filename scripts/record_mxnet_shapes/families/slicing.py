from collections.abc import Iterator
from random import Random

from ..case import Case, shape, some, spoiled
from ..spellings import is_numpy, sharing_a_rule_with


def cases(rng: Random) -> Iterator[Case]:
    def bound() -> int | None:
        return rng.choice((None, None, 0, rng.randint(-3, 3), rng.randint(-7, 7)))

    for _ in range(80):
        data = shape(rng)
        count = rng.randint(1, len(data))
        steps = tuple(rng.choice((None, 1, 1, 2, -1, -2)) for _ in range(count))
        edges = {name: tuple(bound() for _ in range(count)) for name in ("begin", "end")}
        yield Case("slice", [data], {**edges, **some(rng, step=steps)}, np=rng.random() < 0.7)
        yield Case(
            "slice_axis",
            [data],
            {"axis": rng.randint(-len(data), len(data) - 1), "begin": bound() or 0, "end": bound()},
        )
    for _ in range(20):
        data, indices = shape(rng), shape(rng, 1, 3)
        axis = rng.randrange(len(data))
        smaller = spoiled(rng, [rng.randint(1, size) for size in data], 0.4)
        yield Case("slice_like", [data, smaller], some(rng, axes=(axis - rng.choice((0, len(data))),)))
        yield Case("slice_like", [(6, 6, 6, 6), shape(rng, 2, 4)], {"axes": (0, rng.choice((1, -2)))})
        yield Case("Crop", [(2, 3, 5, 6)], {"num_args": 1, "h_w": shape(rng, 2, 2)})
        yield Case("Crop", [(2, 3, 6, 6), shape(rng, 4, 4)], {"num_args": 2})
        for op in ("Embedding", "_contrib_SparseEmbedding"):
            yield Case(op, [indices, rng.choice((None, spoiled(rng, (9, 4), 0.5)))], {"input_dim": 9, "output_dim": 4})
        yield Case("one_hot", [indices], {"depth": rng.randint(1, 9)})
        yield Case("take", [data, indices], some(rng, axis=axis - rng.choice((0, len(data)))))
        yield Case("take", [data, ()], {"axis": axis}, np=True)
        picks = (*data[:axis], *rng.choice(((), (1,))), *data[axis + 1 :]) or (1,)
        settings = {"axis": axis, **some(rng, keepdims=rng.random() < 0.5)}
        yield Case("pick", [data, spoiled(rng, picks) if data[1:] else picks], settings, np=rng.random() < 0.3)
        yield Case("gather_nd", [data, (rng.randint(1, len(data) + 1), *indices)])
    yield Case("batch_take", [(4, 3), (4,)])
    yield Case("batch_take", [(4, 3), (5,)])
    yield Case("scatter_nd", [(3,), (2, 3)], {"shape": (4, 5)})
    for op in sharing_a_rule_with("_slice_assign"):
        if "index_" in op:
            yield Case(op, [(5, 3), (1, 2) if is_numpy(op) else (2,), (2, 3)], np=is_numpy(op))
        else:
            yield Case(op, [(5, 3), (2, 3)][: 1 if "scalar" in op else 2], {"begin": (0,), "end": (2,)})
