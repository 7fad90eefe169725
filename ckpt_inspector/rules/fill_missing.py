"""`fill-missing`."""

from typing import Any

from ..analysis.matching import fits
from ..core.contents import Contents
from ..core.errors import FixRefusedError
from ..core.findings import Fix
from ..core.options import Option, pick
from ..core.rules import Edit, Remedy
from ..core.text import counted, listed


def _fill_missing(
    contents: Contents[Any], source: Contents[Any], names: list[str] | None, match: str | None
) -> Edit[Contents[Any]]:
    is_chosen = names is not None or match is not None
    rows = [contents.tensor(name) for name in pick(contents.rows, names, match)] if is_chosen else contents.missing
    if not rows:
        return Edit(contents)
    # By name alone: a tensor that merely has the right shape or place would give wrong numbers quietly.
    offered = {contents.spelled(row.name): row for row in source.rows if row.stored}
    found = {row.name: offered[key] for row in rows if (key := contents.spelled(row.name)) in offered}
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
    changes = [f"Copied {counted(len(found), 'tensor')} from {source.name}: {listed(found, 12)}."]
    if absent:
        changes.append(f"{source.name} does not have {listed(absent)}.")
    replaced = [row.name for row in rows if row.stored and row.name in found]
    return Edit(contents.filled(found), changes, [f"The former values of {listed(replaced, 12)}."] if replaced else [])


def propose() -> Fix:
    return FILL_MISSING.propose("", "Needs another checkpoint of the same model that has them.")


FILL_MISSING = Remedy(
    "fill-missing",
    "Fill in from another checkpoint",
    "Copies the tensors that have no values from another checkpoint, of any format, by name. The others stay.",
    "review",
    _fill_missing,
    (
        Option("source", "checkpoint", "The checkpoint to copy from.", required=True),
        Option("names", "names", "Copy these tensors instead, even where they have values."),
        Option("match", "regex", "The same, by a regular expression searched for in their names."),
    ),
)
CHECKS = ()
REMEDIES = (FILL_MISSING,)
