"""Variables that a default Saver leaves out, and `move-collection`."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding, Fix
from ....core.options import Help, Match, Names
from ....core.options import pick as pick_rows
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..graphs.graph_file import node_name
from ..graphs.variables import COLLECTIONS, VARIABLE_COLLECTIONS, set_collection, variable_defs

TRAINING_WARNING = (
    "If training goes on, an optimizer and weight decay will change trainable variables: move them back to global "
    "once they are restored."
)
_HOMES = {"trainable": ("variables", "trainable_variables"), "global": ("variables",), "local": ("local_variables",)}


def _move_in(meta: Message, nodes: Collection[str], to: str) -> None:
    others = (name for name in VARIABLE_COLLECTIONS if next(variable_defs(meta, name), None) is not None)
    entries = {name: list(variable_defs(meta, name)) for name in (*COLLECTIONS.values(), *others)}
    moved: dict[str, Message] = {}
    for definition in (definition for definitions in entries.values() for definition in definitions):
        if (node := node_name(definition.variable_name)) in nodes:
            definition.trainable = to == "trainable"
            moved.setdefault(node, definition)
    for name, definitions in entries.items():
        present = {node_name(definition.variable_name) for definition in definitions}
        if name in _HOMES[to]:
            definitions += [definition for node, definition in moved.items() if node not in present]
        elif name in COLLECTIONS.values():
            definitions = [d for d in definitions if node_name(d.variable_name) not in nodes]
        set_collection(meta, name, definitions)


def convert_global_variables(contents: TFContents) -> Iterator[Fix]:
    """Make the stored variables that are only global trainable, optimizer state and step counters apart."""
    graph = contents.graph_file
    names = [
        row.name
        for row in contents.rows
        if row.stored and row.collection == "global" and row.role != "optimizer" and "int" not in (row.dtype or "")
    ]
    if names and graph and not graph.meta.HasField("object_graph_def"):
        note = f"Makes {counted(len(names), 'variable')} trainable. {TRAINING_WARNING}"
        yield move_collection_fix.propose("Convert global variables", note, names=names, to="trainable")


UNINITIALISED = (
    Symptom(
        r"Attempting to use uninitialized value (?P<subject>[^\s\]]+)",
        "FailedPreconditionError: Attempting to use uninitialized value input_mean",
    ),
    Symptom(
        r"(?:Could not find variable|Error while reading resource variable) (?P<subject>\S+?)\.? ",
        "FailedPreconditionError: Could not find variable input_mean. This could mean that the variable has been "
        "deleted.",
    ),
)


@remedy(
    "move-collection",
    "Move to another collection",
    "Makes variables of the graph trainable, global or local. The stored values stay as they are.",
    "review",
    shortcuts=convert_global_variables,
    topic="Tensors",
)
def move_collection_fix(
    contents: TFContents,
    *,
    names: Names = None,
    match: Match = None,
    to: Annotated[str, Help("Their new collection.", COLLECTIONS, label="Move to")],
) -> Edit[TFContents]:
    graph = contents.graph_file
    if graph is None or graph.kind == "GraphDef":
        raise FixRefusedError(
            "collections are kept in a .meta graph, and this checkpoint has none. Where the graph is built in code, no "
            "edit to a file changes a collection: diagnose() gives code that restores every variable by name."
        )
    if graph.meta.HasField("object_graph_def"):
        raise FixRefusedError("a TensorFlow 2 SavedModel has no collections. Set `trainable` in the model's code.")
    if names is None and match is None:
        raise OptionError("say which variables to move, with 'names' or 'match'.")
    # A name is understood with or without its `:0`.
    spellings = {
        s: name for name in contents.variables for s in (name.removesuffix(":0"), f"{name.removesuffix(':0')}:0")
    }
    rows = [replace(contents.tensor(name), name=spelling) for spelling, name in spellings.items()]
    picked = dict.fromkeys(spellings[spelling] for spelling in pick_rows(rows, names, match))
    moving = [name for name in picked if contents.variables[name].collection != to]
    if not moving:
        return Edit(contents)
    nodes = {node for name in moving for node in contents.variables[name].nodes}
    changes = [f"Made {counted(len(moving), 'variable')} {to}: {listed(moving, 12)}."]
    if to == "trainable" and any(contents.tensor(name).role == "statistic" for name in moving):
        changes.append(TRAINING_WARNING)
    return Edit(replace(contents, graph_file=graph.edited(lambda meta: _move_in(meta, nodes, to))), changes)


@check(
    "local-variables",
    "A default Saver covers GLOBAL_VARIABLES only, so local variables stay uninitialised after a restore.",
    *UNINITIALISED,
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    stored = [row.name for row in contents.rows if row.collection == "local" and row.stored]
    if stored:
        message = (
            f"{contents.name} stores {listed(stored)}, which the graph lists as local. A default Saver neither "
            "restores nor saves local variables, and local_variables_initializer resets them."
        )
        fix = move_collection_fix.propose("Make them global", names=stored, to="global")
        yield Finding("local-variables", "warning", message, tuple(stored), (fix,))
    if unsaved := [row.name for row in contents.rows if row.collection == "local" and not row.stored]:
        message = (
            f"The local variables {listed(unsaved)} are not in {contents.name}, as is normal. "
            "Run local_variables_initializer() before anything that reads them."
        )
        yield Finding("local-variables", "warning" if question.reported else "info", message, tuple(unsaved))
