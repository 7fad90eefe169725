"""`resize`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Annotated, TypeVar

from ..analysis.resizing import resized
from ..core.capabilities import inner_models_of, ties_of, wanted_by
from ..core.contents import Contents
from ..core.dtypes import is_float
from ..core.errors import FixRefusedError, OptionError
from ..core.losses import Loss
from ..core.options import Help, pick
from ..core.rules import Edit, remedy
from ..core.tensor import Tensor
from ..core.text import listed
from .reshaping import inferred_owners, is_elementwise, is_plain, slot_axes

C = TypeVar("C", bound=Contents)

# Optimizer state that is a copy of the weights, where zeros would undo the fill, or Rprop's size of a step.
_COPIES = ("/master", "/ExponentialMovingAverage", ".ax", ".step_size")
# Diffusers and torch-ema keep a moving average as a list, with no names.
_SHADOW = re.compile(r"(?<![^.])shadow_params\.\d+$")


@remedy(
    "resize",
    "Resize along an axis",
    "Extends or cuts tensors at the end of one axis, as when tokens are added to an embedding. Tied copies and moving "
    "averages follow, and so does optimizer state, with zeros. In a model's folder, the config and the rest of the "
    "vocabulary's tensors follow too. Cutting is lossy.",
    "review",
    after=("cast",),
    topic="Tensors",
)
def resize_fix(
    contents: Contents,
    *,
    names: Annotated[list[str], Help("The tensors to resize, by name.", label="Tensors")],
    axis: Annotated[int, Help("The axis to resize. 0 is the rows of an embedding, and -1 the last axis.")] = 0,
    size: Annotated[int, Help("The new length of that axis.")],
    fill: Annotated[str, Help("What is added: the mean along the axis, or zeros.", ("mean", "zeros"))] = "mean",
) -> Edit:
    names = _with_averages(contents, names)
    following, doubtful = _shadows(contents, names)
    edit = resize(contents, dict.fromkeys([*names, *following], axis), size, fill)
    if not (doubtful and edit.changes):
        return edit
    wording = "The fit of the moving average, which does not say which of {} is the resized tensor's. Name that too."
    return replace(edit, losses=[*edit.losses, Loss("behaviour", wording, doubtful)])


def _shadows(contents: Contents, names: list[str]) -> tuple[list[str], list[str]]:
    """The unnamed averages that must be those of these tensors, since no other has their shape, and those that may."""
    shadows = [row for row in contents.tensors if _SHADOW.search(row.name)]
    if not shadows or any(map(_SHADOW.search, names)):
        return [], []
    chosen = {*names, *(name for tie in ties_of(contents) if not set(tie).isdisjoint(names) for name in tie)}
    weights = [row for row in contents.tensors if row.role != "optimizer" and not _SHADOW.search(row.name)]
    shapes = {row.shape for row in weights if row.name in chosen}
    shared = shapes & {row.shape for row in weights if row.name not in chosen}
    return [r.name for r in shadows if r.shape in shapes - shared], [r.name for r in shadows if r.shape in shared]


def _with_averages(contents: Contents, names: list[str]) -> list[str]:
    """The same tensors in the model that is trained, and in each of its moving averages."""
    averages = [(prefix, model) for prefix, model in inner_models_of(contents) if model is not None]
    rows, found = contents.by_name, list(names)
    for own, other in (*averages, *(pair[::-1] for pair in averages)):
        copies = {other + name.removeprefix(own): name for name in found if name.startswith(own) and name in rows}
        found += [copy for copy, name in copies.items() if copy in rows and rows[copy].shape == rows[name].shape]
    return found


def resize(
    contents: C,
    axes: Mapping[str, int],
    size: int,
    fill: str,
    with_slots: Callable[[C, Mapping[str, Tensor]], C] = lambda contents, slots: contents.with_values(slots),
) -> Edit[C]:
    """`axes` has the axis of each tensor. `with_slots` stores optimizer state, for a format that keeps it apart."""
    if size < 1:
        raise OptionError(f"the size must be 1 or more; it was {size}.")
    picked = [contents.tensor(name) for name in pick(contents.tensors, list(axes), None)]
    rows = [row for row in picked if _length(row, axes[row.name]) != size]
    for row in rows:
        _require_plain(row, axes[row.name], size, fill)
    _require_graph_to_agree(contents, rows, axes, size)

    # One tensor of each tie goes first, and its format takes along those that are the same tensor.
    tie_of = {name: group[0] for group in ties_of(contents) for name in group}
    result, axis_of = contents, {tie_of.get(row.name, row.name): axes[row.name] for row in rows}
    for batch in ({tie_of.get(row.name, row.name): row for row in rows}.values(), rows):
        if due := [row for row in batch if result.tensor(row.name).shape == row.shape]:
            result = result.with_values({r.name: resized(r, axes[r.name], size, with_mean=fill == "mean") for r in due})
    named = {row.name for row in rows}
    tied = [contents.tensor(name) for name, first in tie_of.items() if first in axis_of and name not in named]
    rows += [row for row in tied if result.tensor(row.name).shape != row.shape]
    axes = {row.name: axes[row.name] if row.name in named else axis_of[tie_of[row.name]] for row in rows}

    changes = [_change(row, axes[row.name], size, fill, is_tied=row.name not in named) for row in rows]
    cut = [row.name for row in rows if _length(row, axes[row.name]) > size]
    slots, stale = _following_slots(contents, axes, size, fill)
    if slots:
        result = with_slots(result, slots)
        changes.append(f"Resized the optimizer state {listed(slots)} to match.")
        changes += inferred_owners(map(contents.tensor, slots))
    losses = [
        Loss("values", f"The values past the first {size:,} along the resized axis of {{}}.", cut),
        Loss("behaviour", "The fit of the optimizer state {}, which keeps its shape: training may not resume.", stale),
    ]
    return Edit(result, changes, [loss for loss in losses if loss.names], "lossy" if cut else None)


def _length(row: Tensor, axis: int) -> int:
    if not row.stored or row.shape is None:
        raise FixRefusedError(f"the values of {row.name} are not in the checkpoint.")
    if not -len(row.shape) <= axis < len(row.shape):
        raise OptionError(f"{row.name} has the shape {row.shape}, and so no axis {axis}.")
    return row.shape[axis]


def _is_plain_and_dense(row: Tensor) -> bool:
    return is_plain(row) and row.stype == "default"


def _require_plain(row: Tensor, axis: int, size: int, fill: str) -> None:
    if not _is_plain_and_dense(row):
        kind = row.dtype if row.stype == "default" else row.stype
        raise FixRefusedError(f"{row.name} is stored as {kind}, and only dense tensors of plain numbers are resized.")
    if fill == "mean" and size > (length := _length(row, axis)) and not (length and is_float(row.dtype or "")):
        raise FixRefusedError(f"{row.name} holds no floating-point values to take the mean of. Fill it with zeros.")


def _require_graph_to_agree(contents: Contents, rows: Sequence[Tensor], axes: Mapping[str, int], size: int) -> None:
    """A graph agrees only if it asks for the new size itself."""
    if contents.graph is None:
        return
    wanted = {parameter.name: parameter.shape or () for parameter in wanted_by(contents) or ()}
    for row in rows:
        shape = wanted.get(row.name, ())
        if len(shape) != len(row.shape or ()) or shape[axes[row.name]] != size:
            raise FixRefusedError(
                f"the graph does not ask for {size:,} along axis {axes[row.name]} of {row.name}, and is not "
                "rewritten. Convert the tensors to a format with no graph, such as safetensors, and resize those."
            )


def _change(row: Tensor, axis: int, size: int, fill: str, *, is_tied: bool) -> str:
    length, what = _length(row, axis), f"the tied {row.name}" if is_tied else row.name
    added = f", adding {'the mean' if fill == 'mean' else 'zeros'}" if size > length else ""
    return f"Resized axis {axis} of {what} from {length:,} to {size:,}{added}."


def _following_slots(
    contents: Contents, axes: Mapping[str, int], size: int, fill: str
) -> tuple[dict[str, Tensor], list[str]]:
    """The resized optimizer state of these tensors, and the names of what may be theirs and cannot follow."""
    shapes = {contents.tensor(name).shape or () for name in axes}
    following, stale = {}, []
    for row in contents.rows:
        if row.slot is None or row.name in axes:
            continue
        owner = row.slot.parameter_name or ""
        along = slot_axes(row, contents.tensor(owner).shape or ()) if owner in axes else None
        if along and _is_plain_and_dense(row) and is_elementwise(row):
            if (axis := along[axes[owner]]) is not None:
                following[row.name] = resized(row, axis, size, with_mean=fill == "mean" and row.name.endswith(_COPIES))
        elif prod(row.shape or ()) != 1 and (owner in axes or (not owner and any(slot_axes(row, s) for s in shapes))):
            stale.append(row.name)
    return following, stale
