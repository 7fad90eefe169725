"""Where values come from: constants, variables and placeholders."""

from .....core.dtypes import is_float, is_numeric
from .....core.shapes import fits, format_shape
from .....core.tensor import PartialShape, Tensor, known_shape
from .....translation.emitting import Refusal, Value
from ...graphs.graph_file import placeholder_shape
from ...graphs.variables import VARIABLE_OPS
from ...schema import dtype_name, read_shape
from ...tensor_proto import proto_values
from ..facts import SMALL
from ..node import Translation
from ..signatures import recorded_shape
from ..table import translates

_PIPELINE_ENDS = (
    *("IteratorGetNext", "IteratorGetNextSync"),
    *(f"QueueDequeue{kind}{version}" for kind in ("", "Many", "UpTo") for version in ("", "V2")),
)


@translates("Const", "HostConst")
def constant(t: Translation) -> Value:
    """The arrays of floats in a frozen graph are its weights. Large ones are never read here."""
    proto = t.attr("value")
    shape, dtype = known_shape(read_shape(proto.tensor_shape)), dtype_name(proto.dtype)
    if shape is None or dtype is None or not is_numeric(dtype):
        raise Refusal(f"has no translation for a value of type {dtype}")
    row = None if t.scope.depth else t.scope.lowering.tensors.get(t.node.name)
    held = t.scope.lowering.held
    tensor = row or Tensor(name=t.name, shape=shape, dtype=dtype, data=proto_values(proto, shape, dtype, t.name, held))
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
    declared, part = t.attr("shape", None), t.scope.lowering.parts.get(t.node.name)
    if declared and not fits(tensor.shape, declared if part is None else tuple(part.full_shape)):
        raise Refusal(f"has the shape {format_shape(declared)}, and what is stored for it {format_shape(tensor.shape)}")
    value = t.facts.weight(tensor)
    if part is None:
        return value
    ends = [start + size for start, size in zip(part.var_offset, part.var_shape, strict=True)]
    return t.op("Slice", value, t.constant(list(part.var_offset)), t.constant(ends))


@translates("Placeholder", "PlaceholderV2", ignores=("shape",))
def placeholder(t: Translation) -> Value:
    return _input(t, 0, placeholder_shape(t.scope.lowering.meta, t.node))


@translates("PlaceholderWithDefault")
def optional_input(t: Translation) -> Value:
    """A default that is a setting or a variable stays. Any other only stands in for the data."""
    shape, default = t.attr("shape"), t.inputs[0]
    is_setting = t.known(default) is not None and (default.shape == () or shape is None or None not in shape)
    return default if is_setting or default.name in t.facts.weights else _input(t, 0, shape)


@translates(*_PIPELINE_ENDS, ignores=("output_shapes", "timeout_ms"), lazy=True)
def next_batch(t: Translation) -> list[Value]:
    """The model begins where its input pipeline ends."""
    shapes = (recorded_shape(t.node, k) for k in range(len(t.dtypes)))
    return [_input(t, k, shape) for k, shape in enumerate(shapes)]


def _input(t: Translation, output: int, shape: PartialShape | None) -> Value:
    dtype = t.dtypes[output]
    if not is_numeric(dtype):
        cause = f"is an input of type {dtype}; name a node below it in 'inputs' to start there"
        blocked: Value = t.scope.obstacle(t.node.name, t.node.op, cause, [], [(dtype, shape)])[0]
        return blocked
    value = Value(f"{t.name}:{output}".removesuffix(":0"), dtype, shape)
    t.scope.lowering.inputs.append(value)
    return value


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
