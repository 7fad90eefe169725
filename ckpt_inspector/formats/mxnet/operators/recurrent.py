"""The fused RNN, and operators on padded sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....translation.emitting import Refusal, Value
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import fitted, passed_through, shape_of, with_rank
from .sizes import at_least, first_known, size_at, times
from .table import ShapeCall, operator, pairs

# For each mode: the ONNX operator, and where MXNet keeps each of that operator's gates.
_CELLS = {
    "lstm": ("LSTM", (0, 3, 1, 2)),
    "gru": ("GRU", (1, 0, 2)),
    "rnn_tanh": ("RNN", (0,)),
    "rnn_relu": ("RNN", (0,)),
}


@dataclass(frozen=True)
class _Stack:
    """The layers of an RNN."""

    mode: str
    layers: int
    directions: int
    hidden: int
    projection: int = 0

    @classmethod
    def of(cls, settings: Settings) -> "_Stack":
        """It leaves `projection_size` unread, so that the export refuses one."""
        mode, directions = settings.choice("mode", _CELLS), 2 if settings.flag("bidirectional") else 1
        return cls(mode, settings.positive("num_layers"), directions, settings.positive("state_size"))

    def projected(self, settings: Settings) -> "_Stack":
        is_set = settings.is_set("projection_size")
        return replace(self, projection=settings.positive("projection_size")) if is_set else self

    @property
    def emitted(self) -> int:
        """The size of the state that a layer hands on."""
        return self.projection or self.hidden

    @property
    def rows(self) -> int:
        """Of one layer's weights, in both directions."""
        return self.directions * len(_CELLS[self.mode][1]) * self.hidden

    def weights(self, features: int) -> int:
        columns = features + (self.layers - 1) * self.directions * self.emitted + self.layers * self.emitted
        return self.rows * columns + self.layers * self.directions * self.hidden * self.projection

    def parameters(self, features: int) -> int:
        return self.weights(features) + 2 * self.layers * self.rows

    def features(self, parameters: int | None) -> int | None:
        """The input size that gives this many parameters, if one does."""
        features, rest = divmod((parameters or 0) - self.parameters(0), self.rows)
        return features if features > 0 and not rest else None


def _rnn_outputs(settings: Settings) -> Sequence[str]:
    count = 1 if not settings.flag("state_outputs") else 3 if settings.text("mode") == "lstm" else 2
    return ("output", "state_output", "statecell_output")[:count]


def _rnn_cost(call: ShapeCall) -> int | None:
    steps, batch, features = shape_of(call) or (None, None, None)
    stack = _Stack.of(call.settings).projected(call.settings)
    return None if features is None else times(steps, batch, stack.weights(features))


@operator(
    "RNN|_npx_rnn",
    defaults=pairs(
        "bidirectional=False p=0 state_outputs=False projection_size=None lstm_state_clip_min=None "
        "lstm_state_clip_max=None lstm_state_clip_nan=False use_sequence_length=False"
    ),
    outputs=_rnn_outputs,
    multiply_adds=_rnn_cost,
)
def _rnn(call: ShapeCall) -> None:
    stack = _Stack.of(call.settings).projected(call.settings)
    steps, batch, features = with_rank(call, 0, 3)
    parameters = fitted(call, 1, None if features is None else stack.parameters(features))[0]
    batch = first_known(batch, size_at(call.output(), 3, 1), size_at(shape_of(call, 2), 3, 1))
    steps = fitted(call, 0, size_at(call.output(), 3, 0), batch, stack.features(parameters))[0]
    call.give((steps, batch, stack.directions * stack.emitted))
    sizes = (stack.emitted, stack.hidden) if stack.mode == "lstm" else (stack.emitted,)
    for index, size in enumerate(sizes):
        state = (stack.layers * stack.directions, batch, size)
        call.need(index + 2, state)
        if call.settings.flag("state_outputs"):
            call.give(state, index + 1)
    if call.settings.flag("use_sequence_length"):
        call.need(len(sizes) + 2, (batch,))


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
        both = t.reshape(t.part(flat, start, start + count), [directions, -1])
        w, r = t.ops("Split", [flat.dtype] * 2, both, t.constant([rows * width, rows * hidden]), axis=1)
        b = t.part(flat, biases + layer * directions * 2 * rows, biases + (layer + 1) * directions * 2 * rows)
        layers.append((reordered(w, rows, width), reordered(r, rows, hidden), reordered(b, 2 * rows)))
        start += count
    return layers


