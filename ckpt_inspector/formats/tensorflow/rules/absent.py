"""What the graph has and the file lacks, and the reverse."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.shapes import fits
from ....core.text import counted, listed
from ....rules import fill_missing, match_names
from ..complaints import KEY_NOT_FOUND
from ..contents import TFContents
from ..targets import is_tensorflow
from .move_collection import UNINITIALISED
from .strip_optimizer import offers_to_strip


def _is_comparable(contents: TFContents) -> bool:
    """Nameless arrays have their own finding."""
    return bool(contents.store and contents.variables) and not contents.damage and not contents.is_nameless


def _unused(contents: TFContents) -> list[str]:
    return [
        row.name for row in contents.rows if row.name not in contents.variables and row.name not in contents.requested
    ]


@check(
    "missing-variables",
    "Variables of the graph have no stored values. Saving only the trainable ones leaves out batch norm's statistics.",
    *KEY_NOT_FOUND,
    *UNINITIALISED,
)
def _detect_missing(contents: TFContents, question: Question) -> Iterator[Finding]:
    if not _is_comparable(contents):
        return
    assert contents.store
    outcome = (
        "A default Saver fails with 'not found in checkpoint', and the saved one leaves them uninitialised."
        if contents.store.is_saver_format
        else "The loader says nothing, and they keep their initial values."
    )
    variables = contents.variables
    rows = [row for row in contents.missing if row.name in variables]
    rows = [row for row in rows if not any(node in contents.restored_otherwise for node in variables[row.name].nodes)]
    training = [row.name for row in rows if row.role == "optimizer" or row.name.endswith("global_step")]
    needed = [row for row in rows if row.role != "optimizer" and not row.name.endswith("global_step")]
    if any(row.name in contents.requested for row in rows):
        outcome = "The graph's Saver fails to restore them, with 'not found in checkpoint'."
    matching = match_names.propose(contents) if needed and _unused(contents) else None
    fixes = tuple(filter(None, [matching, fill_missing.propose()]))
    if needed:
        names = tuple(row.name for row in needed)
        message = (
            f"The graph has {counted(len(names), 'variable')} that {contents.name} lacks: {listed(names)}. {outcome}"
        )
        if not matching and all(row.collection == "global" for row in needed):
            message += " None is trainable, so probably only the trainable variables were saved."
        if any(row.role == "statistic" for row in needed):
            message += " Without its moving statistics, batch norm gives wrong numbers at inference."
        yield Finding("missing-variables", "error", message, names, fixes)
    if training:
        message = f"{contents.name} lacks training state that the graph has: {listed(training)}. {outcome}"
        # A graph that was written without a Saver is given one for all its variables.
        has_own_saver = contents.graph_file and contents.graph_file.meta.saver_def.restore_op_name
        is_read = (
            not contents.requested.keys().isdisjoint(training) if has_own_saver else contents.store.is_saver_format
        )
        fixes = (fill_missing.propose(), *offers_to_strip(contents))
        yield Finding("missing-variables", "error" if is_read else "warning", message, tuple(training), fixes)


@check("unused-tensors", "Stored tensors that the graph has no variable for are never restored.")
def _detect_unused(contents: TFContents, question: Question) -> Iterator[Finding]:
    if _is_comparable(contents) and (unused := _unused(contents)):
        message = (
            f"{contents.name} holds {counted(len(unused), 'tensor')} that the graph has no variable for: "
            f"{listed(unused)}. A restore passes over them."
        )
        yield Finding("unused-tensors", "warning", message, tuple(unused))


@check(
    "variable-shape",
    "A stored tensor must have the shape of its variable.",
    Symptom(r"Assign requires shapes of both tensors to match", "Assign requires shapes of both tensors to match."),
)
def _detect_shapes(contents: TFContents, question: Question) -> Iterator[Finding]:
    variables = contents.variables
    wrong = {
        t.name: f"{t.name} is {t.dtype} {t.shape}, and the graph's is {v.dtype} {v.shape}"
        for t in contents.tensors
        # Old graphs write an unknown shape as that of a scalar.
        if (v := variables.get(t.name)) and t.stored and not fits(t.shape, v.shape or None)
    }
    if wrong:
        message = f"{contents.name} does not fit its graph: {listed(wrong.values())}."
        yield Finding("variable-shape", "error", message, tuple(wrong))


@check("absent-companion", "A Saver writes the values, and beside them the graph as PREFIX.meta.")
def _detect_companions(contents: TFContents, question: Question) -> Iterator[Finding]:
    store, graph = contents.store, contents.graph_file
    if contents.damage:
        return
    saved = sum(node.HasField("variable") for node in graph.meta.object_graph_def.nodes) if graph else 0
    if graph and store is None and (count := len(contents.variables) or saved):
        message = f"{graph.name} is a graph of {counted(count, 'variable')}, with no values beside it."
        is_loaded_whole = graph.kind == "SavedModel" and is_tensorflow(question.target)
        yield Finding("absent-companion", "error" if is_loaded_whole else "warning", message, (graph.name,))
    elif store and graph is None and store.is_saver_format and store.object_graph is None:
        message = f"{contents.name} has no graph beside it ({store.path}.meta), so its collections are unknown."
        yield Finding("absent-companion", "warning", message, (contents.name,))


@check(
    "dangling-input",
    "Every input of a node must be a node of the same graph.",
    Symptom(r"Unknown input node '\^?(?P<subject>[^':]+)", "Node 'y': Unknown input node 'fc/BiasAdd'"),
)
def _detect_dangling(contents: TFContents, question: Question) -> Iterator[Finding]:
    if graph := contents.graph_file:
        inputs = {name for sources in graph.sources.values() for name, _ in sources}
        if absent := sorted(inputs - graph.nodes.keys()):
            message = (
                f"Nodes of {graph.name} take their input from {listed(absent)}, which it does not have. It may be cut "
                "short."
            )
            yield Finding("dangling-input", "error", message, tuple(absent))
