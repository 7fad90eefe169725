"""What picks values by their positions, or puts them there. A negative position counts from the end."""

from collections.abc import Mapping, Sequence

from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import Value, literal, torch_dtype

_FAR = 2**31 - 1  # exporters write this, or more, for "to the end"
_REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}

_SLICED = '''
def sliced(x, starts, ends, axes=None, steps=None):
    """Slices whose steps may be negative."""
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        axis, step = axes[index] if axes else index, steps[index] if steps else 1
        size = x.shape[axis]
        is_open = end in (2**31 - 1, 2**63 - 1)  # in either direction, as in ONNX Runtime
        positions = range(size)[max(start, -size) : None if is_open else end : step]
        x = x.index_select(axis, torch.tensor(positions, dtype=torch.int64, device=x.device))
    return x
'''


def _subscript(x: Value, parts: Mapping[int, str]) -> str:
    if min(parts) < 0 <= max(parts) or (min(parts) < 0 and x.shape is not None and len(parts) > 1):
        parts = {axis % x.rank: part for axis, part in parts.items()}
    if min(parts) < 0:
        return f"{x}[..., {', '.join(parts.get(axis, ':') for axis in range(min(parts), 0))}]"
    return f"{x}[{', '.join(parts.get(axis, ':') for axis in range(max(parts) + 1))}]"


def _forward(start: int | str, end: int | str, step: int) -> str:
    is_open = isinstance(end, int) and end >= _FAR
    return f"{start or ''}:{'' if is_open else end}{'' if step == 1 else f':{step}'}"


def _known(value: Value | None, default: Sequence[int]) -> Sequence[int] | None:
    if value is None:
        return default
    return None if value.constant is None else [int(number) for number in value.constant.flat]


@writes("Slice")
def slices(n: Node) -> str | list[Value]:
    x = n.inputs[0]
    if n.opset < 10:
        starts, ends = n.attribute("starts", []), n.attribute("ends", [])
    else:
        starts, ends = n.ints(n.inputs[1]), n.ints(n.inputs[2])
    count = len(starts or ())
    axes, steps = _known(n.input(3), n.attribute("axes", range(count))), _known(n.input(4), [1] * count)
    if starts is not None and ends is not None and axes is not None and steps is not None:
        if not count == len(ends) == len(axes) == len(steps) or 0 in steps:
            raise Refusal("needs a start, an end and a step other than 0 for each axis")
        parts, flipped = {}, []
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
            if step > 0:
                parts[axis] = _forward(start, end, step)
            elif isinstance(start, int) and isinstance(end, int) and _is_from_end_to_start(start, end):
                parts[axis] = _forward(0, _FAR, -step)
                flipped.append(axis)
            else:
                break
        else:
            parts = {axis: part for axis, part in parts.items() if part != ":"}
            whole = f"{x}.flip({', '.join(map(str, flipped))})" if flipped else f"{x}"
            return whole + _subscript(x, parts).removeprefix(f"{x}") if parts else whole if flipped else [x]
    settings = ("None" if (value := n.input(index)) is None else n.int_list(value) for index in range(1, 5))
    return f"{n.helper(_SLICED)}({x}, {', '.join(settings)})"


def _is_from_end_to_start(start: int, end: int) -> bool:
    """ONNX Runtime takes the largest integers for "all the way" in either direction."""
    return (start == -1 or start >= _FAR) and (end <= -_FAR or end in (_FAR, 2**63 - 1))


@writes("Gather")
def gather(n: Node) -> str:
    x, indices = n.inputs
    return _subscript(x, {n.attribute("axis", 0): f"{n.operand(indices)}"})


def _positions(x: Value, indices: Value, axis: int) -> str:
    """For torch.gather and torch.scatter, which take no negative ones."""
    wide = f"{indices}" if indices.dtype == "int64" else f"{indices}.long()"
    if indices.constant is not None and (indices.constant >= 0).all():
        return wide
    return f"torch.where({indices} < 0, {wide} + {x}.shape[{axis}], {wide})"


@writes("GatherElements")
def gather_elements(n: Node) -> str:
    (x, indices), axis = n.inputs, n.attribute("axis", 0)
    return f"{x}.gather({axis}, {_positions(x, indices, axis)})"


