"""LSTM, GRU and RNN: PyTorch's own layers where those compute the same, and else a loop over the steps."""

from collections.abc import Sequence
from dataclasses import replace

from ...analysis.rearranging import concatenated, section
from ...core.tensor import Tensor
from ...translation.emitting import Refusal
from ..node import Node, Written, writes
from ..values import Value

_GATES = {"LSTM": (0, 2, 3, 1), "GRU": (1, 0, 2), "RNN": (0,)}  # where ONNX has the gates, in PyTorch's order
_USUAL = {"LSTM": ["Sigmoid", "Tanh", "Tanh"], "GRU": ["Sigmoid", "Tanh"], "RNN": ["Tanh"]}
_ACTIVATIONS = {
    "Sigmoid": "torch.sigmoid",
    "Tanh": "torch.tanh",
    "Relu": "torch.relu",
    "Softsign": "F.softsign",
    "Softplus": "F.softplus",
}

_HARD_SIGMOID = """
def hard_sigmoid_gate(x):
    return (0.2 * x + 0.5).clamp(0, 1)
"""
_PACKED = '''
def run_to_lengths(layer, x, state, lengths):
    """Runs a recurrent layer on sequences that end early. What follows an end is zeros, as is an empty one's state."""
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths.clamp(min=1).cpu(), enforce_sorted=False)
    y, state = layer(packed, state)
    y, _ = nn.utils.rnn.pad_packed_sequence(y, total_length=len(x))
    has_steps = (lengths > 0).unsqueeze(1)
    if isinstance(state, tuple):
        return y * has_steps, tuple(part * has_steps for part in state)
    return y * has_steps, state * has_steps
'''
_UNROLL = '''
def unroll(cell, x, states, lengths, is_reversed, *settings):
    """The output of a recurrent cell at each step, and its last states. What follows a sequence's end is zeros."""
    outputs = []
    for step in range(len(x))[:: -1 if is_reversed else 1]:
        updated = cell(x[step], *states, *settings)
        output = updated[0]
        if lengths is not None:
            is_running = (step < lengths).unsqueeze(1)
            updated = [torch.where(is_running, new, old) for new, old in zip(updated, states, strict=True)]
            output = torch.where(is_running, output, 0)
        outputs.append(output)
        states = updated
    if lengths is not None:
        states = [state * (lengths > 0).unsqueeze(1) for state in states]
    return torch.stack(outputs[::-1] if is_reversed else outputs), *states
'''
_CELLS = {
    "RNN": """
def rnn_cell(x, h, w, r, bias, activation):
    return [activation(F.linear(x, w) + F.linear(h, r) + sum(bias.chunk(2)))]
""",
    "GRU": """
def gru_cell(x, h, w, r, bias, gate, activation, resets_after):
    input_bias, hidden_bias = bias.chunk(2)
    update, reset, new = F.linear(x, w, input_bias).chunk(3, 1)
    matrices, biases = r.chunk(3), hidden_bias.chunk(3)
    update = gate(update + F.linear(h, matrices[0], biases[0]))
    reset = gate(reset + F.linear(h, matrices[1], biases[1]))
    if resets_after:
        new = new + reset * F.linear(h, matrices[2], biases[2])
    else:
        new = new + F.linear(reset * h, matrices[2], biases[2])
    return [(1 - update) * activation(new) + update * h]
""",
    "LSTM": """
def lstm_cell(x, h, c, w, r, bias, gate, activation, output_activation, peepholes):
    enter, show, keep, new = (F.linear(x, w) + F.linear(h, r) + sum(bias.chunk(2))).chunk(4, 1)
    to_enter, to_show, to_keep = (0, 0, 0) if peepholes is None else peepholes.chunk(3)
    c = gate(keep + to_keep * c) * c + gate(enter + to_enter * c) * activation(new)
    return [gate(show + to_show * c) * output_activation(c), c]
""",
}


@writes("LSTM", "GRU", "RNN")
def recurrent(n: Node) -> Written:
    direction = n.attribute("direction", "forward")
    backwards = [False, True] if direction == "bidirectional" else [direction == "reverse"]
    activations = n.attribute("activations") or _USUAL[n.op] * len(backwards)
    hidden = n.attribute("hidden_size") or (n.inputs[2].shape or [None])[-1]
    if n.attribute("input_forget") or not hidden:
        raise Refusal("has no translation with input_forget" if hidden else "needs to know its hidden size")
    is_batch_first = n.attribute("layout", 0)
    x, *initial = (
        value and (n.let(f"{value}.transpose(0, 1)") if is_batch_first else value.code)
        for value in (n.input(index) for index in (0, 5, 6)[: 2 + (n.op == "LSTM")])
    )
    zeros = f"{x}.new_zeros({len(backwards)}, {x}.shape[1], {hidden})"
    states = [state or zeros for state in initial]
    if _is_layer(n, direction, activations):
        layer = _layer(n, hidden, len(backwards), activations)
        y, *last = _called(n, layer, f"{x}", states if any(initial) else [], len(backwards))
    else:
        y, *last = _unrolled(n, f"{x}", states, backwards, activations, hidden)
    if is_batch_first:
        y, last = f"{y}.permute(2, 0, 1, 3)", [f"{state}.transpose(0, 1)" for state in last]
    return [y, *last]


