"""Operators that hold graphs: control flow, and the layers that a backend has fused."""

from collections.abc import Sequence

from ....core.tensor import PartialShape
from ..settings import Settings
from ..symbol import Symbol
from .quantized import ranges, with_range
from .shapes import shape_of
from .sizes import first_known, times
from .table import ShapeCall, ShapeError, SubgraphShapes, operator, pairs

Shapes = Sequence[PartialShape | None]


def _graph(call: ShapeCall, index: int) -> Symbol:
    if index >= len(call.node.subgraphs):
        raise ShapeError("it lacks a subgraph")
    return call.node.subgraphs[index]


def _inferred(call: ShapeCall, graph: Symbol, given: Shapes) -> tuple[Shapes, SubgraphShapes]:
    """Given the shapes of a graph's variables, in order: all that is then known of them, and of the graph."""
    names = graph.arguments()
    if len(names) != len(given) or len(set(names)) != len(names):  # we cannot tell which input is which
        return [None] * len(given), SubgraphShapes({}, [None] * len(graph.heads))
    found = call.subgraph(graph, dict(zip(names, given, strict=True)))
    return [found.variables[name] for name in names], found


def _applied(call: ShapeCall, graph: Symbol, inputs: Sequence[int]) -> SubgraphShapes:
    """The graph's variables stand for these inputs of the node."""
    shapes, found = _inferred(call, graph, [shape_of(call, index) for index in inputs])
    for index, shape in zip(inputs, shapes, strict=True):
        call.need(index, shape)
    return found


def _places(call: ShapeCall, name: str) -> tuple[int, ...]:
    places = call.settings.integers(name)
    if not all(0 <= place < len(call.node.inputs) for place in places):
        raise call.settings.unreadable(name)
    return places


def _numbered(count: int) -> Sequence[str]:
    return ("output",) if count <= 1 else [f"output{index}" for index in range(count)]


def _heads_of_last_graph(settings: Settings) -> Sequence[str]:
    return _numbered(len(settings.node.subgraphs[-1].heads) if settings.node.subgraphs else 1)


def _scanned(call: ShapeCall) -> tuple[int | None, SubgraphShapes]:
    """The number of steps of a `_foreach`, and its body. Its inputs are the sequences, the states and the rest."""
    sequences = _places(call, "in_data_locs")
    places = (*sequences, *_places(call, "in_state_locs"), *_places(call, "remain_locs"))
    inputs = call.inputs
    if sorted(places) != list(range(len(inputs))):
        return None, SubgraphShapes({}, [])
    steps = first_known(*(shape[0] for shape in inputs[: len(sequences)] if shape))
    given = dict(zip(places, inputs, strict=True))
    given.update({place: (shape[1:] or (1,)) if (shape := given[place]) else None for place in sequences})
    shapes, body = _inferred(call, _graph(call, 0), [given[place] for place in sorted(given)])
    for index, place in enumerate(places):
        shape = shapes[place]
        if index >= len(sequences):
            call.need(index, shape)
        elif shape and shape != (1,):  # which a step of a vector is too
            call.need(index, (None, *shape))
    return steps, body


def _foreach_cost(call: ShapeCall) -> int | None:
    steps, body = _scanned(call)
    return times(steps, body.multiply_adds)


@operator("_foreach", "_npx_foreach", outputs=_heads_of_last_graph, multiply_adds=_foreach_cost)
def _foreach(call: ShapeCall) -> None:
    steps, body = _scanned(call)
    stacked = call.settings.integer("num_out_data")
    for index, shape in enumerate(body.heads):
        call.give((steps, *shape) if shape is not None and index < stacked else shape, index)


@operator("_while_loop", "_npx_while_loop", outputs=_heads_of_last_graph, multiply_adds=lambda call: None)
def _while_loop(call: ShapeCall) -> None:
    _applied(call, _graph(call, 0), _places(call, "cond_input_locs"))
    heads = _applied(call, _graph(call, 1), _places(call, "func_input_locs")).heads
    stacked, steps = call.settings.integer("num_out_data"), call.settings.integer("max_iterations")
    for index, shape in enumerate(heads):
        call.give((steps, *shape) if shape is not None and index < stacked else shape, index)


@operator("_cond", "_npx_cond", outputs=_heads_of_last_graph, multiply_adds=lambda call: None)
def _cond(call: ShapeCall) -> None:
    _, then, otherwise = (
        _applied(call, _graph(call, index), _places(call, f"{part}_input_locs")).heads
        for index, part in enumerate(("cond", "then", "else"))
    )
    for index, (a, b) in enumerate(zip(then, otherwise, strict=False)):
        if a is not None and b is not None and len(a) == len(b):  # either may run, so only what they share is sure
            call.give(tuple(x if x == y else None for x, y in zip(a, b, strict=True)), index)


def _fused_graph(call: ShapeCall) -> SubgraphShapes:
    graph, count = _graph(call, 0), len(call.node.inputs)
    if call.settings.flag("quantized"):
        count = min(count, len(graph.arguments()))
        ranges(call, count)
    return _applied(call, graph, range(count))


def _fused_outputs(settings: Settings) -> Sequence[str]:
    if not settings.flag("quantized"):
        return ("output",)
    names = with_range(settings)
    return ("output", "output_min", "output_max")[: len(names)] if settings.node.op.endswith("_conv") else names


_FUSED = pairs("quantized=False enable_float_output=False with_sum=False min_calib_range=None max_calib_range=None")


@operator(
    "_sg_onednn_conv|_sg_mkldnn_conv",
    defaults=_FUSED | pairs("with_bn=False with_act=False with_postsum_act=False dedup_sum=False"),
    outputs=_fused_outputs,
    multiply_adds=lambda call: _fused_graph(call).multiply_adds,
)
@operator(
    "_sg_onednn_fully_connected|_sg_mkldnn_fully_connected",
    defaults=_FUSED | pairs("with_eltwise=False channel_wise_quantize=None"),
    outputs=_fused_outputs,
    multiply_adds=lambda call: _fused_graph(call).multiply_adds,
)
def _fused(call: ShapeCall) -> None:
    for index, shape in enumerate(_fused_graph(call).heads):
        call.give(shape, index)
