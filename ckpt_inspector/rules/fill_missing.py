"""`fill-missing`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from ..core.bulk import in_bulk
from ..core.capabilities import native_name, ties_of
from ..core.contents import Contents
from ..core.errors import FixRefusedError
from ..core.findings import Fix
from ..core.losses import Loss
from ..core.options import Help, pick
from ..core.rules import Edit, remedy
from ..core.shapes import fits
from ..core.tensor import Tensor
from ..core.text import counted, listed


@remedy(
    "fill-missing",
    "Fill in from another checkpoint",
    "Copies the tensors that have no values from another checkpoint, of any format, by name. The others stay. "
    "With no graph to tell what is missing, it copies the weights that only the other checkpoint has.",
    "review",
    after=("match-names",),
    topic="Tensors",
)
@in_bulk()
def fill_missing_fix(
    contents: Contents,
    *,
    source: Annotated[Contents, Help("The checkpoint to copy from.", label="Copy from")],
    names: Annotated[
        list[str] | None, Help("Copy these tensors instead, even where they have values.", label="Tensors")
    ] = None,
    match: Annotated[
        str | None,
        Help(
            "The same, by a regular expression searched for in their names.", is_regex=True, label="Or those matching"
        ),
    ] = None,
) -> Edit:
    # By name alone: a tensor that merely has the right shape or place would give wrong numbers quietly.
    offered = {native_name(contents, row.name): row for row in source.rows if row.stored}
    rows = _to_fill(contents, source, offered, names, match)
    if not rows:
        return Edit(contents)
    found = {row.name: offered[key] for row in rows if (key := native_name(contents, row.name)) in offered}
    absent = [row.name for row in rows if row.name not in found]
    if not found:
        raise FixRefusedError(f"{source.name} has no tensor called {listed(absent)} either.")
    misfits = [
        f"{row.name} is {row.dtype or 'a tensor'} {row.shape}, not {given.dtype} {given.shape}"
        for row in rows
        if (given := found.get(row.name)) and not (fits(given.shape, row.shape) and row.dtype in (None, given.dtype))
    ]
    if misfits:
        raise FixRefusedError(f"the tensors of {source.name} do not fit: {listed(misfits)}.")
    result = contents.with_values(found)
    held = {native_name(contents, row.name) for row in result.rows if row.stored}
    if placeless := [name for name in found if native_name(contents, name) not in held]:
        raise FixRefusedError(f"{contents.name} has no place for {listed(placeless)}.")
    changes = [f"Copied {counted(len(found), 'tensor')} from {source.name}: {listed(found, len(found))}."]
    if absent:
        changes.append(f"{source.name} does not have {listed(absent)}.")
    states = (row.name for row in source.rows if row.slot and row.slot.parameter_name in found)
    if left := [name for name in states if name not in result.by_name]:
        changes.append(f"Did not copy their optimizer state, {listed(left)}: resume with a new optimizer.")
    return Edit(result, changes, _losses(contents, result, found))


def _to_fill(
    contents: Contents,
    source: Contents,
    offered: Mapping[str, Tensor],
    names: list[str] | None,
    match: str | None,
) -> Sequence[Tensor]:
    """Rows of this checkpoint, and rows of the source that it lacks. A graph tells which of those are wanted."""
    own = {native_name(contents, row.name) for row in contents.rows if row.stored}
    listed_here = own | {native_name(contents, row.name) for row in contents.missing}
    lacking = [replace(row, name=name) for name, row in offered.items() if name not in listed_here]
    # An array with no name has only its position, which shifts when another is dropped.
    named = [row for row in lacking if not offered[row.name].name.isdecimal()]
    inputs = set(contents.graph.inputs) if named and contents.graph else None  # a lost parameter can look like one
    wanted = [row for row in named if (row.role != "optimizer" if inputs is None else row.name in inputs)]
    if names is not None or match is not None:
        asked = set(names or ())
        rows = {row.name: row for row in (*wanted, *(row for row in named if row.name in asked))} | {**contents.by_name}
        return [rows[name] for name in pick(rows.values(), names, match)]
    if not lacking or any(native_name(contents, row.name) in offered for row in contents.missing):
        return contents.missing
    is_related = not own or not own.isdisjoint(offered)
    if (wanted and is_related) or contents.missing:
        return [*contents.missing, *(wanted if is_related else ())]
    if not named:
        raise FixRefusedError(f"the arrays of {source.name} have no names, so nothing tells which are missing here.")
    cause = "nothing that the model is known to need" if is_related else "no name in common with it"
    raise FixRefusedError(
        f"{source.name} has {cause}. To copy {listed(row.name for row in named)} anyway, list them in 'names'."
    )


def _losses(before: Contents, after: Contents, found: Mapping[str, Tensor]) -> list[Loss]:
    tied = {name for group in ties_of(before) if not found.keys().isdisjoint(group) for name in group}
    replaced = {
        row.name: None
        for row in before.rows
        if row.stored and (row.name in found or (row.name in tied and after.tensor(row.name).data is not row.data))
    }
    stale = [row.name for row in before.rows if row.slot and row.slot.parameter_name in replaced]
    wording = "The fit of the weights to their optimizer state, {}, which stays. If training diverged, replace it too."
    losses = (
        Loss("values", "The former values of {}.", replaced),
        Loss("behaviour", wording, (name for name in stale if name not in replaced)),
    )
    return [loss for loss in losses if loss.names]


def propose(
    label: str = "", note: str = "Needs another checkpoint of the same model that has them.", names: Sequence[str] = ()
) -> Fix:
    """The option `source` is left to the user."""
    options = {"names": list(names)} if names else {}
    return Fix(fill_missing_fix.id, options, fill_missing_fix.safety, label or fill_missing_fix.title, note)
