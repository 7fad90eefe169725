"""What the fixes that move values about have in common: which tensors they take, and what must agree afterwards."""

import re
from collections.abc import Collection, Iterable, Mapping

from ..core.capabilities import RefusesMisfitsOnExport, wanted_by
from ..core.contents import Contents, ReadOnlyContents
from ..core.dtypes import is_numeric
from ..core.errors import FixRefusedError, OptionError
from ..core.losses import Loss
from ..core.shapes import fits, format_shape
from ..core.tensor import Encoded, Shape, Tensor, known_shape
from ..core.text import listed

# What a quantiser adds to a weight's name, for the tensors that say what its numbers mean.
_SCALES = ("_scale", "_scale_inv", ".absmax", "._scale")
_AVERAGE = "/ExponentialMovingAverage"
# The state of an 8-bit optimizer besides its integer codes. It goes by blocks of the flattened parameter.
_BLOCKWISE = re.compile(r"\.(?:codes|scale|qmap\d?|absmax\d|(?:new_)?max\d)$")
_FACTORS = {"row_var": -1, "col_var": -2, "exp_avg_sq_row": -1, "exp_avg_sq_col": -2}  # the axis that each lacks
_WITHOUT_GRAPH = "and is not rewritten. Apply extract first, which leaves the tensors alone."


def is_plain(row: Tensor) -> bool:
    """Whether each element has a place of its own, once the tensor is dense."""
    return row.stored and is_numeric(row.dtype or "") and not isinstance(row.data, Encoded)


def owner_of(row: Tensor) -> str | None:
    """The parameter whose layout this state must share: empty if the file does not tell, None if it is no state."""
    if row.slot:
        return row.slot.parameter_name or ""
    return row.name.removesuffix(_AVERAGE) if row.name.endswith(_AVERAGE) else None


def inferred_owners(slots: Iterable[Tensor]) -> list[str]:
    """What to say of an edit that took this optimizer state along."""
    owners = dict.fromkeys(row.slot.parameter_name or "" for row in slots if row.slot and row.slot.is_inferred)
    said = f"Which state belongs to {listed(owners)} was inferred: it holds if the optimizer had the model's order."
    return [said] if owners else []


def is_elementwise(slot: Tensor) -> bool:
    """Whether each number of this optimizer state means the same wherever it is put."""
    return is_plain(slot) and "int" not in (slot.dtype or "") and not _BLOCKWISE.search(slot.name)


def slot_axes(slot: Tensor, shape: Shape) -> list[int | None] | None:
    """For each axis of a parameter of this shape, the slot's axis along it. Adafactor's factors each lack one."""
    axes, label = list[int | None](range(len(shape))), slot.name.rpartition(".")[2]
    if len(shape) > 1 and label in _FACTORS:
        lacking, is_kept = len(shape) + _FACTORS[label], label.endswith("_var")
        if slot.shape != (*shape[:lacking], *[1] * is_kept, *shape[lacking + 1 :]):
            return None
        return [*axes[:lacking], None, *axes[lacking + is_kept : len(shape) - 1 + is_kept]]
    return axes if slot.shape == shape else None


def movable(contents: Contents, name: str, moved: Collection[str], *, is_kept_whole: bool = False) -> Tensor:
    """The tensor, if its elements mean the same in other places. `moved` are all the tensors of this edit."""
    row = contents.tensor(name)
    if not row.stored or row.shape is None:
        raise FixRefusedError(f"the values of {name} are not in the checkpoint.")
    if not is_plain(row):
        raise FixRefusedError(f"{name} is stored as {row.dtype}, and not as plain numbers. Dequantize it first.")
    if name.endswith(("qweight", "weight_packed")) and "int" in (row.dtype or ""):
        raise FixRefusedError(f"each element of {name} packs several quantised values. Dequantize it first.")
    for other in contents.by_name.keys() & (*map(name.__add__, _SCALES), name.removesuffix("weight") + "SCB"):
        if other not in moved and not (is_kept_whole and contents.by_name[other].size == 1):
            raise FixRefusedError(f"{name} is quantised, and would no longer fit its {other}. Dequantize it first.")
    return row


def axis_of(row: Tensor, axis: int) -> int:
    """Counted from the front."""
    rank = len(row.shape or ())
    if not -rank <= axis < rank:
        raise OptionError(f"{row.name} has the shape {row.shape}, and so no axis {axis}.")
    return axis % rank


def densified(rows: Iterable[Tensor]) -> Loss:
    return Loss(
        "storage", "The sparse storage of {}, which are now dense.", (r.name for r in rows if r.stype != "default")
    )


def require_graph_to_agree(contents: Contents, gone: Iterable[str], shapes: Mapping[str, Shape | None]) -> None:
    """`shapes` are those that tensors will have. A graph that is never written again has no say."""
    if isinstance(contents, ReadOnlyContents | RefusesMisfitsOnExport) or contents.graph is None:
        return
    wanted = {place.name: place.shape for place in wanted_by(contents) or ()}
    used = {name for node in contents.graph.nodes for name in node.tensors} | wanted.keys()
    if needed := [name for name in gone if name in used and name not in shapes]:
        raise FixRefusedError(f"the graph needs {listed(needed)}, {_WITHOUT_GRAPH}")
    for name, shape in shapes.items():
        asked, old = wanted.get(name), contents.by_name.get(name)
        if known_shape(asked) is None and old and old.stored and fits(old.shape, asked):
            asked = old.shape  # nothing says that the graph would take another
        if name in used and not fits(shape, asked):
            raise FixRefusedError(
                f"the graph takes {name} as {format_shape(asked)}, not {format_shape(shape)}, {_WITHOUT_GRAPH}"
            )
