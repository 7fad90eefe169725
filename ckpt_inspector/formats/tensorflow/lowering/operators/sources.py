"""Where values come from: constants, variables and placeholders."""

from .....core.dtypes import is_float, is_numeric
from .....core.tensor import Tensor, known_shape
from .....translation.emitting import Refusal, Value
from ...graphs.graph_file import placeholder_shape
from ...graphs.variables import VARIABLE_OPS
from ...schema import dtype_name, read_shape
from ...tensor_proto import proto_values
from ..facts import SMALL
from ..node import Translation
from ..table import translates


@translates("Const", "HostConst")
def constant(t: Translation) -> Value:
    """The arrays of floats in a frozen graph are its weights. Large ones are never read here."""
    proto = t.attr("value")
    shape, dtype = known_shape(read_shape(proto.tensor_shape)), dtype_name(proto.dtype)
    if shape is None or dtype is None or not is_numeric(dtype):
        raise Refusal(f"has no translation for a value of type {dtype}")
    row = None if t.scope.depth else t.scope.lowering.tensors.get(t.node.name)
    tensor = row or Tensor(name=t.name, shape=shape, dtype=dtype, data=proto_values(proto, shape, dtype, t.name))
    if (tensor.size or 0) <= SMALL and not (row and shape and is_float(dtype)):
        return t.constant(tensor.array(), dtype)
    name = t.name if row else t.facts.builder.fresh(f"{t.name}/value")
    return t.facts.weight(row or Tensor(name=name, shape=shape, dtype=dtype, data=tensor.data, role="constant"))


@translates(*VARIABLE_OPS, ignores=("shape", "dtype", "container", "shared_name", "debug_name", "allowed_devices"))
def variable(t: Translation) -> Value:
    """A resource stands for its value."""
    tensor = t.scope.lowering.tensors.get(t.node.name)
    if tensor is None:
        tensor = Tensor(name=t.name, shape=known_shape(t.attr("shape", None)), dtype=t.attr("dtype"))
    return t.facts.weight(tensor)


@translates("Placeholder", "PlaceholderV2", ignores=("shape",))
def placeholder(t: Translation) -> Value:
    lowering = t.scope.lowering
    lowering.inputs.append(Value(t.name, t.dtypes[0], placeholder_shape(lowering.meta, t.node)))
    return lowering.inputs[-1]  # type: ignore[no-any-return]


@translates("PlaceholderWithDefault", ignores=("shape",))
@translates("Identity", "RefIdentity", "ReadVariableOp", "StopGradient", "Snapshot")
@translates("PreventGradient", "CheckNumerics", ignores=("message",))
def identity(t: Translation) -> Value:
    return t.inputs[0]


@translates("IdentityN")
def identities(t: Translation) -> list[Value]:
    return list(t.inputs)


@translates("EnsureShape")
def ensure_shape(t: Translation) -> Value:
    return t.shaped(t.inputs[0], t.attr("shape"))


@translates("PartitionedCall", "StatefulPartitionedCall", ignores=("config", "config_proto", "executor_type"))
def call(t: Translation) -> list[Value]:
    return list(t.scope.call(t.attr("f"), t.inputs))
