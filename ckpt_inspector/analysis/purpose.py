"""Tells the matrices that training must change from those that may well hold one value throughout."""

import re
from collections.abc import Iterator, Mapping

from ..core.capabilities import output_axis_of
from ..core.contents import Contents
from ..core.graph import Graph
from ..core.tensor import Tensor

# Keras 3 numbers the variables of a recurrent cell, and the third is its bias.
_BIAS_OR_STATE = re.compile(
    r"(?:bias(?:es)?(?:_[a-z]{1,2}\d*|_reverse)*|mask|(?<![a-z])(?:b|[hc]_?0|state)|initial_[hc]|cell/vars/2)(?:[_:]\d+)*$",
    re.IGNORECASE,
)
_RESAMPLING = re.compile(r"up_?sampl|deconv|conv\w*transpose|backpropinput|pool|blur", re.IGNORECASE)
_RECURRENT = ("LSTM", "GRU", "RNN")


def is_matrix(row: Tensor) -> bool:
    return sum(size > 1 for size in row.shape or ()) > 1


def learnt_matrices(contents: Contents, values: Mapping[str, float]) -> set[str]:
    """Of the tensors that hold these values throughout, the ones for which that is a fault."""
    rows = {name: row for name in values if is_matrix(row := contents.by_name[name])}
    learnt = {name for name in rows if not _BIAS_OR_STATE.search(name)}
    # A kernel of ones repeats or sums its inputs, if it works on each channel alone or is there to resample.
    filters = {name for name in learnt if values[name] and len(rows[name].shape or ()) > 2}
    for name in filters:
        shape = rows[name].shape or ()
        if 1 in (shape[:2] if output_axis_of(contents) == 0 else shape[-2:]) or _RESAMPLING.search(name):
            learnt.remove(name)
    for name, op, position in _uses(contents.graph) if learnt and contents.graph else ():
        if name in learnt:
            # ONNX gives a recurrent operator two weights of rank 3, and then its biases and start states.
            is_extra = (
                op in _RECURRENT and not output_axis_of(contents) and (position > 1 or len(rows[name].shape or ()) == 2)
            )
            if is_extra or op == "Expand" or (name in filters and _RESAMPLING.search(op)):
                learnt.remove(name)
    return learnt


def _uses(graph: Graph) -> Iterator[tuple[str, str, int]]:
    """Each tensor with an operator that takes it, and its position among that operator's tensors."""
    for node in graph.nodes:
        sources = (graph.nodes[edge.node] for edge in node.inputs if 0 <= edge.node < len(graph.nodes))
        names = [*node.tensors, *(name for source in sources if source.kind == "parameter" for name in source.tensors)]
        yield from ((name, node.op, position) for position, name in enumerate(names))
