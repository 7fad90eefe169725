"""Variables that were never restored, and `freeze`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding
from ....core.losses import Loss
from ....core.options import Help
from ....core.rules import Edit, Question, check, remedy
from ....core.text import counted, format_bytes, listed, suggestion
from ....wire.protobuf import MOST_MESSAGE_BYTES
from ..contents import TFContents
from ..edits.freezing import frozen, table_initializers
from ..graphs import saver
from ..graphs.graph_file import GraphFile, node_name
from ..graphs.tracing import ancestors
from ..graphs.variables import VARIABLE_OPS
from .move_collection import UNINITIALISED


@remedy(
    "freeze",
    "Freeze",
    "Writes one GraphDef that holds what the outputs need, with the variables as constants.",
    "lossy",
    topic="Graph",
)
def freeze_fix(
    contents: TFContents,
    *,
    outputs: Annotated[
        list[str] | None,
        Help("The nodes to compute; left out, the signatures' outputs or the graph's ends.", label="Output nodes"),
    ] = None,
) -> Edit[TFContents]:
    graph = contents.graph_file
    if graph is None or contents.graph is None:
        raise FixRefusedError("there is no graph to freeze.")
    if graph.meta.HasField("object_graph_def"):
        raise FixRefusedError(
            "a TensorFlow 2 SavedModel reads its variables inside functions. Use convert_variables_to_constants_v2."
        )
    names = list(map(node_name, outputs or ())) or [contents.graph.nodes[e.node].name for e in contents.graph.outputs]
    for name in names:
        if name not in graph.nodes:
            raise OptionError(f"the graph has no node {name!r}. {suggestion(name, graph.nodes)}")
    if not names:
        raise OptionError("say which nodes are the results, with 'outputs'.")
    kept = ancestors(graph.nodes, names)
    restored = saver.restored_otherwise(graph.meta) & kept
    if filled := sorted(name for name in restored if graph.nodes[name].op not in VARIABLE_OPS):
        raise FixRefusedError(
            f"the outputs need {listed(filled)}: the Saver restores the entries of such a table or iterator, and a "
            "frozen graph would have none. Choose outputs that do without it, or keep the checkpoint."
        )
    initializers = table_initializers(graph.nodes, kept)
    kept |= ancestors(graph.nodes, initializers)
    if contents.is_frozen and not contents.variables and len(kept) == len(graph.nodes):
        return Edit(contents)
    used = {
        name: v
        for name, v in contents.variables.items()
        if contents.tensor(name).stored and not kept.isdisjoint(v.nodes)
    }
    if (size := sum(contents.tensor(name).nbytes or 0 for name in used)) > MOST_MESSAGE_BYTES:
        raise FixRefusedError(f"the weights take {format_bytes(size)}, and a GraphDef cannot exceed 2 GiB.")
    values, held = {n: contents.tensor(name) for name, v in used.items() for n in v.nodes}, dict(graph.held)
    message, updates = frozen(graph.meta, [*names, *initializers], values, held)
    path = PurePosixPath(graph.name)
    name = f"{path.parent.name or path.stem.removesuffix('.ckpt')}-frozen.pb"
    file = (
        replace(graph, message=message, unedited=None, held=held)
        if contents.is_frozen
        else GraphFile(name, "GraphDef", message, held=held)
    )
    changes = [
        f"Made {counted(len(used), 'variable')} constant, in {file.name}.",
        f"Kept the {counted(len(kept), 'node')} of {len(graph.nodes):,} that {listed(names)} "
        f"{'needs' if len(names) == 1 else 'need'}.",
    ]
    losses = [
        Loss("behaviour", "The Saver, and all that the outputs {} do not need: training cannot go on.", names),
        Loss("behaviour", "The updates {}, which now store nothing.", updates),
        Loss(
            "behaviour",
            "The filling of tables on loading: run {} once after the import, with any file that it reads in place.",
            [] if contents.is_frozen else initializers,
        ),
    ]
    return Edit(contents.with_frozen_graph(file), changes, [loss for loss in losses if loss.names])


@check(
    "not-restored",
    "A graph holds no values for its variables until a checkpoint is restored, or the graph is frozen.",
    *UNINITIALISED,
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    row = contents.by_name.get(contents.native_name(question.subject))
    if question.reported and row and row.stored and row.collection != "local":
        message = (
            f"{row.name} is in {contents.name}, so it was read before any restore. Importing a graph gives its "
            "variables no values: restore the checkpoint, or freeze the values into the graph."
        )
        yield Finding(
            "not-restored",
            "warning",
            message,
            (question.subject,),
            (freeze_fix.propose(),) if contents.graph_file else (),
        )
