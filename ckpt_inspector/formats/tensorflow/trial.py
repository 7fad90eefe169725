"""What real TensorFlow is given, to check a checkpoint."""

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ...analysis.samples import seeded
from ...core.dtypes import is_numeric
from ...core.shapes import InputShapes
from ...core.trial import Trial
from .graph_file import attribute, placeholder_shape
from .npz_store import NpzStore
from .schema import dtype_name
from .tracing import ancestors

if TYPE_CHECKING:
    from .contents import TFContents


def trial(contents: "TFContents", inputs: InputShapes) -> Trial:
    file, store, graph = contents.graph_file, contents.store, contents.graph
    ends = [(graph.nodes[edge.node].name, edge.output) for edge in graph.outputs] if graph else []
    return Trial.beside(
        __file__,
        _feeds(contents, [name for name, _ in ends], inputs),
        store=store and store.path,
        is_saver_format=bool(store and store.is_saver_format),
        is_npz=isinstance(store, NpzStore),
        is_pickled=isinstance(store, NpzStore) and store.is_pickled(contents.tensors),
        graph=file and file.name,
        kind=file and file.kind,
        is_text=bool(file and file.is_text),
        is_object_model=bool(file and file.meta.HasField("object_graph_def")),
        tags=list(file.meta.meta_info_def.tags) if file else [],
        fetches=[f"{name}:{output}" for name, output in ends],
    )


def _feeds(contents: "TFContents", outputs: list[str], inputs: InputShapes) -> dict[str, NDArray[Any]] | None:
    """None unless the outputs follow from stored variables and placeholders of known sizes, the batch aside."""
    if contents.graph_file is None or not outputs:
        return None
    nodes = contents.graph_file.nodes
    needed = ancestors(nodes, outputs)
    unstored = (v for name, v in contents.variables.items() if not contents.tensor(name).stored)
    if any(not needed.isdisjoint(v.nodes) for v in unstored) or any("Queue" in nodes[name].op for name in needed):
        return None
    feeds = {}
    for name in sorted(name for name in needed if nodes[name].op == "Placeholder"):
        dtype = dtype_name(attribute(nodes[name], "dtype").type) or ""
        shape = inputs.get(name, placeholder_shape(contents.graph_file.meta, nodes[name]))
        if shape is None or None in shape[1:] or not is_numeric(dtype):
            return None
        feeds[name] = seeded(name, tuple(size or 1 for size in shape), dtype)
    return feeds
