"""What each variable of a graph is for. The file does not say; the inputs that it feeds do."""

from collections.abc import Container
from typing import NamedTuple

from ...core.bulk import in_bulk
from ...core.tensor import PartialShape
from .ndarray import DTYPES
from .settings import as_bool, as_int, as_ints
from .symbol import Symbol, SymbolNode

BATCH_NORMS = frozenset(
    {
        *("BatchNorm", "BatchNorm_v1", "CuDNNBatchNorm", "SyncBatchNorm"),
        *("_contrib_SyncBatchNorm", "_contrib_BatchNormWithReLU", "_contrib_quantized_batch_norm"),
    }
)
CONTROL_FLOW = frozenset({"_foreach", "_while_loop", "_cond", "_npx_foreach", "_npx_while_loop", "_npx_cond"})

_AUX_INPUTS = {**dict.fromkeys(BATCH_NORMS, (3, 4)), "IdentityAttachKLSparseReg": (1,)}
_WEIGHT_INPUTS = {
    **dict.fromkeys(BATCH_NORMS, (1, 2)),
    **dict.fromkeys(("Convolution", "Convolution_v1", "Deconvolution", "FullyConnected"), (1, 2)),
    **dict.fromkeys(("InstanceNorm", "LayerNorm", "GroupNorm"), (1, 2)),
    **dict.fromkeys(("_contrib_quantized_conv", "_contrib_quantized_fully_connected"), tuple(range(1, 9))),
    **dict.fromkeys(
        ("Embedding", "_contrib_SparseEmbedding", "_contrib_quantized_embedding", "LeakyReLU", "RNN"), (1,)
    ),
    **dict.fromkeys(("_contrib_DeformableConvolution", "DeformableConvolution"), (2, 3)),
    **dict.fromkeys(("_contrib_ModulatedDeformableConvolution", "ModulatedDeformableConvolution"), (3, 4)),
}
# What exporters put between a weight and its operator.
_WEIGHT_PLUMBING = frozenset({"amp_cast", "_rnn_param_concat", "_npi_rnn_param_concat", "Reshape", "_np_reshape"})
# Gluon writes all of these on each parameter, and none on an input.
_GLUON_MARKS = frozenset({"__shape__", "__lr_mult__", "__wd_mult__"})


class Variable(NamedTuple):
    """`collection` is None where the graph cannot tell, as for an input of a custom operator."""

    node: SymbolNode
    is_parameter: bool
    collection: str | None


@in_bulk()
def declared_shape(node: SymbolNode, is_np_shape: bool) -> PartialShape | None:
    """A variable's `__shape__`, with None for its unknown dimensions."""
    shape = as_ints(node.settings["__shape__"]) if "__shape__" in node.settings else None
    if shape is None or not (shape or is_np_shape):
        return None
    return tuple(None if size < 0 or (size == 0 and not is_np_shape) else size for size in shape)


def declared_dtype(node: SymbolNode) -> str | None:
    code = as_int(node.settings.get("__dtype__"))
    return DTYPES[code] if code is not None and 0 <= code < len(DTYPES) else None


def graph_variables(symbol: Symbol, stored: Container[str]) -> dict[str, Variable]:
    """The variables that the outputs need, in graph order. One that is `stored` is a parameter whatever it feeds."""
    symbol = symbol.explicit()
    weights, aux, opaque = _uses(symbol)
    variables = {}
    for position in sorted(symbol.ancestors(head[0] for head in symbol.heads)):
        node = symbol.nodes[position]
        if node.is_variable and node.name not in variables:
            is_parameter = node.name in stored or position in weights or node.settings.keys() >= _GLUON_MARKS
            collection = "aux" if position in aux else None if position in opaque else "arg"
            variables[node.name] = Variable(node, is_parameter, collection)
    return variables


def _uses(symbol: Symbol) -> tuple[set[int], set[int], set[int]]:
    """The positions that feed a weight or statistic input, an auxiliary one, and one that we cannot judge."""
    weights, aux, opaque = set[int](), set[int](), set[int]()
    for position in reversed(range(len(symbol.nodes))):
        node = symbol.nodes[position]
        if not node.inputs:
            continue
        sources = [entry[0] for entry in node.inputs]
        for found, slots in ((aux, _AUX_INPUTS.get(node.op)), (weights, _weight_inputs(node))):
            if slots:
                found.update([sources[slot] for slot in slots if slot < len(sources)])
        if node.op in _WEIGHT_PLUMBING and position in weights:
            weights.update(sources)
        if node.op == "Custom":
            opaque.update(sources)
        for subgraph in node.subgraphs:
            inner_weights, inner_aux, _ = _uses(subgraph)
            inner = [index for index, inner_node in enumerate(subgraph.nodes) if inner_node.is_variable]
            if node.op in CONTROL_FLOW or len(inner) != len(sources):
                by_name = {symbol.nodes[source].name: source for source in sources}
                outer = {i: by_name[subgraph.nodes[i].name] for i in inner if subgraph.nodes[i].name in by_name}
            else:  # a fused operator takes its subgraph's variables in order
                outer = dict(zip(inner, sources, strict=True))
            weights.update(outer[index] for index in inner_weights & outer.keys())
            (opaque if node.op in CONTROL_FLOW else aux).update(outer[index] for index in inner_aux & outer.keys())
    return weights | aux, aux, opaque


def _weight_inputs(node: SymbolNode) -> tuple[int, ...]:
    if node.op == "UpSampling":
        return (1,) if node.settings.get("sample_type") == "bilinear" else ()
    return _WEIGHT_INPUTS.get(node.op, ())


def fixed_gammas(symbol: Symbol) -> dict[str, bool]:
    """The gammas of batch norms with `fix_gamma`, each with whether some other node does use its values."""
    fixed, other = dict[str, None](), set[str]()
    for graph in symbol.graphs():
        for node in graph.nodes:
            is_fixed = node.op in BATCH_NORMS and as_bool(node.settings.get("fix_gamma"), True)
            for slot, entry in enumerate(() if node.subgraphs else node.inputs):
                name = graph.nodes[entry[0]].name
                if is_fixed and slot == 1:
                    fixed[name] = None
                else:
                    other.add(name)
    return {name: name in other for name in fixed}