def _is_layer(n: Node, direction: str, activations: list[str]) -> bool:
    """A layer holds rearranged copies, which would part in training from a weight that something else reads."""
    weights = [value for value in map(n.input, (1, 2, 3)) if value]
    if not all(value.tensor and value.origin != "derived" and n.scope.is_alone(value) for value in weights):
        return False
    usual = ["Relu"] if n.op == "RNN" and activations[0] == "Relu" else _USUAL[n.op]
    is_usual = activations == usual * (2 if direction == "bidirectional" else 1)
    resets_after = n.op != "GRU" or n.attribute("linear_before_reset", 0)
    return bool(is_usual and resets_after and direction != "reverse" and n.input(7) is None)


def _layer(n: Node, hidden: int, directions: int, activations: list[str]) -> str:
    def reordered(value: Value, direction: int, first_gate: int = 0) -> Tensor:
        assert value.tensor and value.shape
        one = section(value.tensor, 0, direction, 1)
        gates = concatenated([section(one, 1, (first_gate + gate) * hidden, hidden) for gate in _GATES[n.op]], 1)
        return replace(gates, shape=(gates.shape or ())[1:])

    w, r, bias = n.inputs[1], n.inputs[2], n.input(3)
    rows = len(_GATES[n.op]) * hidden
    if w.rank != 3 or (w.shape or ())[:2] != (directions, rows) or r.shape != (directions, rows, hidden):
        raise Refusal("has weights that do not fit its hidden size")
    if bias and bias.shape != (directions, 2 * rows):
        raise Refusal("has a bias that does not fit its hidden size")
    held: dict[str, Tensor] = {}
    for direction, suffix in enumerate(("l0", "l0_reverse")[:directions]):
        held |= {f"weight_ih_{suffix}": reordered(w, direction), f"weight_hh_{suffix}": reordered(r, direction)}
        if bias:
            held[f"bias_ih_{suffix}"] = reordered(bias, direction)
            held[f"bias_hh_{suffix}"] = reordered(bias, direction, len(_GATES[n.op]))
    options = {
        'nonlinearity="relu"': activations[0] == "Relu",
        "bias=False": bias is None,
        "bidirectional=True": directions == 2,
    }
    arguments = [str((w.shape or ())[2]), str(hidden), *(option for option, is_set in options.items() if is_set)]
    return n.layer(f"nn.{n.op}({', '.join(arguments)})", **held)


def _called(n: Node, layer: str, x: str, states: Sequence[str], directions: int) -> list[str]:
    y, h, c = (n.variable("", hint=hint).code for hint in ("sequence", "hidden", "cell"))
    state = f"({', '.join(states)})" if states else "None"
    if lengths := n.input(4):
        call = f"{n.helper(_PACKED)}({layer}, {x}, {state}, {lengths})"
    else:
        call = f"{layer}({x}, {state})" if states else f"{layer}({x})"
    n.line(f"{y}, {f'({h}, {c})' if n.op == 'LSTM' else h} = {call}")
    sequence = f"{y}.unsqueeze(1)" if directions == 1 else f"{y}.unflatten(2, (2, -1)).transpose(1, 2)"
    return [sequence, h, c] if n.op == "LSTM" else [sequence, h]


def _unrolled(
    n: Node, x: str, states: Sequence[str], backwards: Sequence[bool], activations: Sequence[str], hidden: int
) -> list[str]:
    count, runs = len(_USUAL[n.op]), []
    if len(activations) < count * len(backwards):
        raise Refusal("has too few activations")
    for k, is_reversed in enumerate(backwards):
        bias, peepholes = n.input(3), n.input(7)
        settings = [
            f"{n.inputs[1]}[{k}]",
            f"{n.inputs[2]}[{k}]",
            f"{bias}[{k}]" if bias else f"{x}.new_zeros({2 * len(_GATES[n.op]) * hidden})",
            *(_activation(n, name) for name in activations[k * count : (k + 1) * count]),
        ]
        if n.op == "GRU":
            settings.append(str(bool(n.attribute("linear_before_reset"))))
        if n.op == "LSTM":
            settings.append(f"{peepholes}[{k}]" if peepholes else "None")
        initial = ", ".join(f"{state}[{k}]" for state in states)
        arguments = f"{n.helper(_CELLS[n.op])}, {x}, [{initial}], {n.input(4)}, {is_reversed}, {', '.join(settings)}"
        runs.append(n.let(f"{n.helper(_UNROLL)}({arguments})", "backward" if is_reversed else "forward"))
    parts = [", ".join(f"{run}[{index}]" for run in runs) for index in range(1 + len(states))]
    return [f"torch.stack([{parts[0]}], 1)", *(f"torch.stack([{part}])" for part in parts[1:])]


def _activation(n: Node, name: str) -> str:
    if name == "HardSigmoid":
        return n.helper(_HARD_SIGMOID)
    if name not in _ACTIVATIONS:
        raise Refusal(f"has no translation with the activation {name}")
    return _ACTIVATIONS[name]
