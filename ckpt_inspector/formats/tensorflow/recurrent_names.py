"""The names that TensorFlow 0.12, 1.0 and 1.2 give the variables of recurrent cells."""

import re
from collections.abc import Sequence

_IN_CELL = r"((?:_cell|/gates|/candidate|/projection)/){}(?=/|$)"
_SCOPES = {
    "RNN": "rnn",
    "BiRNN": "bidirectional_rnn",
    "FW": "fw",
    "BW": "bw",
    "MultiRNNCell": "multi_rnn_cell",
    "BasicRNNCell": "basic_rnn_cell",
    "BasicLSTMCell": "basic_lstm_cell",
    "LSTMCell": "lstm_cell",
    "GRUCell": "gru_cell",
    "Gates": "gates",
    "Candidate": "candidate",
}
_KERNELS, _BIASES = ("Linear/Matrix", "W_0", "weights", "kernel"), ("Linear/Bias", "B", "biases", "bias")


def respellings(stored: Sequence[str], key: str) -> dict[str, str]:
    """The new name of each cell's variable, if spelling them as 1.2 or 1.0 does gives `key`."""
    for kernel, bias in (("kernel", "bias"), ("weights", "biases")):
        pairs = {name: new for name in stored if (new := _spelled(name, kernel, bias)) != name}
        if key in pairs.values():
            return pairs
    return {}


def _spelled(name: str, kernel: str, bias: str) -> str:
    if "cell" not in name.lower():
        return name
    name = "/".join(_SCOPES.get(part) or re.sub(r"^Cell(\d+)$", r"cell_\1", part) for part in name.split("/"))
    for olds, new in ((_KERNELS, kernel), (_BIASES, bias)):
        name = re.sub(_IN_CELL.format(f"(?:{'|'.join(olds)})"), rf"\1{new}", name)
    return name
