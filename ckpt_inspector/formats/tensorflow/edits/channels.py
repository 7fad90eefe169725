"""Turns operators that have their channels first into ones that have them last, each between two transposes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ....core.errors import FixRefusedError
from ....core.text import listed
from ....wire.protobuf import Message, copied
from ..graphs.graph_file import all_nodes, attribute
from ..schema import PROTO, dtype_code


class _Inputs(NamedTuple):
    """By position: the images, and the vectors that have a number for each axis. Output 0 is always an image."""

    images: tuple[int, ...] = (0,)
    vectors: tuple[int, ...] = ()


_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
_PLAIN = "Conv2D Conv3D DepthwiseConv2dNative MaxPool MaxPool3D AvgPool AvgPool3D DepthToSpace SpaceToDepth"
_OPERATORS = {
    **dict.fromkeys([*_PLAIN.split(), *_BATCH_NORMS], _Inputs()),
    "MaxPoolV2": _Inputs(vectors=(1, 2)),
    "Conv2DBackpropInput": _Inputs(images=(2,), vectors=(0,)),  # a transposed convolution
}
_LAST = {b"NCHW": b"NHWC", b"NCDHW": b"NDHWC"}
_INT32 = {"type": dtype_code("int32")}


def channels_first(meta: Message) -> list[Message]:
    """BiasAdd is left out: a CPU runs it either way."""
    return [
        node
        for node in all_nodes(meta)
        if "data_format" in node.attr and _layout(node).startswith(b"NC") and not node.op.startswith("BiasAdd")
    ]


def obstacles(nodes: list[Message]) -> list[str]:
    return [f"{n.name} ({n.op})" for n in nodes if n.op not in _OPERATORS or _layout(n) not in _LAST]


def put_channels_last(meta: Message) -> None:
    """Every tensor at the top of the graph keeps its name and its layout."""
    if found := obstacles(channels_first(meta)):
        raise FixRefusedError(
            f"{listed(found)} cannot be rewritten. Gradients go with strip-optimizer, freeze or cut-graph."
        )
    _Body(meta.graph_def.node).rewrite()
    for function in meta.graph_def.library.function:
        moved = _Body(function.node_def, is_function=True).rewrite()
        for key, text in list(function.ret.items()):
            function.ret[key] = moved.get(text, text)


def _layout(node: Message) -> bytes:
    return bytes(attribute(node, "data_format").s)


class _Body:
    """The nodes of a graph, or of a function, where an input names the result that it takes: `node:result:0`."""

    def __init__(self, nodes: Message, is_function: bool = False) -> None:
        self._nodes, self._is_function = nodes, is_function
        self._names = {node.name for node in nodes}
        self._taken = {text for node in nodes for text in node.input}
        self._has_loops = any(node.op == "Enter" for node in nodes)

    def rewrite(self) -> dict[str, str]:
        """Returns the tensors of a function that others now stand for."""
        nodes, moved = list(self._nodes), {}
        layouts = {node.name: _layout(node) for node in nodes if node.op in _OPERATORS and _layout(node) in _LAST}
        # Old releases refuse BiasAdd too. Only the node before it tells how many axes it has.
        biases = (node for node in nodes if node.op == "BiasAdd" and node.input and _layout(node) == b"NCHW")
        layouts |= {node.name: layouts[source] for node in biases if (source := _source(node.input[0])) in layouts}
        results = []
        for node in (node for node in nodes if node.name in layouts):
            rank, inner = len(layouts[node.name]), node
            if not self._is_function:
                inner = self._add(f"{node.name}/channels_last", copied(node))
            self._turn(inner, rank)
            image = self._tensor(inner, "y" if node.op in _BATCH_NORMS else "output")
            result = self._transpose(inner, image, [0, rank - 1, *range(1, rank - 1)])
            if self._is_function:
                moved[image] = self._tensor(result, "y")
                results.append(result.name)
            else:
                _hand_on(node, result, inner, self._outputs(node))
        if moved:
            kept = set(results)
            for node in (node for node in self._nodes if node.name not in kept):
                node.input[:] = [moved.get(text, text) for text in node.input]
        return moved

    def _outputs(self, node: Message) -> int:
        """Batch norm gives its statistics too. A sixth output is scratch space, which old releases lack."""
        return 5 + (f"{node.name}:5" in self._taken) if node.op in _BATCH_NORMS else 1

    def _turn(self, node: Message, rank: int) -> None:
        inputs, order = _OPERATORS.get(node.op, _Inputs()), [0, *range(2, rank), 1]
        if len(node.input) <= max(inputs.images + inputs.vectors):
            raise FixRefusedError(f"the {node.op} {node.name} lacks inputs.")
        for slot in inputs.images:
            node.input[slot] = self._tensor(self._transpose(node, node.input[slot], order), "y")
        for slot in inputs.vectors:
            attr = {"T": _INT32, "src_format": {"s": b"NCHW"}, "dst_format": {"s": b"NHWC"}}
            permute = _new_node("DataFormatVecPermute", [node.input[slot]], attr)
            node.input[slot] = self._tensor(self._add(f"{node.name}/sizes", permute), "y")
        for name, width in (("strides", 1), ("ksize", 1), ("dilations", 1), ("explicit_paddings", 2)):
            if len(values := list(attribute(node, name).list.i)) == rank * width:
                node.attr[name].list.i[:] = [values[axis * width + k] for axis in order for k in range(width)]
        node.attr["data_format"].s = _LAST[_layout(node)]
        node.attr.pop("_output_shapes", None)

    def _transpose(self, owner: Message, tensor: str, order: list[int]) -> Message:
        value = {"dtype": _INT32["type"], "tensor_shape": {"dim": [{"size": len(order)}]}, "int_val": order}
        # The control input puts the constant in the tensor's own loop frame.
        after = [f"^{_source(tensor)}"] if self._has_loops else []
        constant = _new_node("Const", after, {"dtype": _INT32, "value": {"tensor": value}})
        inputs = [tensor, self._tensor(self._add(f"{owner.name}/axes", constant), "output")]
        attr = {"T": {"type": _element(owner)}, "Tperm": _INT32}
        return self._add(f"{owner.name}/transpose", _new_node("Transpose", inputs, attr))

    def _add(self, name: str, node: Message) -> Message:
        while name in self._names:
            name += "_"
        self._names.add(name)
        node.name = name
        self._nodes.append(node)
        return self._nodes[-1]

    def _tensor(self, node: Message, result: str) -> str:
        return f"{node.name}:{result}:0" if self._is_function else str(node.name)


def _hand_on(node: Message, image: Message, inner: Message, count: int) -> None:
    """Has `node` give the outputs that it gave before, from the nodes that now compute them."""
    element = _element(node)
    types = [element, *[attribute(node, "U").type or element] * (count - 1)]
    for name in [name for name in node.attr if not name.startswith("_")]:
        del node.attr[name]
    node.input[:] = [image.name, *(f"{inner.name}:{output}" for output in range(1, count))]
    node.op = "Identity" if count == 1 else "IdentityN"
    node.attr["T"].CopyFrom(
        PROTO["AttrValue"](type=element) if count == 1 else PROTO["AttrValue"](list={"type": types})
    )


def _element(node: Message) -> int | None:
    """MaxPool may leave out its type."""
    return attribute(node, "T").type or dtype_code("float32")


def _source(text: str) -> str:
    return text.partition(":")[0]


def _new_node(op: str, inputs: list[str], attributes: Mapping[str, Any]) -> Message:
    values = {name: PROTO["AttrValue"](**fields) for name, fields in attributes.items()}  # protobuf 4 takes no dicts
    return PROTO["NodeDef"](op=op, input=inputs, attr=values)
