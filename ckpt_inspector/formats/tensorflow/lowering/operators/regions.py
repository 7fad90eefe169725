"""Parts of an image: patches, crops, and the choice among overlapping boxes."""

from .....translation.emitting import Refusal, Value, floating
from .....translation.formulas import nearest
from ..node import Translation
from ..table import translates
from .windows import Layout, Window

_LAYOUT = Layout(4, is_first=False)


@translates("ExtractImagePatches", limits="Of floats.")
def patches(t: Translation) -> Value:
    window = Window.of(t, _LAYOUT, _LAYOUT.spatial(t.attr("ksizes"), "a window"), t.attr("strides"))
    window = window._replace(dilations=_LAYOUT.spatial(t.attr("rates"), "rates"))
    x = _LAYOUT.entered(t, floating(t.inputs[0]))
    return _LAYOUT.left(t, t.op("Concat", *window.places(t, x), axis=1))


@translates("CropAndResize", limits="The size of a crop has to be constant.")
def crop_and_resize(t: Translation) -> Value:
    image, boxes, owners, size = t.inputs
    image, boxes = t.shaped(t.cast(image, "float32"), [None] * 4), t.shaped(boxes, [None, 4])
    counts, is_nearest = t.integers(size, "crop size"), t.choice("method", ["bilinear", "nearest"]) == "nearest"
    (rows, in_rows), (columns, in_columns) = (_samples(t, image, boxes, axis, counts[axis]) for axis in (0, 1))
    height, width = (t.as_scalar(t.size(image, axis)) for axis in (1, 2))
    pixels = t.op("Flatten", image, axis=3)
    top = t.op("Mul", t.unsqueeze(t.cast(t.shaped(owners, [None]), "int64"), [1, 2]), height)

    def at(row: Value, column: Value) -> Value:
        line = t.op("Mul", t.op("Add", top, t.cast(row, "int64")), width)
        return t.op("Gather", pixels, t.op("Add", line, t.cast(column, "int64")))

    def between(low: Value, high: Value, position: Value) -> Value:
        share = t.unsqueeze(t.op("Sub", position, t.op("Floor", position)), [3])
        return t.op("Add", low, t.op("Mul", t.op("Sub", high, low), share))

    if is_nearest:
        y = at(nearest(t, rows, "GreaterOrEqual"), nearest(t, columns, "GreaterOrEqual"))
    else:
        left, right = t.op("Floor", columns), t.op("Ceil", columns)
        lines = (t.op("Floor", rows), t.op("Ceil", rows))
        upper, lower = (between(at(row, left), at(row, right), columns) for row in lines)
        y = between(upper, lower, rows)
    is_inside = t.unsqueeze(t.op("And", in_rows, in_columns), [3])
    return t.op("Where", is_inside, y, t.number(t.attr("extrapolation_value"), "float32"))


def _samples(t: Translation, image: Value, boxes: Value, axis: int, count: int) -> tuple[Value, Value]:
    """Where the rows or the columns of each crop lie, held within the image, and whether they were within it."""
    last = t.with_number("Sub", t.cast(t.as_scalar(t.size(image, axis + 1)), "float32"), 1)
    start, end = t.part(boxes, axis, axis + 1), t.part(boxes, axis + 2, axis + 3)
    if count > 1:
        step = t.with_number("Div", t.op("Mul", t.op("Sub", end, start), last), count - 1)
        wanted = t.op("Add", t.op("Mul", start, last), t.op("Mul", t.constant(range(count), "float32"), step))
    else:
        wanted = t.op("Mul", t.with_number("Mul", t.op("Add", start, end), 0.5), last)
    wanted = t.unsqueeze(wanted, [2 - axis])
    held = t.op("Min", t.with_number("Max", wanted, 0), last)
    return held, t.op("Equal", held, wanted)


@translates(
    "NonMaxSuppression",
    *(f"NonMaxSuppressionV{version}" for version in range(2, 6)),
    limits="Not soft suppression.",
)
def suppression(t: Translation) -> list[Value]:
    boxes, scores, most, *thresholds = t.inputs
    if t.node.op.endswith("V5") and t.array(thresholds.pop(), "sigma") != 0:
        raise Refusal("has no translation for soft suppression")
    thresholds = thresholds or [t.number(t.attr("iou_threshold"), "float32")]
    boxes, scores = t.shaped(boxes, [None, 4]), t.shaped(scores, [None])
    found = t.op(
        "NonMaxSuppression",
        t.unsqueeze(t.cast(boxes, "float32"), [0]),
        t.unsqueeze(t.cast(scores, "float32"), [0, 1]),
        t.reshape(t.cast(most, "int64"), [1]),
        *(t.reshape(t.cast(threshold, "float32"), [1]) for threshold in thresholds),
    )
    kept = t.op("Gather", t.shaped(found, [None, 3]), t.constant(2), axis=1)
    count = t.size(kept, 0)
    results = [kept, t.op("Gather", scores, kept)] if t.node.op.endswith("V5") else [kept]
    if t.attr("pad_to_max_output_size", False):
        filling = t.sizes([0, t.calculate("Sub", t.reshape(t.cast(most, "int64"), [1]), count)])
        results = [t.shaped(t.op("Pad", result, filling), t.partial(most)) for result in results]
    return [*results, t.as_scalar(count)]
