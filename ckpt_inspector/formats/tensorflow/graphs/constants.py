"""The tensors of a frozen graph, which are its Const nodes."""

from ....core.contents import unique_names
from ....core.dtypes import is_float
from ....core.tensor import Tensor, known_shape
from ..schema import dtype_name, read_shape
from ..tensor_proto import proto_values
from .graph_file import GraphFile, attribute


def constants(graph: GraphFile, file: str) -> tuple[Tensor, ...]:
    nodes = [node for node in graph.meta.graph_def.node if node.op == "Const"]
    tensors = []
    for node, name in zip(nodes, unique_names(node.name for node in nodes), strict=True):
        proto = attribute(node, "value").tensor
        shape, dtype = known_shape(read_shape(proto.tensor_shape)), dtype_name(proto.dtype)
        data = None if shape is None or dtype is None else proto_values(proto, shape, dtype, file, graph.held)
        is_weight = bool(shape and dtype and is_float(dtype))
        tensors.append(
            Tensor(name=name, shape=shape, dtype=dtype, data=data, role="weight" if is_weight else "constant")
        )
    return tuple(tensors)
