"""The order of a weight's axes on either side, and the move from one to the other.

A tensor's form is the move that takes it to the order of PyTorch and MXNet: outputs, inputs, and then space.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from ..analysis.layouts import Layouts
from ..analysis.names import is_kernel
from ..core.contents import Contents
from ..core.plan import Move
from ..core.shapes import fits
from ..core.tensor import PartialShape, Shape, known_shape

_KERNEL = re.compile(r"(?<![^._/])kernel(?::0|/\.ATTRIBUTES/VARIABLE_VALUE)?$")
_NO_KERNEL = re.compile(r"(?:embeddings?|embed|table|token|alpha|gamma|beta|bias|scale)(?::0|/\.ATTRIBUTES/\w+)?$")
_TABLE = re.compile(r"emb|(?<![a-z])(?:wte|wpe|shared)(?![a-z])|bias", re.IGNORECASE)
_BY_HEADS = re.compile(r"(?<![^.])(?:([qkv])_proj|o_proj|out)\.(weight|bias)$")
_BY_NAME = "it is taken to have its outputs last, as its name suggests"
BY_SHAPE = "only the shapes tell that its axes are in another order"


class Side:
    """The tensors of the checkpoint or of the model, with their aliases and forms."""

    def __init__(
        self,
        shapes: Mapping[str, PartialShape | None],
        aliases: Mapping[str, str],
        contents: Contents | None,
        is_last: bool,
    ) -> None:
        self.shapes, self.aliases = shapes, aliases
        self.is_last = is_last  # its framework usually has the outputs last
        self.by_operator: set[str] = set()  # whose form the graph tells
        self._rows = contents.by_name if contents else {}
        self._layouts = Layouts(contents) if contents and (contents.graph or self.is_last) else None
        self.forms = {name: form for name in aliases if (form := self._form(name))}

    def usual_shape(self, name: str) -> PartialShape | None:
        form, shape = self.forms.get(name), self.shapes[name]
        return form.of(known_shape(shape) or ()) if form else shape

    def channels(self, name: str) -> int:
        """The outputs of a weight's layer. A transposed convolution has them on another axis than the usual one."""
        bias = self.shapes.get(self.by_alias.get(self.aliases[name].removesuffix("weight") + "bias", ""))
        if bias and len(bias) == 1 and bias[0]:
            return bias[0]
        if self._layouts and name in self.by_operator:
            return self._layouts.of(row := self._rows[name]).channels(row.shape or ())
        return (known_shape(self.usual_shape(name)) or (0,))[0]

    @cached_property
    def by_alias(self) -> Mapping[str, str]:
        return {alias: name for name, alias in self.aliases.items()}

    def _form(self, name: str) -> Move | None:
        if not (self._layouts or self.is_last or "/" in name or "kernel" in name):
            return None
        if (shape := known_shape(self.shapes[name])) is None or (rank := len(shape)) < 2:
            return None
        layout = self._layouts.of(row) if self._layouts and (row := self._rows.get(name)) and row.shape else None
        if layout and layout.is_known:
            self.by_operator.add(name)
            if layout.outputs == (0,) or (rank > 2 and not self.is_last):
                return None
        elif (self.is_last or "/" in name or "kernel" in name) and (form := _of_heads(self.aliases[name], shape)):
            return form
        elif not self.has_outputs_last(name) or (rank == 2 and "/vars/" in name and "embedding" in name):
            return None
        space = tuple(range(rank - 2))
        if rank > 2 and (layout.inputs is None if layout else "depthwise" in name and shape[-2] > 1):
            merged = (shape[-2] * shape[-1], 1, *shape[:-2])
            return Move((rank - 2, rank - 1, *space), shape=merged if shape[-1] > 1 else None)
        return Move((rank - 1, rank - 2, *space))  # also for a transposed convolution, where both sides swap the two

    def has_outputs_last(self, name: str) -> bool:
        if self.is_last:  # a name in PyTorch's style has been fitted already, or was copied from there
            return not (name.endswith((".weight", "_weight")) or _NO_KERNEL.search(name)) and not (
                "." in name and "/" not in name and not is_kernel(name)
            )
        return ("kernel" in name and bool(_KERNEL.search(name))) or ("/" in name and is_kernel(name))


