"""What gives values another shape or order, or makes a tensor from sizes."""

from collections.abc import Iterable, Sequence

from ...core.dtypes import is_float
from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import Size, Value, literal, torch_dtype

_RESHAPE = '''
def reshape(x, sizes):
    """A size of 0 keeps the size that the axis has."""
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(sizes)])
'''

_EXPAND = '''
def expand(x, sizes):
    """Broadcast both ways: a 1 in `sizes` keeps the size that the axis has."""
    return x.expand(torch.broadcast_shapes(x.shape, tuple(sizes)))
'''

_DEPTH_TO_SPACE = '''
def depth_to_space(x, block):
    """As F.pixel_shuffle, but the channels of one pixel lie together."""
    return F.pixel_shuffle(x.unflatten(1, (block * block, -1)).transpose(1, 2).flatten(1, 2), block)
'''

_SPACE_TO_DEPTH = '''
def space_to_depth(x, block):
    """As F.pixel_unshuffle, but the channels of one pixel lie together."""
    return F.pixel_unshuffle(x, block).unflatten(1, (-1, block * block)).transpose(1, 2).flatten(1, 2)
'''


def _listed(items: Iterable[object]) -> str:
    return ", ".join(f"{item}" for item in items)


def axes_of(n: Node) -> list[Size]:
    """An attribute in older opsets, and the second input in newer ones."""
    given = n.input(1)
    axes = list(n.attribute("axes", [])) if given is None else n.ints(given)
    if axes is None:
        raise Refusal("has axes whose number is unknown")
    return axes


def constant_axes(axes: Sequence[Size]) -> list[int]:
    known = [axis for axis in axes if isinstance(axis, int)]
    if len(known) < len(axes):
        raise Refusal("has axes that are computed, where only constant ones have a translation")
    return known


@writes("Reshape")
def reshape(n: Node) -> str:
    x, target = n.inputs
    sizes, keeps_zero = n.ints(target), n.attribute("allowzero", 0)
    if sizes is None or (target.array is None and target.sizes is None):
        return (
            f"{x}.reshape({n.int_list(target)})" if keeps_zero else f"{n.helper(_RESHAPE)}({x}, {n.int_list(target)})"
        )
    kept = [f"{x}.shape[{axis}]" if size == 0 and not keeps_zero else size for axis, size in enumerate(sizes)]
    return f"{x}.reshape({_listed(kept) or '()'})"


@writes("Flatten")
def flatten(n: Node) -> str:
    x, axis = n.inputs[0], n.attribute("axis", 1)
    if axis == 0:
        return f"{x}.reshape(1, -1)"
    if axis == 1 and x.shape is not None and x.rank > 1:
        return f"{x}.flatten(1)"
    return f"{x}.reshape(math.prod({x}.shape[:{axis}]), math.prod({x}.shape[{axis}:]))"


@writes("Squeeze")
def squeeze(n: Node) -> str:
    return f"{n.inputs[0]}.squeeze({_listed(axes_of(n))})"


@writes("Unsqueeze")
def unsqueeze(n: Node) -> str | list[Value]:
    x, axes = n.inputs[0], constant_axes(axes_of(n))
    if not axes:
        return [x]
    if min(axes) < 0 <= max(axes):
        axes = [axis % (x.rank + len(axes)) for axis in axes]
    return f"{x}" + "".join(f".unsqueeze({axis})" for axis in sorted(axes, key=abs))


@writes("Transpose")
def transpose(n: Node) -> str | list[Value]:
    x = n.inputs[0]
    order = list(n.attribute("perm", None) or reversed(range(x.rank)))
    moved = [axis for axis, source in enumerate(order) if axis != source]
    if not moved:
        return [x]
    return f"{x}.transpose({_listed(moved)})" if len(moved) == 2 else f"{x}.permute({_listed(order)})"


@writes("Concat")
def concatenate(n: Node) -> str:
    return f"torch.cat([{_listed(n.inputs)}], dim={n.attribute('axis', 0)})"