@translates(
    "RNN",
    ignores=("p", "pkeep_", "lstm_q_"),
    limits="No projection, state clipping, `use_sequence_length` or float64.",
)
def _rnn_to_onnx(t: Translation) -> list[Value]:
    data, stack = t.inputs[0], _Stack.of(t.settings)
    mode, directions, hidden = stack.mode, stack.directions, stack.hidden
    op, gates = _CELLS[mode]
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
    widths = [features, *[directions * hidden] * (stack.layers - 1)]
    ends = []
    for layer, parameters in enumerate(_layer_parameters(t, gates, directions, hidden, widths)):
        starts = [t.part(state, layer * directions, (layer + 1) * directions, axis=0) for state in states]
        steps, *end = t.ops(op, [data.dtype] * (1 + len(states)), data, *parameters, None, *starts, **attributes)
        ends.append(end)
        if directions == 1:
            data = t.op("Squeeze", steps, t.constant([1]))
        else:  # a 0 keeps the size
            data = t.op("Reshape", t.op("Transpose", steps, perm=[0, 2, 1, 3]), t.constant([0, 0, 2 * hidden]))
    if not t.settings.flag("state_outputs"):
        return [data]
    return [data, *(t.op("Concat", *layers, axis=0) for layers in zip(*ends, strict=True))]


_SEQUENCE = pairs("use_sequence_length=False axis=0")


def _batch_of_sequences(call: ShapeCall) -> tuple[int | None, ...] | None:
    """The shape of one step. The steps run along one of the first two axes, and the batch along the other."""
    axis, shape = call.settings.integer("axis"), shape_of(call)
    if axis not in (0, 1):
        raise call.settings.unreadable("axis")
    if shape is None:
        return None
    at_least(shape, 2)
    if call.settings.flag("use_sequence_length"):
        call.need(1, (shape[1 - axis],))
    return (shape[1 - axis], *shape[2:])


def _lengths(t: Translation) -> Value | None:
    return t.cast(t.inputs[1], "int64") if t.settings.flag("use_sequence_length") else None


@operator("SequenceLast|_npx_sequence_last", defaults=_SEQUENCE)
def _sequence_last(call: ShapeCall) -> None:
    call.give(_batch_of_sequences(call))


@translates("SequenceLast")
def _sequence_last_to_onnx(t: Translation) -> Value:
    data, axis = t.inputs[0], t.settings.integer("axis")
    if (lengths := _lengths(t)) is None:
        return t.op("Gather", data, t.constant(-1), axis=axis)
    if axis == 0:
        data = t.op("Transpose", data, perm=[1, 0, *range(2, t.rank(data))])
    last = t.op("Unsqueeze", t.op("Sub", lengths, t.constant(1)), t.constant([1]))
    return t.op("GatherND", data, last, batch_dims=1)


@operator("SequenceMask|_npx_sequence_mask", defaults=_SEQUENCE | pairs("value=0"))
@operator("SequenceReverse|_npx_sequence_reverse", defaults=_SEQUENCE)
def _whole_sequences(call: ShapeCall) -> None:
    passed_through(call)
    _batch_of_sequences(call)


@translates("SequenceMask")
def _sequence_mask_to_onnx(t: Translation) -> Value:
    data, axis, fill = t.inputs[0], t.settings.integer("axis"), t.settings.number("value")
    if (lengths := _lengths(t)) is None:
        return data
    rest = range(2, t.rank(data))
    steps = t.unsqueeze(t.count_to(t.size(data, axis)), [1 - axis, *rest])
    is_inside = t.op("Less", steps, t.op("Unsqueeze", lengths, t.constant([axis, *rest])))
    return t.op("Where", is_inside, data, t.constant(fill, data.dtype))


@translates("SequenceReverse", limits="Only `axis=0`, as in MXNet.")
def _sequence_reverse_to_onnx(t: Translation) -> Value:
    if (lengths := _lengths(t)) is not None:
        return t.op("ReverseSequence", t.inputs[0], lengths, time_axis=0, batch_axis=1)
    start, end, axis, step = (t.constant([number]) for number in (-1, -(1 << 63), 0, -1))
    return t.op("Slice", t.inputs[0], start, end, axis, step)
