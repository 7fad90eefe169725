"""The share of a checkpoint that is optimizer state, and `strip-optimizer`."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.findings import Finding, Fix, Severity
from ....core.losses import Loss
from ....core.rules import Edit, Question, Symptom, check
from ....core.text import counted, format_bytes, listed
from ....rules import by_format
from ....wire.protobuf import Message, copied
from ..contents import TFContents
from ..edits.removal import remove_variables
from ..edits.saved_objects import are_captured, remove_objects
from ..graphs.graph_file import GraphFile
from ..graphs.saver import restored_keys
from ..graphs.variables import graph_variables
from ..objects import Objects, empty_objects
from ..store import TensorStore
from ..targets import is_tensorflow

_LOSS = "The optimizer's state: training that goes on from here starts its optimizer afresh."
_BOUND = (
    "The functions of this graph use the optimizer's variables, so those cannot be removed. Save the model again "
    "without its optimizer (in Keras: model.export, or include_optimizer=False)."
)
_LAST_WITH_KERAS_2 = (2, 15)


def _is_bound(contents: TFContents) -> bool:
    graph, tracked = contents.graph_file, contents.store and contents.store.object_graph
    if graph is None or tracked is None:
        return False
    if not graph.meta.HasField("object_graph_def") or len(graph.metas) > 1:
        return True
    objects = Objects(tracked)
    numbers, variables = objects.only_optimizers(), contents.variables
    has_nodes = all(key in variables and variables[key].nodes for key in objects.keys(numbers))
    return not has_nodes or are_captured(graph.meta, numbers)


def offers_to_strip(contents: TFContents) -> tuple[Fix, ...]:
    return (strip_optimizer_fix.propose("", _LOSS),) if contents.optimizer_names and not _is_bound(contents) else ()


def _strip_graph(graph: GraphFile, names: Collection[str]) -> tuple[GraphFile, list[Loss]]:
    keys = {name.removesuffix(":0") for name in names}
    lost: list[str] = []

    def strip(meta: Message) -> None:
        restored = restored_keys(meta)
        variables = graph_variables(meta).values()
        if nodes := {node for v in variables for node in v.nodes if v.key in keys or restored.get(node) in keys}:
            lost.extend(remove_variables(meta, nodes))

    edited = graph.edited(strip)
    return edited, [Loss("object", "The entries {}, which as signatures need the optimizer.", lost)] if lost else []


def _strip_objects(contents: TFContents, store: TensorStore) -> tuple[TFContents, list[Loss]]:
    objects = Objects(store.object_graph)
    parameters = objects.parameters()
    if parameters and parameters.isdisjoint(objects.kept):
        raise FixRefusedError(
            "the model's weights are reached only through the optimizer, so they would go with it. "
            "Save a checkpoint that includes the model, or convert this one to another format."
        )
    stranded = objects.keys(sorted(parameters - objects.kept))
    stripped = replace(contents.without(set(stranded)), store=replace(store, object_graph=objects.without_optimizers()))
    return stripped, [Loss("tensor", "The weights {}, which only the optimizer led to.", stranded)] if stranded else []


def _strip_saved_model(contents: TFContents, graph: GraphFile, store: TensorStore) -> TFContents:
    objects, tracked = Objects(store.object_graph), copied(store.object_graph)
    numbers = objects.only_optimizers()
    keys = set(objects.keys(numbers))
    nodes = {node for key in keys for node in contents.variables[key].nodes}
    empty_objects(tracked, numbers)
    edited = graph.edited(lambda meta: remove_objects(meta, numbers, nodes, tracked))
    return replace(contents.without(keys), graph_file=edited, store=replace(store, object_graph=tracked))


@by_format.strip_optimizer_fix.with_edit(
    title="Strip the optimizer",
    explanation="Removes the optimizer's slots and counters from the tensors and the graph. Weights, batch-norm "
    "statistics, moving averages and global_step stay.",
)
def strip_optimizer_fix(contents: TFContents) -> Edit[TFContents]:
    names, graph, store = contents.optimizer_names, contents.graph_file, contents.store
    if not names:
        return Edit(contents)
    if _is_bound(contents):
        raise FixRefusedError(_BOUND)
    rows = [row for row in contents.rows if row.name in names]
    if len(rows) == len(contents.rows):
        raise FixRefusedError("it holds nothing but optimizer state. The model's weights are in another file.")
    size = format_bytes(sum(row.nbytes or 0 for row in rows))
    changes = [f"Removed {counted(len(rows), 'optimizer variable')} ({size}): {listed(row.name for row in rows)}."]
    stripped, losses = contents.without(names), list[Loss]()
    if graph and store and store.object_graph is not None:
        stripped = _strip_saved_model(contents, graph, store)
    elif graph:
        edited, losses = _strip_graph(graph, names)
        stripped = replace(stripped, graph_file=edited)
        if count := sum(
            len(a.graph_def.node) - len(b.graph_def.node) for a, b in zip(graph.metas, edited.metas, strict=True)
        ):
            changes.append(f"Removed {counted(count, 'node')} from {graph.name}: those variables and what used them.")
    elif store and store.object_graph is not None:
        stripped, losses = _strip_objects(stripped, store)
    return Edit(
        stripped,
        changes,
        [Loss("tensor", _LOSS.replace(":", " {}:", 1), (row.name for row in rows if row.stored)), *losses],
    )


@check(
    "optimizer-state",
    "A training checkpoint also holds the optimizer's variables, for which an inference model has no place.",
    Symptom(
        r"The name \\?['\"](?P<subject>[^'\":]+):0\\?['\"] refers to a Tensor which does not exist",
        "KeyError: \"The name 'beta1_power:0' refers to a Tensor which does not exist.\"",
    ),
    Symptom(
        r"Unresolved object in checkpoint|Value in checkpoint could not be found in the restored object",
        "AssertionError: Unresolved object in checkpoint (root).optimizer.iter",
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    state = [tensor for tensor in contents.tensors if tensor.name in contents.optimizer_names]
    if not state:
        return
    size, total = (sum(tensor.nbytes or 0 for tensor in tensors) for tensors in (state, contents.tensors))
    message = (
        f"{size / (total or 1):.0%} of {contents.name} is optimizer state: {format_bytes(size)} in "
        f"{counted(len(state), 'tensor')}. It is needed only to go on training."
    )
    if question.reported:
        message += " The model that was being restored has no such optimizer, so these values have nowhere to go."
    fixes = offers_to_strip(contents)
    if not fixes:
        message += f" {_BOUND}"
    names = tuple(tensor.name.removesuffix(":0") if question.reported else tensor.name for tensor in state)
    yield Finding("optimizer-state", "warning" if question.reported else "info", message, names, fixes)


@check(
    "optimizer-slots",
    "A SavedModel with the slots of a Keras 2 optimizer needs Keras 2 to be loaded, even only to predict.",
    Symptom(
        r"object has no attribute 'add_slot'",
        "AttributeError: '_UserObject' object has no attribute 'add_slot'",
        ("tensorflow-2",),
    ),
)
def _detect_slots(contents: TFContents, question: Question) -> Iterator[Finding]:
    """tf.saved_model.load has the optimizer make its own slots. It knows TensorFlow 1's, and Keras 2 adds its own."""
    graph, target = contents.graph_file, question.target
    kinds = (
        {n.user_object.identifier for n in graph.meta.object_graph_def.nodes if n.slot_variables} if graph else set()
    )
    has_keras_2 = target is not None and target.version != (2,) and target.version[:2] <= _LAST_WITH_KERAS_2
    if "optimizer" in kinds and not has_keras_2:
        message = (
            f"{contents.name} holds the slots of a Keras 2 optimizer. From TensorFlow 2.16 on, tf.saved_model.load "
            "fails on them with 'no attribute add_slot', unless the package tf_keras is installed."
        )
        fixes = offers_to_strip(contents)
        message += "" if fixes else f" {_BOUND}"
        severity: Severity = "error" if is_tensorflow(target) else "warning"
        yield Finding("optimizer-slots", severity, message, (contents.name,), fixes)
