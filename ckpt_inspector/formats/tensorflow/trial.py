"""What real TensorFlow is given, to check a checkpoint."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...analysis.samples import seeded
from ...core.dtypes import is_numeric
from ...core.graph import Graph
from ...core.shapes import InputShapes
from ...core.tensor import Tensor
from ...core.trial import Trial
from .arrays.npz_store import NpzStore
from .graphs.graph_file import GraphFile, attribute, placeholder_shape
from .graphs.tracing import ancestors
from .schema import dtype_name
from .store import Store


def trial(
    file: GraphFile | None,
    graph: Graph | None,
    store: Store | None,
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
    feeds = {}
    for name in sorted(name for name in needed if nodes[name].op == "Placeholder"):
        dtype = dtype_name(attribute(nodes[name], "dtype").type) or ""
        shape = inputs.get(name, placeholder_shape(file.meta, nodes[name]))
        if shape is None or None in shape[1:] or not is_numeric(dtype):
            return None
        feeds[name] = seeded(name, tuple(size or 1 for size in shape), dtype)
    return feeds
