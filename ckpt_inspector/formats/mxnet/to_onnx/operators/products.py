"""Matrix products."""

from .....translation.builder import Value
from ...operators.table import axis_of
from ..translation import Refusal, Translation, translates
from .axes import permuted
from .elementwise import with_number
from .reshaping import keep_one_axis, reshape_output, sizes_of


def _moved(rank: int, source: int, target: int) -> list[int]:
    order = list(range(rank))
    order.insert(target % rank, order.pop(source))
    return order


def _contract(t: Translation, left_axis: int, right_axis: int) -> Value:
    """Sum over one axis of each input. The other axes of the first come before those of the second."""
    a, b = t.inputs
    left, right = _moved(len(t.shape(a)), left_axis, -1), _moved(len(t.shape(b)), right_axis, 0)
    rows, columns = permuted(t, a, left), permuted(t, b, right)
    if len(right) <= 2:
        return keep_one_axis(t, t.op("MatMul", rows, columns))
    a_sizes, b_sizes = sizes_of(t, a), sizes_of(t, b)
    sizes = [*(a_sizes[axis] for axis in left[:-1]), *(b_sizes[axis] for axis in right[1:])]
    return reshape_output(t, t.op("MatMul", rows, t.op("Flatten", columns, axis=1)), sizes)


@translates("dot", ignores=("forward_stype",))
def _dot(t: Translation) -> Value:
    return _contract(t, 0 if t.settings.flag("transpose_a") else -1, -1 if t.settings.flag("transpose_b") else 0)


@translates("_np_dot", "_npi_dot")
def _numpy_dot(t: Translation) -> Value:
    ranks = [len(t.shape(value)) for value in t.inputs]
    return t.op("Mul", *t.inputs) if 0 in ranks else _contract(t, -1, max(ranks[1] - 2, 0))


def _stacked(t: Translation) -> Value:
    a, b = (
        permuted(t, x, _moved(len(t.shape(x)), -1, -2)) if t.settings.flag(f"transpose_{side}") else x
        for x, side in zip(t.inputs, "ab", strict=True)
    )
    return t.op("MatMul", a, b)


@translates("batch_dot", ignores=("forward_stype",))
def _batch_dot(t: Translation) -> Value:
    return _stacked(t)


@translates("_linalg_gemm2", limits="The rows have to lie along the last axis but one.")
def _gemm2(t: Translation) -> Value:
    rank, alpha = len(t.shape(t.inputs[0])), t.settings.number("alpha")
    if axis_of(axis := t.settings.integer("axis"), rank) != rank - 2:
        raise Refusal(f"has no translation for axis={axis}")
    return _stacked(t) if alpha == 1 else with_number(t, "Mul", _stacked(t), alpha)


@translates("_npi_matmul")
def _matmul(t: Translation) -> Value:
    return t.op("MatMul", *t.inputs)
