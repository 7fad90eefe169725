"""The fused RNN, and operators on padded sequences."""

from collections.abc import Sequence
from dataclasses import dataclass

from .layers import at_least, first_known, fitted, known, pairs, passed_through, positive, size_at, times, with_rank
from .table import Call, Settings, operator

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


@dataclass(frozen=True)
class _Stack:
    """The layers of an RNN. `emitted` is the size of the state that a layer hands on: the projection, if it has one."""

    layers: int
    directions: int
    gates: int
    hidden: int
    emitted: int
    is_projected: bool

    @classmethod
    def of(cls, call: Call) -> "_Stack":
        settings = call.settings
        if settings.text("mode") not in _GATES:
            raise settings.unreadable("mode")
        is_projected = settings.is_set("projection_size")
        return cls(
            layers=positive(call, "num_layers"),
            directions=2 if settings.flag("bidirectional") else 1,
            gates=_GATES[settings.text("mode")],
            hidden=positive(call, "state_size"),
            emitted=positive(call, "projection_size" if is_projected else "state_size"),
            is_projected=is_projected,
        )

    @property
    def rows(self) -> int:
        """Of one layer's weights, in both directions."""
        return self.directions * self.gates * self.hidden

    def weights(self, features: int) -> int:
        columns = features + (self.layers - 1) * self.directions * self.emitted + self.layers * self.emitted
        return self.rows * columns + self.is_projected * self.layers * self.directions * self.hidden * self.emitted

    def parameters(self, features: int) -> int:
        return self.weights(features) + 2 * self.layers * self.rows

    def features(self, parameters: int | None) -> int | None:
        """The input size that gives this many parameters, if one does."""
        features, rest = divmod((parameters or 0) - self.parameters(0), self.rows)
        return features if features > 0 and not rest else None


def _rnn_outputs(settings: Settings) -> Sequence[str]:
    count = 1 if not settings.flag("state_outputs") else 3 if settings.text("mode") == "lstm" else 2
    return ("output", "state_output", "statecell_output")[:count]


def _rnn_cost(call: Call) -> int | None:
    steps, batch, features = known(call, 0) or (None, None, None)
    return None if features is None else times(steps, batch, _Stack.of(call).weights(features))


@operator(
    "RNN|_npx_rnn",
    defaults=pairs(
        "bidirectional=False p=0 state_outputs=False projection_size=None lstm_state_clip_min=None "
        "lstm_state_clip_max=None lstm_state_clip_nan=False use_sequence_length=False"
    ),
    outputs=_rnn_outputs,
    multiply_adds=_rnn_cost,
)
def _rnn(call: Call) -> None:
    stack = _Stack.of(call)
    steps, batch, features = with_rank(call, 0, 3)
    parameters = fitted(call, 1, None if features is None else stack.parameters(features))[0]
    batch = first_known(batch, size_at(call.output(), 3, 1), size_at(known(call, 2), 3, 1))
    steps = fitted(call, 0, size_at(call.output(), 3, 0), batch, stack.features(parameters))[0]
    call.give((steps, batch, stack.directions * stack.emitted))
    sizes = (stack.emitted, stack.hidden) if call.settings.text("mode") == "lstm" else (stack.emitted,)
    for index, size in enumerate(sizes):
        state = (stack.layers * stack.directions, batch, size)
        call.need(index + 2, state)
        if call.settings.flag("state_outputs"):
            call.give(state, index + 1)
    if call.settings.flag("use_sequence_length"):
        call.need(len(sizes) + 2, (batch,))


_SEQUENCE = pairs("use_sequence_length=False axis=0")


def _batch_of_sequences(call: Call) -> tuple[int | None, ...] | None:
    """The shape of one step. The steps run along one of the first two axes, and the batch along the other."""
    axis, shape = call.settings.integer("axis"), known(call, 0)
    if axis not in (0, 1):
        raise call.settings.unreadable("axis")
    if shape is None:
        return None
    at_least(shape, 2)
    if call.settings.flag("use_sequence_length"):
        call.need(1, (shape[1 - axis],))
    return (shape[1 - axis], *shape[2:])


@operator("SequenceLast|_npx_sequence_last", defaults=_SEQUENCE)
def _sequence_last(call: Call) -> None:
    call.give(_batch_of_sequences(call))


@operator("SequenceMask|_npx_sequence_mask", defaults=_SEQUENCE | pairs("value=0"))
@operator("SequenceReverse|_npx_sequence_reverse", defaults=_SEQUENCE)
def _whole_sequences(call: Call) -> None:
    passed_through(call)
    _batch_of_sequences(call)
