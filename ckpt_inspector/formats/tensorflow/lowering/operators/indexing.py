"""Gathers, scatters and masks."""

from .....translation.emitting import NEEDS_RANK, Refusal, Value
from .....translation.formulas import chosen
from ..node import Translation
from ..table import translates
from .shaping import size_vector


@translates("Gather", "ResourceGather", ignores=("validate_indices",))
@translates("GatherV2", limits="The axis is a constant.")
def gather(t: Translation) -> Value:
    x, indices = t.inputs[:2]
    if (batch := t.attr("batch_dims", 0)) < 0:
        batch += t.rank(indices)
    axis = t.integer(t.inputs[2], "axis") if t.node.op == "GatherV2" else batch
    if not batch:
        return t.op("Gather", x, indices if indices.dtype == "int32" else t.cast(indices, "int64"), axis=axis)
    # GatherND takes the axis that follows those of the batch.
    rank, added = t.rank(x), t.rank(indices) - batch
    axis %= rank
    moved = t.permuted(x, [*range(batch), axis, *range(batch, axis), *range(axis + 1, rank)])
    taken = t.op("GatherND", moved, t.unsqueeze(t.cast(indices, "int64"), [-1]), batch_dims=batch)
    skipped = range(batch + added, axis + added)
    return t.permuted(
        taken, [*range(batch), *skipped, *range(batch, batch + added), *range(axis + added, rank + added - 1)]
    )


@translates("GatherNd", "ResourceGatherNd")
def gather_nd(t: Translation) -> Value:
    x, indices = t.inputs
    is_one_element = x.shape is not None and indices.shape == (len(x.shape),)  # whose shape onnx infers only from 1.24
    return t.shaped(t.op("GatherND", x, t.cast(indices, "int64")), () if is_one_element else None)


@translates("TensorScatterUpdate")
def scatter(t: Translation) -> Value:
    x, indices, updates = t.inputs
    return t.op("ScatterND", x, t.cast(indices, "int64"), updates)


def _accumulated(t: Translation, x: Value, indices: Value, updates: Value, how: str) -> Value:
    """An index may come twice. ONNX Runtime's ScatterND shares out rows among threads, so this is ScatterElements."""
    if (depth := t.shape(indices)[-1]) is None:
        raise Refusal(NEEDS_RANK)
    sizes = t.sizes_of(x)
    strides = t.sizes([t.product(sizes[axis + 1 : depth]) for axis in range(depth)])
    rows = t.op("ReduceSum", t.op("Mul", t.cast(indices, "int64"), strides), t.constant([-1]), keepdims=0)
    table, values = (t.reshape(each, [-1, t.product(sizes[depth:])]) for each in (x, updates))
    places = t.op("Expand", t.reshape(rows, [-1, 1]), t.op("Shape", values))
    return t.shaped(t.reshape(t.op("ScatterElements", table, places, values, reduction=how), sizes), x.shape)


@translates("TensorScatterAdd", "TensorScatterSub", "TensorScatterMax", "TensorScatterMin")
def scatter_into(t: Translation) -> Value:
    x, indices, updates = t.inputs
    how = t.node.op.removeprefix("TensorScatter").lower()
    if how == "sub":
        how, updates = "add", t.op("Neg", updates)
    return _accumulated(t, x, indices, updates, how)


@translates("ScatterNd")
def scatter_into_zeros(t: Translation) -> Value:
    indices, updates, sizes = t.inputs
    zeros = t.op("Expand", t.number(0, updates.dtype), size_vector(t, sizes))
    return _accumulated(t, zeros, indices, updates, "add")


@translates("UnsortedSegmentSum")
def segment_sum(t: Translation) -> Value:
    """What has a negative segment is dropped."""
    x, segments, count = t.inputs
    outer, zero = t.rank(segments), t.number(0, x.dtype)
    is_dropped = t.along(t.with_number("Less", segments, 0), outer - 1, t.rank(x))
    zeros = t.op("Expand", zero, t.sizes([size_vector(t, count), *t.sizes_of(x)[outer:]]))
    rows = t.unsqueeze(t.with_number("Max", segments, 0), [-1])
    return _accumulated(t, zeros, rows, t.op("Where", is_dropped, zero, x), "add")


@translates("OneHot")
def one_hot(t: Translation) -> Value:
    """A negative index marks nothing, where ONNX's OneHot counts it from the end."""
    indices, depth, on, off = t.inputs
    axis, classes = t.attr("axis"), t.op("Range", t.constant(0), t.cast(depth, "int64"), t.constant(1))
    if axis != -1:
        classes = t.along(classes, axis, t.rank(indices) + 1)
    return chosen(t, t.op("Equal", t.unsqueeze(t.cast(indices, "int64"), [axis]), classes), on, off)


def _places(t: Translation, mask: Value) -> Value:
    return t.permuted(t.ops("NonZero", ["int64"], mask)[0], [1, 0])


@translates("Where")
def true_places(t: Translation) -> Value:
    return _places(t, t.inputs[0])


@translates("MatrixBandPart")
def band(t: Translation) -> Value:
    """A negative count keeps its whole triangle."""
    x, below, above = t.inputs[0], *(t.cast(count, "int64") for count in t.inputs[1:])
    offsets = t.op("Sub", t.count_to(t.size(x, -1)), t.unsqueeze(t.count_to(t.size(x, -2)), [1]))
    lower, upper = (
        t.op("Or", t.with_number("Less", count, 0), t.op("LessOrEqual", distance, count))
        for distance, count in ((t.op("Neg", offsets), below), (offsets, above))
    )
    return t.shaped(chosen(t, t.op("And", lower, upper), x, t.number(0, x.dtype)), x.shape)


@translates("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", ignores=("align",), limits="The main diagonal of a square.")
def diagonal_matrix(t: Translation) -> Value:
    x, *settings = t.inputs
    if settings and [t.integers(each, "diagonal and sizes") for each in settings[:3]] != [[0], [-1], [-1]]:
        raise Refusal("has no translation but for the main diagonal of a square")
    places = t.count_to(t.size(x, -1))
    is_diagonal = t.op("Equal", t.unsqueeze(places, [1]), places)
    return chosen(t, is_diagonal, t.unsqueeze(x, [-1]), settings[3] if settings else t.number(0, x.dtype))


@translates("DynamicPartition")
def partition(t: Translation) -> list[Value]:
    x, parts = t.inputs
    if not t.rank(parts):
        x, parts = t.unsqueeze(x, [0]), t.unsqueeze(parts, [0])
    return [t.op("GatherND", x, _places(t, t.with_number("Equal", parts, k))) for k in range(len(t.dtypes))]


@translates("DynamicStitch", "ParallelDynamicStitch")
def stitch(t: Translation) -> Value:
    """Of the rows that have one index, the last wins. TensorFlow leaves a row that no index names undefined."""
    count = len(t.inputs) // 2
    row = t.sizes_of(t.inputs[count])[t.rank(t.inputs[0]) :]
    indices = t.op("Concat", *(t.reshape(t.cast(each, "int64"), [-1]) for each in t.inputs[:count]), axis=0)
    rows = t.op("Concat", *(t.reshape(each, [-1, *row]) for each in t.inputs[count:]), axis=0)
    length = t.with_number("Add", t.op("ReduceMax", t.op("Concat", indices, t.constant([-1]), axis=0)), 1)
    zeros = t.op("Expand", t.constant(0), length)
    sources = t.op("ScatterElements", zeros, indices, t.count_to(t.size(indices, 0)), reduction="max")
    return t.op("Gather", rows, sources, axis=0)
