from collections.abc import Iterator
from random import Random

from ..case import Case, Shape, shape, spoiled

SUBSCRIPTS = (
    "ij,jk->ik",
    "ij,jk",
    "bnqc,bnkc->bnqk",
    "...ij,...jk->...ik",
    "ii->i",
    "ij->",
    "ba",
    "i,j,k->kji",
    "i...,i",
)


def cases(rng: Random) -> Iterator[Case]:
    def operands(left: Shape, right: Shape) -> list[Shape]:
        return [left, spoiled(rng, right, 0.2)]

    for _ in range(25):
        (m, k, n), a, b, batch = shape(rng, 3, 3), shape(rng, 0, 2), shape(rng, 0, 2), shape(rng, 1, 2)
        flips = {"transpose_a": rng.random() < 0.4, "transpose_b": rng.random() < 0.4}
        left, right = (k, *a) if flips["transpose_a"] else (*a, k), (*b, k) if flips["transpose_b"] else (k, *b)
        yield Case("dot", operands(left, right), flips if a or b else {}, np=rng.random() < 0.3)
        left, right = (k, m) if flips["transpose_a"] else (m, k), (n, k) if flips["transpose_b"] else (k, n)
        matrices = operands((*batch, *left), (*batch, *right))
        yield Case("batch_dot", matrices, flips)
        yield Case("_linalg_gemm2", matrices, flips)
        yield Case(
            "_linalg_gemm2", operands((left[0], *batch, left[1]), (right[0], *batch, right[1])), {**flips, "axis": 0}
        )
        yield Case("_linalg_gemm", [*matrices, (*batch, m, n)], flips)
        stretched = tuple(rng.choice((size, 1)) for size in batch)[rng.randint(0, 1) :]
        left, right = rng.choice(((*batch, m, k), (m, k), (k,))), rng.choice(((*stretched, k, n), (k,)))
        for op in ("_npi_matmul", "_np_dot", "_npi_dot"):
            yield Case(op, operands(left, right), np=True)
        yield Case("_npi_tensordot_int_axes", operands((*a, *batch), (*batch, *b)), {"axes": len(batch)}, np=True)
        summed = {"a_axes_summed": (0, -1), "b_axes_summed": (1, 0)}
        yield Case("_npi_tensordot", operands((m, *a, k), (k, m, *b)), summed, np=True)
    for subscripts in SUBSCRIPTS * 3:
        sizes = {letter: (rng.randint(1, 5),) for letter in "abcijknq"} | {"*": shape(rng, 0, 2)}
        terms = subscripts.partition("->")[0].replace("...", "*").split(",")
        inputs = [[size for letter in term for size in sizes[letter]] for term in terms]
        yield Case("_npi_einsum", inputs, {"num_args": len(inputs), "subscripts": subscripts}, np=True)
