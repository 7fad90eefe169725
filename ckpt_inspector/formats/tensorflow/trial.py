"""What real TensorFlow is given, to check a checkpoint."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...analysis.samples import seeded_inputs
from ...core.graph import Graph
from ...core.shapes import InputShapes
from ...core.tensor import Tensor
from ...core.trial import Trial
from .arrays.npz_store import NpzStore
from .graphs.attributes import input_spec
from .graphs.graph_file import GraphFile
from .graphs.tracing import ancestors
from .store import TensorStore


def trial(
    file: GraphFile | None,
    graph: Graph | None,
    store: TensorStore | None,
    tensors: Sequence[Tensor],
    unstored: set[str],
    inputs: InputShapes,
) -> Trial:
    """`unstored` are the nodes of the variables that have no values."""
    ends = [(graph.nodes[edge.node].name, edge.output) for edge in graph.outputs] if graph else []
    return Trial.beside(
        __file__,
        _feeds(file, [name for name, _ in ends], unstored, inputs) if file and ends else None,
        store=store and store.path,
        is_saver_format=bool(store and store.is_saver_format),
        is_npz=isinstance(store, NpzStore),
        is_pickled=isinstance(store, NpzStore) and store.is_pickled(tensors),
        graph=file and file.name,
        kind=file and file.kind,
        is_text=bool(file and file.is_text),
        is_object_model=bool(file and file.meta.HasField("object_graph_def")),
        tags=list(file.meta.meta_info_def.tags) if file else [],
        fetches=[f"{name}:{output}" for name, output in ends],
    )


def _feeds(
    file: GraphFile, outputs: list[str], unstored: set[str], inputs: InputShapes
) -> dict[str, NDArray[Any]] | None:
    """None unless the outputs follow from stored variables and placeholders of known sizes, the batch aside."""
    nodes = file.nodes
    needed = ancestors(nodes, outputs)
    if needed & unstored or any("Queue" in nodes[name].op for name in needed):
        return None
    placeholders = (nodes[name] for name in sorted(needed) if nodes[name].op == "Placeholder")
    return seeded_inputs((input_spec(file.meta, node) for node in placeholders), inputs)