@writes("Split")
def split(n: Node) -> str | list[Value]:
    x, given, count = n.inputs[0], n.input(1), len(n.outputs)
    axis, sizes = n.attribute("axis", 0), n.attribute("split", None)
    n.ignore("num_outputs")
    if count == 1:
        return [x]
    if given is not None or sizes:
        return f"{x}.split({list(sizes) if given is None else n.int_list(given)}, dim={axis})"
    return f"{x}.chunk({count}, dim={axis})"


@writes("Expand")
def expand(n: Node) -> str:
    x, target = n.inputs
    sizes = n.ints(target)
    if sizes and x.shape is not None:
        added = len(sizes) - x.rank
        pairs = list(zip([1] * added + list(x.shape), [1] * -added + list(sizes), strict=True))
        if all(old == 1 or isinstance(new, int) for old, new in pairs):
            return f"{x}.expand({_listed(-1 if new == 1 and old != 1 else new for old, new in pairs)})"
    return f"{n.helper(_EXPAND)}({x}, {n.int_list(target)})"


@writes("Tile")
def tile(n: Node) -> str:
    return f"{n.inputs[0]}.repeat({n.int_list(n.inputs[1])})"


@writes("DepthToSpace", "SpaceToDepth")
def move_blocks(n: Node) -> str:
    helper, function = (_DEPTH_TO_SPACE, "shuffle") if n.op == "DepthToSpace" else (_SPACE_TO_DEPTH, "unshuffle")
    name = f"F.pixel_{function}" if n.attribute("mode", "DCR") == "CRD" else n.helper(helper)
    return f"{name}({n.inputs[0]}, {n.attribute('blocksize', 1)})"


@writes("Trilu")
def triangle(n: Node) -> str:
    diagonal = n.input(1)
    side = "triu" if n.attribute("upper", 1) else "tril"
    return f"{n.inputs[0]}.{side}({'' if diagonal is None else n.scalar(diagonal)})"


def _made(n: Node) -> str:
    return f"dtype={torch_dtype(n.outputs[0].dtype)}, device={n.device}"


@writes("Size")
def size(n: Node) -> str:
    return f"torch.tensor({n.inputs[0]}.numel(), device={n.device})"


@writes("ConstantOfShape")
def filled(n: Node) -> str:
    value, sizes = n.attribute("value", None), n.int_list(n.inputs[0])
    if value is not None and value.size != 1:
        raise Refusal(f"has {value.size} values to fill with, and takes one")
    if value is None or not any(value.tobytes()):
        return f"torch.zeros({sizes}, {_made(n)})"
    return f"torch.full({sizes}, {literal(value.flat[0])}, {_made(n)})"


@writes("EyeLike")
def eye(n: Node) -> str:
    n.ignore("dtype")
    diagonal = n.attribute("k", 0)
    return f"torch.ones({n.inputs[0]}.shape, {_made(n)}).triu({diagonal}).tril({diagonal})"


@writes("Range")
def count(n: Node) -> str:
    n.ignore("stash_type")  # PyTorch counts in double precision
    start, limit, step = (n.scalar(value) for value in n.inputs)
    if is_float(n.outputs[0].dtype):  # the count is rounded as the type rounds, which torch.arange would not do
        first, last, delta = n.inputs
        steps = f"torch.arange(max(math.ceil(({last} - {first}).item() / {delta}.item()), 0), device={n.device})"
        return f"({start} + {steps}.double() * {step}).to({torch_dtype(n.outputs[0].dtype)})"
    if (start, step) == ("0", "1") and (limit.isdigit() or n.inputs[1].sizes):
        return f"torch.arange({limit}, {_made(n)})"
    return f"{n.helper(_ARANGE)}({start}, {limit}, {step}, {_made(n)})"


_ARANGE = '''
def arange(start, end, step, **options):
    """As torch.arange, but empty where the step leads away from the end."""
    return torch.arange(start, max(start, end) if step > 0 else min(start, end), step, **options)
'''
