"""What a checkpoint gives to the lowering: a graph, and the tensor of each node that holds one."""

from collections.abc import Mapping
from dataclasses import replace

from ....core.errors import ExportError
from ....core.shapes import InputShapes
from ....core.source import Source
from ....core.tensor import Tensor
from ....wire.protobuf import Message
from ..contents import TFContents
from ..graphs.variables import partitions
from .ends import serving_meta
from .graph import root_scope
from .scope import Scope


def meta_of(contents: TFContents) -> Message:
    if contents.graph_file is None:
        raise ExportError(f"{contents.name}: there is no graph beside it, such as a .meta file, and ONNX needs one.")
    return serving_meta(contents.graph_file)


def held_of(contents: TFContents) -> Mapping[str, Source]:
    return contents.graph_file.held if contents.graph_file else {}


def rows_of(contents: TFContents) -> dict[str, str]:
    """The row of each node that holds a tensor."""
    constants = {tensor.name: tensor.name for tensor in contents.tensors} if contents.is_frozen else {}
    return constants | {node: row for row, variable in contents.variables.items() for node in variable.nodes}


def tensors_of(contents: TFContents) -> dict[str, Tensor]:
    """By node, and named as the model's code named them: a key may be a path of objects, or end in `:0`."""
    parts, tensors = partitions(meta_of(contents)), {}
    for node, row in rows_of(contents).items():
        tensor, name = contents.tensor(row), row if node in parts else node
        tensors[node] = tensor if name == row else replace(tensor, name=name)
    return tensors


def scope_of(contents: TFContents, inputs: InputShapes) -> Scope:
    return root_scope(contents.name, meta_of(contents), tensors_of(contents), inputs, {}, held_of(contents))
