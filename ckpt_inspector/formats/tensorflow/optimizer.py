"""Which rows are optimizer state, and which parameter each belongs to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...wire.protobuf import Message
from .graphs.graph_file import node_name, nodes_by_name
from .graphs.saver import RESTORE_OPS
from .graphs.tracing import origin
from .graphs.variables import Variable, variable_defs
from .objects import Objects

_APPLY_OP = re.compile(r"(?:Resource)?(?:Sparse)?Apply[A-Z]")
_WRITING_OP = re.compile(r"Assign|(?:Resource)?Scatter")
_CALL_OPS = frozenset({"If", "While", "Case", "StatefulPartitionedCall"})

# The last part of a name: below a parameter, anywhere, and never.
_SLOT = re.compile(
    r"(?:Adam|AdamW|AdaMax|Nadam|LazyAdam|Momentum|MomentumW|LARSMomentum|RMSProp|Adagrad|AdagradDA|ProximalAdagrad"
    r"|Adadelta|Ftrl|AddSignOptimizer|PowerSignOptimizer|adam_m|adam_v)(?:_\d+)*"
)
_SHARED = re.compile(r"beta[12]_power(?:_\d+)*")
_NEVER = re.compile(r"(?:global_step|ExponentialMovingAverage|moving_mean|moving_variance)(?:_\d+)*")
# Keras in a graph puts everything below the optimizer's name: `training/Adam/iter`, `training/Adam/fc/kernel/m`.
_KERAS = re.compile(
    r"(?:^|/)(?:Adam|Adamax|Nadam|SGD|RMSprop|Adagrad|Adadelta|Ftrl)(?:_\d+)?/(?:"
    r"(?P<setting>iter|iterations|learning_rate|lr|decay|beta_[12]|momentum|rho|momentum_cache|learning_rate_power"
    r"|l[12]_regularization_strength)(?:_\d+)?"
    r"|(?P<parameter>.+)/(?P<slot>m|v|vhat|momentum|rms|mg|accumulator|accum_grad|accum_var|linear))$"
)
# A part of every name that the patterns above accept, and many times quicker to look for.
_HINT = re.compile(r"Ada|ada|Momentum|RMS|Ftrl|SGD|Sign|_power")


class OptimizerRow(NamedTuple):
    """`name` and `parameter` are rows. What all parameters share, such as `beta1_power`, has no parameter."""

    name: str
    parameter: str | None
    slot: str


def optimizer_slots(
    names: Sequence[str], variables: Mapping[str, Variable], meta: Message | None, object_graph: Message | None
) -> list[OptimizerRow]:
    """In the order of the rows: the stored `names`, then the `variables` that only the graph has."""
    if object_graph is None and not variables and not _HINT.search(" ".join(names)):
        return []
    rows = dict.fromkeys([*names, *variables])
    if object_graph is not None:
        slots = {
            key: OptimizerRow(key, of if of in rows else None, slot) for key, of, slot in Objects(object_graph).state()
        }
    else:
        slots = {slot.name: slot for slot in _by_name(rows, variables)}
        if meta is not None and variables:
            slots = _by_graph(meta, variables, slots)
    return [slots[name] for name in rows if name in slots]


def _by_name(rows: Iterable[str], variables: Mapping[str, Variable]) -> Iterator[OptimizerRow]:
    paths = {variables[row].key if row in variables else row.removesuffix(":0"): row for row in rows}
    for path in filter(_HINT.search, paths):
        row, (scope, _, last) = paths[path], path.rpartition("/")
        if row in variables and variables[row].collection == "trainable":
            continue
        if _SHARED.fullmatch(last):
            yield OptimizerRow(row, None, last)
        elif _SLOT.fullmatch(last):
            # An optimizer that is made inside a variable scope puts that scope in front.
            while scope and scope not in paths:
                scope = scope.partition("/")[2]
            if scope:
                yield OptimizerRow(row, paths[scope], last)
        elif (keras := _KERAS.search(path)) and (keras["setting"] or keras["parameter"] in paths):
            yield OptimizerRow(row, paths[keras["parameter"]] if keras["slot"] else None, last)


def _by_graph(
    meta: Message, variables: Mapping[str, Variable], named: dict[str, OptimizerRow]
) -> dict[str, OptimizerRow]:
    """What feeds an Apply op. A name still counts if the graph updates that variable itself, as sparse Adam does."""
    nodes = nodes_by_name(meta)
    ops = {node.op for node in nodes.values()}
    applying, writing = set(filter(_APPLY_OP.match, ops)), set(filter(_WRITING_OP.match, ops))
    if not applying:
        return named
    rows = {node: row for row, variable in variables.items() for node in variable.nodes}
    feeds: dict[str, set[str | None]] = {}
    trained, updated = set(), set()
    for node in nodes.values():
        if node.op in applying or node.op in _CALL_OPS:
            sources = [rows.get(origin(nodes, text)[0]) for text in node.input if not text.startswith("^")]
            if node.op in _CALL_OPS:
                updated.update(sources)
            elif sources:
                trained.add(sources[0])
                for row in filter(None, sources[1:]):
                    feeds.setdefault(row, set()).add(sources[0])
        elif node.op in writing and len(node.input) > 1:
            target, value = origin(nodes, node.input[0])[0], nodes.get(origin(nodes, node.input[1])[0])
            is_initialiser = node.name in (f"{target}/Assign", f"{target}/AssignVariableOp")
            if not is_initialiser and value is not None and value.op not in RESTORE_OPS:
                updated.add(rows.get(target))

    steps = {rows.get(node_name(str(definition.variable_name))) for definition in variable_defs(meta, "global_step")}
    slots = {
        row: slot
        for row, slot in named.items()
        if row not in variables or row in updated or row in feeds or slot.parameter is None
    }
    for row, parameters in feeds.items():
        variable = variables[row]
        last = variable.key.rpartition("/")[2]
        if row not in slots and row not in steps and variable.collection != "trainable" and not _NEVER.fullmatch(last):
            parameter = next(iter(parameters)) if len(parameters) == 1 else None
            is_tied = parameter is not None and variables[parameter].shape == variable.shape
            slots[row] = OptimizerRow(row, parameter if is_tied else None, last)
    return {row: slot for row, slot in slots.items() if row not in trained}
