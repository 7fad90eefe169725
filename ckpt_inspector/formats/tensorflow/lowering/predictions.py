"""Where the model ends in a graph that has no signature, and that may also train it."""

import re
from collections.abc import Collection, Sequence

from ....analysis.reachability import reachable
from ....core.graph import Edge, Graph
from ....wire.protobuf import Message
from ..graphs.dataflow import Dataflow
from ..graphs.releases import releases
from .signatures import output_types
from .updates import UPDATE

_LAYER = re.compile(
    r"(Depthwise)?Conv[23]D\w*|DepthwiseConv2dNative|\w*MatMul\w*|Einsum|(Resource)?Gather(V2)?"
    r"|(Stateless)?While|BlockLSTM|(LSTM|GRU)BlockCell"
)
_MEASURES = frozenset({"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"})  # these take no values
_SUMS = frozenset({"Mean", "Sum", "L2Loss"})
_ERRORS = frozenset({"Square", "SquaredDifference", "Abs", "Sub", "Pow"})
_ADAPTERS = frozenset({"StridedSlice", "Reshape", "Squeeze", "Log"})
_LOOSE_ENDS = frozenset({"Exit", "Switch", "RefSwitch", "NextIteration"})


def inference_ends(meta: Message, graph: Graph, settings: Collection[str]) -> list[str]:
    """The last values that follow from the layers without needing a label. `settings` are inputs that are no data."""
    records, nodes = meta.graph_def.node, graph.nodes
    flow = Dataflow(records)
    gradients = {k for k, node in enumerate(nodes) if node.plumbing in ("gradient", "optimizer")}
    barred = gradients | {k for k, op in enumerate(flow.ops) if op in _MEASURES}
    inputs = [k for k, node in enumerate(nodes) if node.kind == "input" and node.name not in settings]
    weighted = flow.downstream((k for k, node in enumerate(nodes) if node.kind == "parameter"), barred)
    data = flow.downstream(inputs, barred)
    layers = _without_training_tower(flow, graph, [k for k in data & weighted if _LAYER.fullmatch(flow.ops[k])])
    kept = flow.downstream(layers or data & weighted or data, barred)
    if gradients:
        kept -= flow.downstream(_label_readers(flow, inputs, layers), gradients)
    named = flow.upstream(k for k in kept if nodes[k].plumbing == "loss" and _is_named_result(flow, k))
    kept = {k for k in kept if not nodes[k].plumbing or k in named}
    kept -= _unlabelled_losses(flow, kept, gradients)
    ends = [
        Edge(_before_the_loss(flow, k) if gradients and flow.consumers[k] else k)
        for k in sorted(kept)
        if kept.isdisjoint(flow.consumers[k]) and flow.ops[k] not in _LOOSE_ENDS
        if nodes[k].kind != "input" and not _is_only_measured(flow, k, gradients)
        if not any(nodes[user].plumbing == "update" or UPDATE.fullmatch(flow.ops[user]) for user in flow.consumers[k])
    ]
    chosen = (edge for edge in dict.fromkeys(ends) or graph.outputs if output_types(records[edge.node]) != [])
    return [nodes[node].name + (f":{output}" if output else "") for node, output in chosen]


def _is_only_measured(flow: Dataflow, node: int, gradients: Collection[int]) -> bool:
    """Keras calls a recurrent cell once before its loop, for zeros of the result's shape."""
    users = flow.consumers[node]
    return bool(users) and all(flow.ops[user] == "ZerosLike" and user not in gradients for user in users)


def _without_training_tower(flow: Dataflow, graph: Graph, layers: Sequence[int]) -> Sequence[int]:
    """A model is often built twice on the same weights: once under a loss, and once to be run."""
    losses = (k for k, node in enumerate(graph.nodes) if node.plumbing == "gradient")
    trained = flow.upstream(losses)
    others = [k for k in layers if k not in trained]

    def weights(chosen: Sequence[int]) -> set[int]:
        return {k for k in flow.upstream(chosen) if graph.nodes[k].kind == "parameter"}

    is_twin = others and weights(others) & weights([k for k in layers if k in trained])
    return others if is_twin and trained.isdisjoint(flow.upstream(others).intersection(layers)) else layers


def _label_readers(flow: Dataflow, inputs: Collection[int], layers: Sequence[int]) -> list[int]:
    """The nodes that take a value of an input which no layer depends on. A batch holds data and labels side by side."""
    model = flow.upstream(layers)
    fed = {edge for k in model for edge in flow.inputs[k]}
    readers = (reader for k in inputs for reader in flow.consumers[k])
    return [k for k in readers if any(edge.node in inputs and edge not in fed for edge in flow.inputs[k])]


def _unlabelled_losses(flow: Dataflow, kept: set[int], gradients: set[int]) -> set[int]:
    """A loss that needs no label, as an autoencoder's, is a differentiated sum that nothing else takes."""
    trained = {flow.names[k].split("/")[-2].removesuffix("_grad") for k in gradients if "/" in flow.names[k]}
    roots = [
        k
        for k in kept
        if flow.ops[k] in _SUMS and flow.names[k].rpartition("/")[2] in trained
        if all(user in gradients or "Summary" in flow.ops[user] for user in flow.consumers[k])
    ]
    return set(reachable(roots, lambda k: [e.node for e in flow.inputs[k] if flow.ops[e.node] in _SUMS | _ERRORS]))


def _before_the_loss(flow: Dataflow, end: int) -> int:
    """The named result that was only adapted to a loss, if there is one."""
    steps = reachable([end], lambda k: [e.node for e in flow.inputs[k][:1] if flow.ops[k] in _ADAPTERS])
    return next((k for k in steps if _is_named_result(flow, k)), end)


def _is_named_result(flow: Dataflow, node: int) -> bool:
    """Whether the model's author named it, where TensorFlow would have named it after its operator."""
    name = flow.names[node].lower()
    word = re.sub(r"[_\d]", "", name)
    if "/" in name or any(part in word for part in ("loss", "cost", "entropy", "truediv")):
        return False
    return not any(op.lower().startswith(word) for op in releases()[-1].operators)