_GATHER_ND = '''
def gather_nd(x, indices, batch_dims):
    """The last axis of `indices` holds positions in `x`, after the leading axes that the two share."""
    shared = [
        torch.arange(size, device=x.device).reshape(-1, *[1] * (indices.ndim - 2 - axis))
        for axis, size in enumerate(indices.shape[:batch_dims])
    ]
    return x[(*shared, *indices.unbind(-1))]
'''


@writes("GatherND")
def gather_nd(n: Node) -> str:
    x, indices = n.inputs
    if batch_dims := n.attribute("batch_dims", 0):
        return f"{n.helper(_GATHER_ND)}({x}, {indices}, batch_dims={batch_dims})"
    return f"{x}[{indices}.unbind(-1)]"


def _reduction(n: Node) -> str | None:
    name = n.attribute("reduction", "none")
    if name != "none" and name not in _REDUCTIONS:
        raise Refusal(f"has the unknown reduction {name!r}")
    return _REDUCTIONS.get(name)


@writes("ScatterElements", "Scatter")
def scatter_elements(n: Node) -> str:
    (x, indices, updates), axis, reduction = n.inputs, n.attribute("axis", 0), _reduction(n)
    arguments = f"{axis}, {_positions(x, indices, axis)}, {updates}"
    return f"{x}.scatter_reduce({arguments}, {reduction!r})" if reduction else f"{x}.scatter({arguments})"


_SCATTER_ND = '''
def scatter_nd(x, indices, updates, reduction):
    """Combine each update with the slice of `x` that the last axis of `indices` points to."""
    positions = torch.arange(x.numel(), device=x.device).reshape(x.shape)[indices.unbind(-1)]
    return x.flatten().scatter_reduce(0, positions.flatten(), updates.flatten(), reduction).reshape(x.shape)
'''


@writes("ScatterND")
def scatter_nd(n: Node) -> str:
    x, indices, updates = n.inputs
    if reduction := _reduction(n):
        return f"{n.helper(_SCATTER_ND)}({x}, {indices}, {updates}, {reduction!r})"
    return f"{x}.index_put({indices}.unbind(-1), {updates})"


@writes("NonZero")
def nonzero(n: Node) -> str:
    return f"torch.atleast_1d({n.inputs[0]}).nonzero().T"


@writes("Compress")
def compress(n: Node) -> str:
    (x, condition), axis = n.inputs, n.attribute("axis", None)
    chosen = f"{condition}.nonzero().flatten()"
    return f"{x}.flatten()[{chosen}]" if axis is None else f"{x}.index_select({axis}, {chosen})"


_ONE_HOT = '''
def one_hot(indices, depth, dim):
    """True at each index, along a new axis. An index out of range marks nothing."""
    indices = torch.where(indices < 0, indices + depth, indices)
    return (indices.unsqueeze(-1) == torch.arange(depth, device=indices.device)).movedim(-1, dim)
'''


@writes("OneHot")
def one_hot(n: Node) -> str:
    indices, depth, values = n.inputs
    count = f"int({n.scalar(depth)})" if depth.array is None else int(depth.array.item())
    marked = f"{n.helper(_ONE_HOT)}({indices}.long(), {count}, dim={n.attribute('axis', -1)})"
    if values.array is not None and values.array.tolist() == [0, 1]:
        return f"{marked}.to({torch_dtype(values.dtype)})"
    off, on = (f"{values}[0]", f"{values}[1]") if values.array is None else map(literal, values.array)
    return f"torch.where({marked}, {on}, {off}).to({torch_dtype(values.dtype)})"


_REVERSE_SEQUENCES = '''
def reverse_sequences(x, lengths):
    """Reverse the first `lengths[i]` steps of each `x[i]`, and leave the rest."""
    steps, lengths = torch.arange(x.shape[1], device=x.device), lengths.unsqueeze(1)
    rows = torch.arange(len(x), device=x.device).unsqueeze(1)
    return x[rows, torch.where(steps < lengths, lengths - 1 - steps, steps)]
'''


@writes("ReverseSequence")
def reverse_sequences(n: Node) -> str:
    x, lengths = n.inputs
    n.ignore("time_axis")  # it is the other of the first two
    swap = ".transpose(0, 1)" if n.attribute("batch_axis", 1) else ""
    return f"{n.helper(_REVERSE_SEQUENCES)}({x}{swap}, {lengths}){swap}"