def _of_heads(alias: str, shape: Shape) -> Move | None:
    """Keras and Flax give the heads of an attention an axis of their own."""
    if not (found := _BY_HEADS.search(alias)):
        return None
    if found[2] == "bias":
        return Move(shape=(prod(shape),)) if len(shape) == 2 else None
    inputs = prod(shape[: 1 if found[1] else 2])
    return Move((1, 0), view=(inputs, prod(shape) // inputs)) if len(shape) == 3 and inputs else None


class Carrying(NamedTuple):
    """How a tensor gets the model's order, and what that assumes."""

    move: Move | None = None
    doubt: str = ""


def carrying(ours: Side, name: str, theirs: Side, wanted: str, goal: PartialShape | None) -> Carrying | None:
    """None if no order of the axes gives the shape `goal`."""
    form = ours.forms.get(name)
    is_plain = form is None and wanted not in theirs.forms and goal == ours.shapes[name]
    if is_plain or (shape := known_shape(ours.shapes[name])) is None:
        return Carrying()
    if fits(shape, goal) and _is_spelt_alike(name, wanted) and name not in ours.by_operator:
        return Carrying()
    if goal is None:  # the wanted name alone tells its order
        is_last = theirs.has_outputs_last(wanted) or wanted == name
        other = (form or _usual(len(shape))) if is_last and len(shape) > 1 else None
    else:
        other = theirs.forms.get(wanted)
    return _carrying(shape, form, other, goal, is_by_name=not ours.is_last and name not in ours.by_operator)


@lru_cache(maxsize=1024)  # a large model has few shapes
def _carrying(
    shape: Shape, form: Move | None, other: Move | None, goal: PartialShape | None, *, is_by_name: bool
) -> Carrying | None:
    move = _between(form, other, shape)
    doubt = _BY_NAME if move and form and is_by_name else ""
    moved = move.of(shape) if move else shape
    if fits(moved, goal):
        return Carrying(move, doubt)
    if (sizes := known_shape(goal)) is not None and prod(sizes) == prod(shape):
        is_depthwise = other is not None and other.shape is not None
        if is_depthwise or _squeezed(moved) == _squeezed(sizes):
            return Carrying((move or Move())._replace(shape=sizes), doubt)
    for move in _others(len(shape)):
        if fits(move.of(shape) if move else shape, goal):
            return Carrying(move, BY_SHAPE)
    return None


def is_table(name: str) -> bool:
    """An embedding has one row for each token in every framework."""
    return bool(_TABLE.search(".".join(name.replace("/", ".").split(".")[-2:])))


def signature(shape: PartialShape | None) -> PartialShape | None:
    """What stays of a shape in any order of its axes."""
    return shape if (sizes := known_shape(shape)) is None else tuple(sorted(_squeezed(sizes)))


def _is_spelt_alike(name: str, wanted: str) -> bool:
    return name.endswith(wanted) or wanted.endswith(name)


def _usual(rank: int) -> Move:
    return Move((rank - 1, rank - 2, *range(rank - 2)))


def _inverse(axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(axes.index, range(len(axes))))


def _between(form: Move | None, other: Move | None, shape: Shape) -> Move | None:
    if other is None:
        return form
    if form == other or other.axes is None or len(other.axes) != len(shape):
        return None
    first = form.axes if form and form.axes and not form.view else range(len(shape))
    axes = tuple(first[axis] for axis in _inverse(other.axes))
    return None if axes == tuple(range(len(shape))) else Move(axes)


def _others(rank: int) -> Iterator[Move | None]:
    """The orders that frameworks have: outputs last, depthwise, and channels last with outputs first."""
    yield None
    if rank > 1:
        space = range(rank - 2)
        for axes in ((rank - 1, rank - 2, *space), (rank - 2, rank - 1, *space), (0, rank - 1, *range(1, rank - 1))):
            yield from (Move(axes), Move(_inverse(axes)))


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
