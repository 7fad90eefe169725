"""The fused RNN, and operators on padded sequences."""

from collections.abc import Sequence
from typing import Any

from .....translation.builder import Value
from ..translation import Refusal, Translation, translates

# For each mode: the ONNX operator, and where MXNet keeps each of that operator's gates.
_CELLS = {
    "lstm": ("LSTM", (0, 3, 1, 2)),
    "gru": ("GRU", (1, 0, 2)),
    "rnn_tanh": ("RNN", (0,)),
    "rnn_relu": ("RNN", (0,)),
}


def _rows(t: Translation, value: Value, start: int, count: int) -> Value:
    return t.op("Slice", value, t.constant([start]), t.constant([start + count]))


def _layer_parameters(
    t: Translation, gates: Sequence[int], directions: int, hidden: int, widths: Sequence[int]
) -> list[tuple[Value, Value, Value]]:
    """ONNX's W, R and B for layers whose inputs have these widths.

    The flat vector holds the input and state weights of each layer and direction, and then the biases likewise.
    """
    flat, rows, order = t.inputs[1], len(gates) * hidden, t.constant(gates)

    def reordered(part: Value, *sizes: int) -> Value:
        by_gate = t.reshape(part, [directions, -1, len(gates), hidden * sizes[-1] if len(sizes) > 1 else hidden])
        return t.reshape(t.op("Gather", by_gate, order, axis=2), [directions, *sizes])

    layers, start = [], 0
    biases = sum(directions * rows * (width + hidden) for width in widths)
    for layer, width in enumerate(widths):
        count = directions * rows * (width + hidden)
        both = t.reshape(_rows(t, flat, start, count), [directions, -1])
        w, r = t.ops("Split", [flat.dtype] * 2, both, t.constant([rows * width, rows * hidden]), axis=1)
        b = _rows(t, flat, biases + layer * directions * 2 * rows, directions * 2 * rows)
        layers.append((reordered(w, rows, width), reordered(r, rows, hidden), reordered(b, 2 * rows)))
        start += count
    return layers


@translates(
    "RNN",
    ignores=("p", "pkeep_", "lstm_q_"),
    limits="No projection, state clipping, `use_sequence_length` or float64.",
)
def _rnn(t: Translation) -> list[Value]:
    data, mode, hidden = t.inputs[0], t.settings.text("mode"), t.settings.integer("state_size")
    op, gates = _CELLS[mode]
    directions = 2 if t.settings.flag("bidirectional") else 1
    if (features := t.shape(data)[2]) is None:
        raise Refusal("needs to know how many features its input has")
    if data.dtype == "float64":
        raise Refusal("in float64 does not run in ONNX Runtime")
    attributes: dict[str, Any] = {
        "hidden_size": hidden,
        "direction": "bidirectional" if directions == 2 else None,
        "linear_before_reset": 1 if mode == "gru" else None,
        "activations": ["Relu"] * directions if mode == "rnn_relu" else None,
    }
    states = t.inputs[2 : 4 if mode == "lstm" else 3]
    widths = [features, *[directions * hidden] * (t.settings.integer("num_layers") - 1)]
    ends = []
    for layer, parameters in enumerate(_layer_parameters(t, gates, directions, hidden, widths)):
        starts = [_rows(t, state, layer * directions, directions) for state in states]
        steps, *end = t.ops(op, [data.dtype] * (1 + len(states)), data, *parameters, None, *starts, **attributes)
        ends.append(end)
        if directions == 1:
            data = t.op("Squeeze", steps, t.constant([1]))
        else:  # a 0 keeps the size
            data = t.op("Reshape", t.op("Transpose", steps, perm=[0, 2, 1, 3]), t.constant([0, 0, 2 * hidden]))
    if not t.settings.flag("state_outputs"):
        return [data]
    return [data, *(t.op("Concat", *layers, axis=0) for layers in zip(*ends, strict=True))]


@translates("_rnn_param_concat")
def _rnn_param_concat(t: Translation) -> Value:
    return t.op("Concat", *t.inputs, axis=t.settings.integer("dim"))


def _lengths(t: Translation) -> Value | None:
    return t.cast(t.inputs[1], "int64") if t.settings.flag("use_sequence_length") else None


@translates("SequenceMask")
def _sequence_mask(t: Translation) -> Value:
    data, axis, fill = t.inputs[0], t.settings.integer("axis"), t.settings.number("value")
    if (lengths := _lengths(t)) is None:
        return data
    count = t.op("Squeeze", t.sizes([t.size(data, axis)]))
    steps = t.op("Range", t.constant(0), count, t.constant(1))
    rest = range(2, len(t.shape(data)))
    steps = t.op("Unsqueeze", steps, t.constant([1 - axis, *rest]))
    is_inside = t.op("Less", steps, t.op("Unsqueeze", lengths, t.constant([axis, *rest])), dtype="bool")
    return t.op("Where", is_inside, data, t.constant(fill, data.dtype), dtype=data.dtype)


@translates("SequenceLast")
def _sequence_last(t: Translation) -> Value:
    data, axis = t.inputs[0], t.settings.integer("axis")
    if (lengths := _lengths(t)) is None:
        return t.op("Gather", data, t.constant(-1), axis=axis)
    if axis == 0:
        data = t.op("Transpose", data, perm=[1, 0, *range(2, len(t.shape(data)))])
    last = t.op("Unsqueeze", t.op("Sub", lengths, t.constant(1)), t.constant([1]))
    return t.op("GatherND", data, last, batch_dims=1)


@translates("SequenceReverse", limits="Only `axis=0`, as in MXNet.")
def _sequence_reverse(t: Translation) -> Value:
    if (lengths := _lengths(t)) is not None:
        return t.op("ReverseSequence", t.inputs[0], lengths, time_axis=0, batch_axis=1)
    start, end, axis, step = (t.constant([number]) for number in (-1, -(1 << 63), 0, -1))
    return t.op("Slice", t.inputs[0], start, end, axis, step)
