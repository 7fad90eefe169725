"""Matrix and tensor products. Each is a pairing of axes by label, as in Einstein's notation."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from ....translation.emitting import Refusal, Value
from ..settings import Settings
from .lowering import Translation, translates
from .sizes import axis_of, distinct_axes, equal, times
from .table import ShapeCall, ShapeError, operator

Labels = Sequence[Hashable]


@dataclass(frozen=True)
class _Pairing:
    """Axes with one label have one size, except that a `stretchy` one may be 1. None labels a new axis of size 1."""

    inputs: Sequence[Labels]
    output: Labels
    stretchy: Labels = ()

    def sizes(self, call: ShapeCall) -> dict[Hashable, int | None]:
        seen: dict[Hashable, list[int | None]] = {}
        for index, labels in enumerate(self.inputs):
            for label, size in zip(labels, call.need(index, (None,) * len(labels)) or (), strict=True):
                seen.setdefault(label, []).append(size)
        for label, size in zip(self.output, call.output() or (), strict=False):
            seen.setdefault(label, []).extend([] if size is None else [size])
        found: dict[Hashable, int | None] = dict.fromkeys(seen)
        for label, sizes in seen.items():
            stretches = label in self.stretchy and set(sizes) != {1}
            for size in sizes:
                found[label] = equal(found[label], None if stretches and size == 1 else size)
        return found


Pair = Callable[[ShapeCall, Sequence[int]], _Pairing]


def _product(
    *names: str, defaults: Mapping[str, str] | None = None, output: str = "output", arity: int | None = 2
) -> Callable[[Pair], Pair]:
    """Register operators by how they pair their axes, given the ranks of their inputs."""

    def register(pair: Pair) -> Pair:
        def pairing(call: ShapeCall) -> _Pairing | None:
            if arity not in (None, len(call.node.inputs)):
                raise ShapeError(f"it needs {arity} inputs")
            ranks = [len(shape) for shape in call.inputs if shape is not None]
            return pair(call, ranks) if len(ranks) == len(call.node.inputs) else None

        def rule(call: ShapeCall) -> None:
            if found := pairing(call):
                sizes = found.sizes(call)
                call.give(tuple(1 if label is None else sizes[label] for label in found.output))
                for index, labels in enumerate(found.inputs):
                    call.need(index, tuple(None if label in found.stretchy else sizes[label] for label in labels))
                call.need(len(found.inputs), call.output())  # a further input is added to the product

        def multiply_adds(call: ShapeCall) -> int | None:
            found = pairing(call)
            if found is None or len(found.inputs) > 2:  # the cost of a chain depends on its order
                return None
            return times(*found.sizes(call).values()) if len(found.inputs) == 2 else 0

        operator(*names, defaults=defaults, outputs=lambda settings: (output,), multiply_adds=multiply_adds)(rule)
        return pair

    return register


def _contraction(ranks: Sequence[int], left_axes: Sequence[int], right_axes: Sequence[int]) -> _Pairing:
    if len(left_axes) != len(right_axes):
        raise ShapeError("it has to sum over equally many axes of each input")
    summed = dict(zip(distinct_axes(right_axes, ranks[1]), distinct_axes(left_axes, ranks[0]), strict=True))
    left, right = range(ranks[0]), [summed.get(axis, ranks[0] + axis) for axis in range(ranks[1])]
    return _Pairing([left, right], [label for label in (*left, *right) if label not in summed.values()])


def _moved(rank: int, source: int, target: int) -> list[int]:
    order = list(range(rank))
    order.insert(target % rank, order.pop(source))
    return order


def _contract(t: Translation, left_axis: int, right_axis: int) -> Value:
    """Sum over one axis of each input. The other axes of the first come before those of the second."""
    a, b = t.inputs
    left, right = _moved(t.rank(a), left_axis, -1), _moved(t.rank(b), right_axis, 0)
    rows, columns = t.permuted(a, left), t.permuted(b, right)
    if len(right) <= 2:
        return t.keep_one_axis(t.op("MatMul", rows, columns))
    a_sizes, b_sizes = t.sizes_of(a), t.sizes_of(b)
    sizes = [*(a_sizes[axis] for axis in left[:-1]), *(b_sizes[axis] for axis in right[1:])]
    return t.reshape_output(t.op("MatMul", rows, t.op("Flatten", columns, axis=1)), sizes)


_TRANSPOSES = {"transpose_a": "False", "transpose_b": "False"}


def _summed_axes(settings: Settings) -> tuple[int, int]:
    return 0 if settings.flag("transpose_a") else -1, -1 if settings.flag("transpose_b") else 0


@_product("dot|_sparse_dot", defaults={**_TRANSPOSES, "forward_stype": "None"})
def _dot(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    left, right = _summed_axes(call.settings)
    found = _contraction(ranks, [left], [right])
    return _Pairing(found.inputs, found.output or [None])


@translates("dot", ignores=("forward_stype",))
def _dot_to_onnx(t: Translation) -> Value:
    return _contract(t, *_summed_axes(t.settings))


@_product("_np_dot", "_npi_dot")
def _numpy_dot(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    return _contraction(ranks, [], []) if 0 in ranks else _contraction(ranks, [-1], [max(ranks[1] - 2, 0)])


@translates("_np_dot", "_npi_dot")
def _numpy_dot_to_onnx(t: Translation) -> Value:
    ranks = [t.rank(value) for value in t.inputs]
    return t.op("Mul", *t.inputs) if 0 in ranks else _contract(t, -1, max(ranks[1] - 2, 0))


@_product("_npi_tensordot")
def _tensordot(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    return _contraction(ranks, call.settings.integers("a_axes_summed"), call.settings.integers("b_axes_summed"))


@_product("_npi_tensordot_int_axes")
def _tensordot_count(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    count = 0 if 0 in ranks else call.settings.integer("axes")
    if not 0 <= count <= min(ranks):
        raise ShapeError(f"it cannot sum over {count} axes")
    return _contraction(ranks, range(-count, 0), range(count))


def _stacked_matrices(call: ShapeCall, rank: int, row_axis: int) -> _Pairing:
    """Columns lie along the last axis, and all axes but that and `row_axis` are the batch."""
    if rank < 2 or (axis := axis_of(row_axis, rank)) == rank - 1:
        raise ShapeError("it needs matrices")

    def labels(matrix: str, is_transposed: bool = False) -> Labels:
        stored = matrix[::-1] if is_transposed else matrix
        return [*range(axis), stored[0], *range(axis + 1, rank - 1), stored[1]]

    left, right = labels("mk", call.settings.flag("transpose_a")), labels("kn", call.settings.flag("transpose_b"))
    return _Pairing([left, right], labels("mn"))


@_product("batch_dot|_npx_batch_dot", defaults={**_TRANSPOSES, "forward_stype": "None"})
def _batch_dot(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    return _stacked_matrices(call, max(ranks[0], 3), -2)


@translates("batch_dot", ignores=("forward_stype",))
def _batch_dot_to_onnx(t: Translation) -> Value:
    a, b = (
        t.permuted(x, _moved(t.rank(x), -1, -2)) if t.settings.flag(f"transpose_{side}") else x
        for x, side in zip(t.inputs, "ab", strict=True)
    )
    return t.op("MatMul", a, b)


@_product("_linalg_gemm2|linalg_gemm2", defaults={**_TRANSPOSES, "alpha": "1", "axis": "-2"})
@_product("_linalg_gemm|linalg_gemm", defaults={**_TRANSPOSES, "alpha": "1", "beta": "1", "axis": "-2"}, arity=3)
def _gemm(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    return _stacked_matrices(call, ranks[0], call.settings.integer("axis"))


@translates("_linalg_gemm2", limits="The rows have to lie along the last axis but one.")
def _gemm2_to_onnx(t: Translation) -> Value:
    rank, alpha = t.rank(t.inputs[0]), t.settings.number("alpha")
    if axis_of(axis := t.settings.integer("axis"), rank) != rank - 2:
        raise Refusal(f"has no translation for axis={axis}")
    product = _batch_dot_to_onnx(t)
    return product if alpha == 1 else t.with_number("Mul", product, alpha)


@_product("_npi_matmul", output="out")
def _matmul(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    if 0 in ranks:
        raise ShapeError("it cannot multiply scalars")
    rows, columns = "m"[: ranks[0] - 1], "n"[: ranks[1] - 1]  # a vector has neither
    left, right, batch = (range(2 - rank, 0) for rank in (*ranks, max(ranks)))
    return _Pairing([[*left, *rows, "k"], [*right, "k", *columns]], [*batch, *rows, *columns], batch)


@translates("_npi_matmul")
def _matmul_to_onnx(t: Translation) -> Value:
    return t.op("MatMul", *t.inputs)


@_product("_npi_einsum", defaults={"subscripts": "", "optimize": "0"}, arity=None)
def _einsum(call: ShapeCall, ranks: Sequence[int]) -> _Pairing:
    text, arrow, result = call.settings.text("subscripts").replace(" ", "").partition("->")
    terms = text.split(",")
    if len(terms) != len(ranks) or not all(re.fullmatch(r"[a-zA-Z]*(\.{3}[a-zA-Z]*)?", t) for t in (*terms, result)):
        raise call.settings.unreadable("subscripts")
    if not arrow:
        result = "..." + "".join(sorted(letter for letter in set(text) if letter.isalpha() and text.count(letter) == 1))

    def labels(term: str, unnamed: int) -> Labels:
        before, dots, after = term.partition("...")
        return [*before, *(range(-unnamed, 0) if dots else ()), *after]

    unnamed = [rank - len(term.replace(".", "")) for term, rank in zip(terms, ranks, strict=True)]
    inputs = [labels(term, count) for term, count in zip(terms, unnamed, strict=True)]
    every = list(dict.fromkeys(label for term in inputs for label in term))
    output = labels(result, max(unnamed))
    if [len(term) for term in inputs] != list(ranks) or not set(output) <= set(every):
        raise ShapeError("its subscripts do not name these axes")
    return _Pairing(inputs, output, every)
