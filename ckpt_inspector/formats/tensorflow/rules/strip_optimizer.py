"""The share of a checkpoint that is optimizer state, and `strip-optimizer`."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.rules import Check, Edit, Question, Remedy, Symptom
from ....core.text import counted, format_bytes, listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..graph_file import GraphFile
from ..objects import Objects
from ..removal import remove_variables
from ..saver import restored_keys
from ..store import Store
from ..variables import graph_variables

_LOSS = "The optimizer's state: training that goes on from here starts its optimizer afresh."
_BOUND = (
    "This graph refers to the optimizer's variables through its saved objects and functions, which cannot be edited "
    "safely. Save the model again without its optimizer (in Keras: model.export, or include_optimizer=False)."
)


def _is_bound(contents: TFContents) -> bool:
    return bool(contents.graph_file and contents.store and contents.store.object_graph is not None)


def _strip_graph(graph: GraphFile, names: Collection[str]) -> tuple[GraphFile, list[str]]:
    keys = {name.removesuffix(":0") for name in names}
    lost: list[str] = []

    def strip(meta: Message) -> None:
        restored = restored_keys(meta)
        variables = graph_variables(meta).values()
        if nodes := {node for v in variables for node in v.nodes if v.key in keys or restored.get(node) in keys}:
            lost.extend(remove_variables(meta, nodes))

    edited = graph.edited(strip)
    return edited, [f"Entries of signatures that need the optimizer: {listed(lost, 12)}."] if lost else []


def _strip_objects(contents: TFContents, store: Store) -> tuple[TFContents, list[str]]:
    objects = Objects(store.object_graph)
    parameters = objects.parameters()
    if parameters and parameters.isdisjoint(objects.kept):
        raise FixRefusedError(
            "the model's weights are reached only through the optimizer, so they would go with it. "
            "Save a checkpoint that includes the model, or convert this one to another format."
        )
    stranded = objects.keys(sorted(parameters - objects.kept))
    stripped = replace(contents.without(set(stranded)), store=replace(store, object_graph=objects.without_optimizers()))
    return stripped, [f"Weights that only the optimizer led to: {listed(stranded, 12)}."] if stranded else []


def _strip(contents: TFContents) -> Edit[TFContents]:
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
    stripped, losses = contents.without(names), list[str]()
    if graph:
        edited, losses = _strip_graph(graph, names)
        stripped = replace(stripped, graph_file=edited)
        if count := sum(
            len(a.graph_def.node) - len(b.graph_def.node) for a, b in zip(graph.metas, edited.metas, strict=True)
        ):
            changes.append(f"Removed {counted(count, 'node')} from {graph.name}: those variables and what used them.")
    elif store and store.object_graph is not None:
        stripped, losses = _strip_objects(stripped, store)
    return Edit(stripped, changes, [_LOSS, *losses])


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
    fixes = () if _is_bound(contents) else (STRIP_OPTIMIZER.propose("", _LOSS),)
    if not fixes:
        message += f" {_BOUND}"
    names = tuple(tensor.name.removesuffix(":0") if question.reported else tensor.name for tensor in state)
    yield Finding("optimizer-state", "warning" if question.reported else "info", message, names, fixes)


STRIP_OPTIMIZER = Remedy(
    "strip-optimizer",
    "Strip the optimizer",
    "Removes the optimizer's slots and counters from the tensors and the graph. Weights, batch-norm statistics, "
    "moving averages and global_step stay.",
    "lossy",
    _strip,
)
CHECKS = (
    Check(
        "optimizer-state",
        "A training checkpoint also holds the optimizer's variables, for which an inference model has no place.",
        _detect,
        (
            Symptom(
                r"The name \\?['\"](?P<subject>[^'\":]+):0\\?['\"] refers to a Tensor which does not exist",
                "KeyError: \"The name 'beta1_power:0' refers to a Tensor which does not exist.\"",
            ),
            Symptom(
                r"Unresolved object in checkpoint|Value in checkpoint could not be found in the restored object",
                "AssertionError: Unresolved object in checkpoint (root).optimizer.iter",
            ),
        ),
    ),
)
REMEDIES = (STRIP_OPTIMIZER,)
