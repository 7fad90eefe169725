from collections.abc import Iterator
from random import Random

from ..case import Case, shape, some, spoiled
from ..spellings import is_numpy


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(15):
        data = shape(rng)
        rank = len(data)
        order, a, b = tuple(rng.sample(range(rank), rank)), rng.randrange(-rank, rank), rng.randrange(-rank, rank)
        for op in ("transpose", "_np_transpose", "_npi_transpose"):
            yield Case(op, [data], some(rng, axes=order if rng.random() < 0.9 else (*order, rank)), np=is_numpy(op))
        yield Case("SwapAxis", [data], some(rng, dim1=a, dim2=b))
        for op in ("_np_moveaxis", "_npi_moveaxis"):
            yield Case(op, [data], {"source": order[:2], "destination": order[::-1][:2]}, np=True)
        yield Case("tile", [data], {"reps": shape(rng)})
        yield Case("repeat", [data], {"repeats": rng.randint(1, 3), **some(rng, axis=a)})
        yield Case(
            "_npi_repeats", [data], {"repeats": rng.choice([(2,), shape(rng, data[a], data[a])]), "axis": a}, np=True
        )
        images = shape(rng, 4, 5)
        widths = (0, 0, 0, 0, *(rng.randint(0, 2) for _ in range(2 * len(images) - 4)))
        yield Case("Pad", [images], {"mode": rng.choice(("constant", "edge")), "pad_width": widths})
        pairs = tuple((rng.randint(0, 2), rng.randint(0, 2)) for _ in images)
        yield Case("_npi_pad", [images], {"pad_width": pairs}, np=True)
        block, (n, c, h, w) = rng.randint(1, 3), images[:4]
        yield Case("depth_to_space", [spoiled(rng, (n, c * block**2, h, w), 0.5)], {"block_size": block})
        yield Case("space_to_depth", [spoiled(rng, (n, c, h * block, w * block), 0.5)], {"block_size": block})
        yield Case(rng.choice(("_npi_tril", "_npi_triu")), [data], np=True)
