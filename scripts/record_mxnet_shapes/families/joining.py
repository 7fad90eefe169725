from collections.abc import Iterator
from random import Random

from ..case import Case, shape, some, spoiled


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(30):
        data, count = shape(rng), rng.randint(1, 4)
        axis = rng.randrange(len(data))
        named = axis - rng.choice((0, len(data)))

        def along(size: int, data: tuple[int, ...] = data, axis: int = axis) -> tuple[int, ...]:
            return (*data[:axis], size, *data[axis + 1 :])

        parts = [spoiled(rng, along(rng.randint(1, 4)), 0.1) for _ in range(count)]
        yield Case("Concat", parts, {"num_args": count, "dim": named})
        yield Case("Concat", parts, {"num_args": count, "dim": rng.choice((named, None))}, np=True, v2=True)
        yield Case("_npi_concatenate", parts, {"num_args": count, "axis": rng.choice((named, named, None))}, np=True)
        yield Case("_rnn_param_concat", [shape(rng, 1, 1) for _ in parts], {"num_args": count, "dim": 0})
        for op in ("stack", "_npi_stack"):
            yield Case(op, [data] * count, {"num_args": count, **some(rng, axis=named)}, np=op != "stack")
        whole = spoiled(rng, along(count * rng.choice((1, 1, 3))))
        settings = {"axis": named, **some(rng, squeeze_axis=rng.random() < 0.5)}
        yield Case("SliceChannel", [whole], {"num_outputs": count, **settings}, np=rng.random() < 0.3)
        yield Case("_split_v2", [whole], {"sections": count, "indices": (), **settings}, np=True)
        starts = (0, *sorted(rng.sample(range(1, 8), count - 1)))
        yield Case("_split_v2", [along(6)], {"indices": starts, "axis": named}, np=True)
