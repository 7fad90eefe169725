"""Which axes of a weight hold its output and input channels. That is up to the operator that takes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..core.capabilities import HasOperands, output_axis_of
from ..core.contents import Contents
from ..core.graph import Graph, Node
from ..core.tensor import Shape, Tensor
from .nesting import slot_owners


@dataclass(frozen=True)
class Layout:
    """`outputs` are neighbouring axes that together number the output channels. A depthwise kernel has no `inputs`.

    A transposed convolution can split its first axis into `groups`, each with output channels of its own.
    Unless it `is_known` from the graph, a layout is only likely.
    """

    outputs: tuple[int, ...]
    inputs: int | None
    groups: int = 1
    is_known: bool = False

    @classmethod
    def usual(cls, rank: int, output_axis: int = 0) -> "Layout":
        """Outputs and then inputs or, with `output_axis` -1, the reverse at the end."""
        return cls((0,), 1) if output_axis == 0 or rank < 2 else cls((rank - 1,), rank - 2)

    def factors(self, shape: Shape) -> tuple[int, int, int, int]:
        """The weight as four axes: the groups, what comes before the outputs, a group's outputs, and the rest."""
        first, stop = self.outputs[0], self.outputs[-1] + 1
        return self.groups, prod(shape[:first]) // self.groups, prod(shape[first:stop]), prod(shape[stop:])

    def channels(self, shape: Shape) -> int:
        return self.groups * self.factors(shape)[2]

    def channel_at(self, shape: Shape, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """The output channel of each of these flat indices."""
        _, before, outputs, after = self.factors(shape)
        return places // (before * outputs * after) * outputs + places // after % outputs

    @property
    def axes_text(self) -> str:
        axes = f"axis {self.outputs[0]}" if len(self.outputs) == 1 else "axes " + " and ".join(map(str, self.outputs))
        return f"{axes}, in {self.groups:,} groups" if self.groups > 1 else axes


class Layouts:
    """The layout of each weight of a checkpoint: by its operator, or else by its bias, its name and the format."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def of(self, tensor: Tensor) -> Layout:
        """An optimizer slot is laid out like its parameter."""
        owner = self._contents.by_name.get(slot_owners([tensor]).get(tensor.name, ""))
        if owner and owner.shape == tensor.shape:
            tensor = owner
        shape = tensor.shape or ()
        if len(shape) < 2:
            return Layout.usual(len(shape))
        found = (_by_operator(tensor, node, position) for node, position in self._uses.get(tensor.name, ()))
        layout = next(filter(None, found), None)
        return replace(layout, is_known=True) if layout else self._likely(tensor.name, shape)

    @cached_property
    def _uses(self) -> dict[str, list[tuple[Node, int]]]:
        """In the graph's order, which has a layer before its gradient."""
        uses: dict[str, list[tuple[Node, int]]] = {}
        if graph := self._contents.graph:
            operands = self._contents.operands() if isinstance(self._contents, HasOperands) else _operands(graph)
            for node, position, name in operands:
                uses.setdefault(name, []).append((node, position))
        return uses

    def _likely(self, name: str, shape: Shape) -> Layout:
        rank, is_last = len(shape), output_axis_of(self._contents) == -1
        usual = Layout.usual(rank, -1 if is_last else 0)
        transposed = _transposed_last(rank) if is_last else Layout((1,), 0)
        if rank > 2 and is_last and _DEPTHWISE_NAME.search(name):
            return _depthwise(rank)
        # A bias has one value for each output channel.
        bias = self._contents.by_name.get(_WEIGHT_NAME.sub("bias", name))
        outputs = bias.shape[0] if bias and bias.shape and len(bias.shape) == 1 else 0
        others = [transposed]
        if rank > 2 and is_last:
            others.append(_depthwise(rank))
        elif rank > 2 and shape[1] and (groups := outputs // shape[1]) and shape[0] % groups == 0:
            others.append(replace(transposed, groups=groups))
        is_named = rank > 2 and _TRANSPOSED_NAME.search(name)
        candidates = [*others, usual] if is_named else [usual, *others]
        return next((layout for layout in candidates if layout.channels(shape) == outputs), candidates[0])


_WEIGHT_NAME = re.compile(r"(?:weight|kernel)(?=(?::0|/\.ATTRIBUTES/VARIABLE_VALUE)?$)")
_DEPTHWISE_NAME = re.compile(r"depthwise(?!.*pointwise)|separable_conv\w*/vars/0$", re.IGNORECASE)
_TRANSPOSED_NAME = re.compile(r"deconv|conv\w*transpose", re.IGNORECASE)
# What may stand between a weight and its operator, and leaves the axes alone.
_PASSES_ON = re.compile(r"Identity|ReadVariableOp|Cast|amp_cast|(Ref)?Enter|FakeQuant\w+|cast_storage|_copy|BlockGrad")
_CONVOLUTION = re.compile(r"(_npx_|_contrib_quantized_)?(Convolution(_v1)?|convolution|conv)")
_DENSE = re.compile(r"(_npx_|_sparse_|_contrib_quantized_)?(FullyConnected|fully_connected)")
_PRODUCT = re.compile(
    r"(_sparse_|_npi_|_np_)?(dot|matmul)|_?linalg_gemm2?|(Batch|Sparse|_Fused)?MatMul(V\d)?|(Fused)?Gemm"
)


def _operands(graph: Graph) -> Iterator[tuple[Node, int, str]]:
    nodes = graph.nodes
    for node in nodes:
        if node.kind != "operator" or node.plumbing:
            continue
        # Keras's layers, and the operators of old MXNet graphs, hold their weights themselves.
        yield from ((node, 1, name) for name in node.tensors)
        for position, edge in enumerate(node.inputs[:2]):
            at, passed = edge.node, set()
            while 0 <= at < len(nodes) and at not in passed:
                passed.add(at)
                if nodes[at].kind == "parameter":
                    yield from ((node, position, name) for name in nodes[at].tensors)
                elif nodes[at].inputs and _PASSES_ON.fullmatch(nodes[at].op):
                    at = nodes[at].inputs[0].node


def _by_operator(tensor: Tensor, node: Node, position: int) -> Layout | None:
    """`position` is that of the tensor among the operator's inputs. No two frameworks' names for operators clash."""
    shape, op = tensor.shape or (), node.op
    rank = len(shape)
    if op in ("QLinearConv", "QLinearMatMul"):  # each operand is followed by its scale and zero point
        op, position = op.removeprefix("QLinear"), {0: 0, 3: 1}.get(position, -1)
    op = op.removesuffix("Integer")
    if _PRODUCT.fullmatch(op) and position in (0, 1) and (rank == 2 or not op.endswith("dot")):
        side = "ab"[position]
        flags = f"transpose_{side}", f"trans{side.upper()}", f"adj_{'xy'[position]}"
        is_transposed = any(str(node.attrs.get(flag)).lower() in ("1", "true") for flag in flags)
        return Layout.usual(rank, -1) if (position == 1) != is_transposed else _transposed_last(rank)
    if op in ("LSTM", "GRU", "RNN") and rank == 3 and position in (1, 2):  # ONNX's: directions, gates, inputs
        return Layout((0, 1), 2)
    if position != 1:
        return None
    is_channels_last = str(node.attrs.get("layout")).endswith("C")
    if op == "Conv" or _CONVOLUTION.fullmatch(op) or _DENSE.fullmatch(op):
        return Layout((0,), rank - 1 if is_channels_last else 1)
    if op in ("Deconvolution", "_npx_deconvolution", "ConvTranspose"):
        groups = str(node.attrs.get("num_group", node.attrs.get("group", 1)))
        if not groups.isdecimal() or not int(groups) or shape[0] % int(groups):
            return None
        return Layout((rank - 1 if is_channels_last else 1,), 0, int(groups))
    if re.fullmatch(r"Conv\dD(Transpose|BackpropInput(V2)?)", op):
        return _transposed_last(rank)
    if re.fullmatch(r"DepthwiseConv(\dD|2dNative)", op):
        return _depthwise(rank)
    if re.fullmatch(r"SeparableConv\dD", op):
        return _depthwise(rank) if _DEPTHWISE_NAME.search(tensor.name) else Layout.usual(rank, -1)
    return Layout.usual(rank, -1) if re.fullmatch(r"(_Fused)?Conv\dD|Dense", op) else None


def _transposed_last(rank: int) -> Layout:
    return Layout((rank - 2,), rank - 1)


def _depthwise(rank: int) -> Layout:
    """TensorFlow's: each input channel has as many filters as the last axis says."""
    return Layout((rank - 2, rank - 1), None)
