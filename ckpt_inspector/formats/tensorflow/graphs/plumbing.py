"""Tells a model from the nodes that only save, initialise, train or watch it.

Plumbing is known first by its operator or from the file's records. It then takes in what it feeds, and at last what
feeds nothing else. The layers, where weights meet data, and all that leads to them or to a signature stay.
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from ....analysis.reachability import reachable
from ....core.tensor import Tensor
from ....wire.protobuf import Message
from .dataflow import Dataflow
from .variables import VARIABLE_OPS, variable_defs

INPUT_OP = re.compile(r"Placeholder(V2|WithDefault)?|QueueDequeue\w*|IteratorGetNext\w*")

# A node that serves several purposes takes the first.
_PURPOSES = (
    *("loss", "gradient", "optimizer", "metric", "update", "input pipeline", "summary"),
    *("initializer", "saver", "control", "read"),
)
_UPKEEP = frozenset(_PURPOSES[_PURPOSES.index("initializer") :])  # which every variable has, used or not
_OPERATORS = {
    "saver": r"(Save|Restore)(V2|Slices?)?|MergeV2Checkpoints|ShardedFile\w+",
    "optimizer": r"(Resource)?(Sparse)?Apply[A-Z]\w*",
    "initializer": r"IsVariableInitialized|VarIsInitializedOp|InitializeTable\w*",
    "update": r"Assign(Add|Sub)?(VariableOp)?|(Resource)?Scatter(Nd)?(Update|Add|Sub|Mul|Div|Min|Max)",
    "summary": r"\w*Summary(V2)?",
    "input pipeline": r"Queue(Enqueue|Close|Size)\w*|MakeIterator|IteratorToStringHandle",
    "control": r"NoOp|Assert|ControlTrigger",
}
_PENALTIES = frozenset({"L2Loss", "Sum", "Mean"})  # a regulariser joins weights to the loss, but is no layer
_GRADIENT_OF = re.compile(r"(.+?)_grad(?:_\d+)?/")


def find_plumbing(
    flow: Dataflow, meta: Message, parameters: Mapping[int, Tensor | None], outputs: Collection[int]
) -> dict[int, str]:
    """The purpose of each node that is plumbing, by position. `outputs` are those that the file declares."""
    gradients, differentiated = _gradients(flow)
    declared = flow.upstream(outputs)
    seeds = _by_operator(flow) | _by_record(flow, meta) | dict.fromkeys(gradients, "gradient")
    labels: dict[int, str] = {}
    certain = {node: purpose for node, purpose in seeds.items() if purpose in ("saver", "optimizer", "gradient")}
    _spread(flow, labels, certain, declared)

    inputs = [node for node, op in enumerate(flow.ops) if INPUT_OP.fullmatch(op)]
    weights = {node for node, tensor in parameters.items() if _is_weight(tensor)}
    data = flow.downstream(inputs, barred=seeds.keys() | labels.keys())
    penalties = {node for node, op in enumerate(flow.ops) if op in _PENALTIES}
    weighted = flow.downstream(weights, barred=data | penalties | seeds.keys() | labels.keys())
    layers = {node for node in data if any(source in weighted for source, _ in flow.inputs[node])}
    model = declared | flow.upstream(layers or data or differentiated)

    if gradients:  # in training, an input that reaches no layer is a label or a setting
        unused = (node for node in inputs if node not in model and node not in seeds)
        seeds |= {node: "loss" if "Placeholder" in flow.ops[node] else "input pipeline" for node in unused}
    awaited = {node for nodes in flow.after for node in nodes if not flow.consumers[node]}
    _spread(flow, labels, dict.fromkeys(awaited - data - weighted, "control") | seeds, model)
    model |= weights | _predictions(flow, layers, labels)
    for node in differentiated - model - labels.keys():
        if all(consumer in labels for consumer in flow.consumers[node]):
            labels[node] = "loss"
    reads = [node for node in range(len(flow.ops)) if _is_read(flow, node, parameters)]
    labels |= {node: "read" for node in reads if not flow.consumers[node] and node not in model}
    _absorb_suppliers(flow, labels, model, data, parameters)
    return {node: "read" for node in reads if node not in outputs} | labels


def _is_weight(tensor: Tensor | None) -> bool:
    return tensor is None or (tensor.role == "weight" and tensor.collection in ("trainable", None))


def _is_read(flow: Dataflow, node: int, parameters: Collection[int]) -> bool:
    op, inputs = flow.ops[node], flow.inputs[node]
    return op in ("Identity", "ReadVariableOp") and len(inputs) == 1 and inputs[0].node in parameters


@lru_cache(maxsize=4096)
def _purpose(op: str) -> str | None:
    return next((purpose for purpose, pattern in _OPERATORS.items() if re.fullmatch(pattern, op)), None)


def _by_operator(flow: Dataflow) -> dict[int, str]:
    purposes = {node: purpose for node, op in enumerate(flow.ops) if (purpose := _purpose(op))}
    # Each branch of a cond has a pivot, which its nodes wait for but take no value from.
    switched = (node for switch, op in enumerate(flow.ops) if op == "Switch" for node in flow.consumers[switch])
    return purposes | {
        node: "control" for node in switched if flow.ops[node] == "Identity" and not flow.consumers[node]
    }


def _by_record(flow: Dataflow, meta: Message) -> dict[int, str]:
    saver = meta.saver_def
    variables = [*variable_defs(meta, "variables"), *variable_defs(meta, "local_variables")]
    names = {
        "saver": [saver.save_tensor_name, saver.restore_op_name],
        "initializer": [variable.initializer_name for variable in variables],
        "metric": [variable.variable_name for variable in variable_defs(meta, "metric_variables")],
    }
    purposes = {edge.node: purpose for purpose, texts in names.items() for edge in flow.edges(texts)}
    filename = flow.upstream(edge.node for edge in flow.edges([saver.filename_tensor_name]))
    return purposes | dict.fromkeys(filename, "saver")


def _gradients(flow: Dataflow) -> tuple[list[int], set[int]]:
    """The nodes of backward passes, and those that they differentiate.

    `tf.gradients` fills a scope of any name with a first gradient and, for each node `n`, a scope `n_grad`.
    """
    differentiated, scopes = set(), set()
    for mirror in {found[1] for name in flow.names if "_grad" in name and (found := _GRADIENT_OF.match(name))}:
        for slash in re.finditer("/", mirror):
            scope, original = mirror[: slash.end()], mirror[slash.end() :]
            if original in flow.positions and any(scope + n in flow.positions for n in ("Fill", "grad_ys_0")):
                scopes.add(scope)
                differentiated.add(flow.positions[original])
                break
    prefixes = tuple(scopes)
    return [node for node, name in enumerate(flow.names) if name.startswith(prefixes)], differentiated


def _spread(flow: Dataflow, labels: dict[int, str], seeds: Mapping[int, str], model: Collection[int]) -> None:
    """Label the seeds and all that they feed, outside the model."""
    fresh = {node: purpose for node, purpose in seeds.items() if node not in labels and node not in model}
    labels |= fresh
    queue = list(fresh)
    for node in queue:  # grows
        for consumer in flow.consumers[node]:
            if consumer not in labels and consumer not in model:
                labels[consumer] = labels[node]
                queue.append(consumer)


def _predictions(flow: Dataflow, layers: Collection[int], labels: Collection[int]) -> set[int]:
    """What follows a layer within its scope, and from there on until the path forks."""

    def onward(node: int) -> Collection[int]:
        following = {consumer for consumer in flow.consumers[node] if consumer not in labels}
        if len(following) == 1:
            return following
        scope = flow.names[node].rpartition("/")[0]
        return [consumer for consumer in following if scope and flow.names[consumer].rpartition("/")[0] == scope]

    return set(reachable(layers, onward))


def _absorb_suppliers(
    flow: Dataflow,
    labels: dict[int, str],
    model: Collection[int],
    data: Collection[int],
    parameters: Mapping[int, Tensor | None],
) -> None:
    """Label the nodes that feed nothing but plumbing."""
    unlabelled_uses = [len(consumers) for consumers in flow.consumers]
    queue = list(labels)
    for node in queue:  # grows
        for source, _ in flow.inputs[node]:
            unlabelled_uses[source] -= 1
            if unlabelled_uses[source] or source in labels or source in model:
                continue
            purpose = min((labels[consumer] for consumer in flow.consumers[source]), key=_PURPOSES.index)
            if (tensor := parameters.get(source)) and tensor.role == "optimizer":
                purpose = "optimizer"
            elif flow.ops[source] in VARIABLE_OPS and purpose in _UPKEEP:
                continue
            labels[source] = "loss" if purpose == "gradient" and source in data else purpose
            queue.append(source)
