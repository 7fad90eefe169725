"""Two checkpoints, or all those of one training run, side by side."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from .analysis import table
from .analysis.comparison import LETTERS, Difference, Sides, compare, worst_first
from .analysis.gaps import EXACT, Tolerance
from .analysis.partners import Partner, compare_by_value
from .checkpoint import Checkpoint, PathLike, opened, state_of
from .core.contents import Contents
from .core.errors import CheckpointWarning, OptionError
from .core.tensor import Tensor
from .diagnosis.run import Run, read_run
from .loading import runs
from .models.contents import FolderContents
from .recipe import Recipe
from .retracing import retraced
from .storage.credentials import StorageOptions
from .views.differences import is_misnamed
from .views.part_comparison import PartDifference, compare_parts

if TYPE_CHECKING:
    import pandas as pd

Pairing = Literal["name", "value"]


@dataclass(frozen=True)
class Comparison:
    """`is_conversion` says that the two are in different formats, and `is_whole` that all their files were read."""

    tensors: list[Difference]
    parts: list[PartDifference]
    is_conversion: bool
    is_whole: bool
    are_folders: bool = False
    partners: Mapping[str, Partner] = field(default_factory=dict)  # of those paired by value

    @property
    def agrees(self) -> bool:
        """Whether everything is known to be the same, or close.

        Formats hold different things, so between two of them only a part that has changed is a difference.
        A model's folder holds the same companions in any format.
        """
        differing = {"changed"} if self.is_conversion else {"changed", "only_a", "only_b", "not_compared"}
        return (
            self.is_whole
            and all(row.status in ("same", "close") and not is_misnamed(row) for row in self.tensors)
            and not any(row.status in differing for row in self.parts)
            and not any(self.are_folders and row.kind == "file" and row.status != "same" for row in self.parts)
        )


def compared(
    a: Checkpoint, b: Checkpoint, sides: Sides = LETTERS, tolerance: Tolerance = EXACT, by: Pairing = "name"
) -> Comparison:
    first, second = state_of(a).contents, state_of(b).contents
    tensors, partners = _tensor_differences(first, second, sides, tolerance, by)
    are_folders = isinstance(first, FolderContents) and isinstance(second, FolderContents)
    is_whole = not (first.damage or second.damage)
    return Comparison(
        tensors, compare_parts(first, second, sides), _kind(a) != _kind(b), is_whole, are_folders, partners
    )


def _tensor_differences(
    a: Contents, b: Contents, sides: Sides, tolerance: Tolerance, by: Pairing
) -> tuple[list[Difference], dict[str, Partner]]:
    if by not in ("name", "value"):
        raise OptionError(f"tensors are paired by 'name' or by 'value', and not by {by!r}.")
    given = _tensors(a), _tensors(b), sides, tolerance
    rows, partners = compare_by_value(*given) if by == "value" else (compare(*given), {})
    # What loads by name gets the wrong tensor, however well its values are kept under another name.
    misplaced = {name for name, partner in partners.items() if partner.name != name and name in given[1]}
    reason = f"{sides[1]} has other values under this name."
    rows = [row._replace(reason=row.reason or reason) if row.other and row.name in misplaced else row for row in rows]
    return list(_in_doubt(rows, a, b, sides)), partners


def _tensors(contents: Contents) -> dict[str, Tensor]:
    """Without the rows that are not meant to be stored, such as TensorFlow's local variables."""
    meant = {row.name for row in (*contents.tensors, *contents.missing)}
    return {row.name: row for row in contents.rows if row.stored or row.name in meant}


def _in_doubt(rows: list[Difference], a: Contents, b: Contents, sides: Sides) -> Iterator[Difference]:
    """A checkpoint that was read only in part is not known to lack a tensor."""
    unread = {
        status: side
        for status, side, contents in zip(("only_b", "only_a"), sides, (a, b), strict=True)
        if contents.damage
    }
    for row in rows:
        if side := unread.get(row.status):
            yield row._replace(status="not_compared", reason=f"It may be in the part of {side} that was not read.")
        else:
            yield row


def _kind(checkpoint: Checkpoint) -> tuple[str, str]:
    """Finer than `format`, which is one for a SavedModel and an `.npz`, but without the version in brackets."""
    return checkpoint.format, state_of(checkpoint).contents.facts().get("Format", "").partition(" (")[0]


def diff(
    a: Checkpoint | PathLike, b: Checkpoint | PathLike, rtol: float = 0, atol: float = 0, by: Pairing = "name"
) -> "pd.DataFrame":
    """A row per tensor, worst first: `status`, `max_abs_diff`, `rel_diff`, `reason`. `diff_parts` compares the rest.

    The status is same, close, changed, reshaped, only_a, only_b, or not_compared, for which `reason` says why.
    A tensor is close if no element is off by more than `atol + rtol * abs(a)`.
    `by="value"` pairs tensors whatever their names, through transposes and casts, and adds `other` and `how`.
    Then `reason` also marks a name that both have for different tensors, as after a swap.
    """
    tolerance, first = Tolerance(rtol, atol), opened(a)
    contents = state_of(first).contents, state_of(opened(b, beside=first)).contents
    rows, _ = _tensor_differences(*contents, LETTERS, tolerance, by)
    columns = ["name", "status", "max_abs_diff", "rel_diff", *(["other", "how"] if by == "value" else []), "reason"]
    return table.by_name(list(map(attrgetter(*columns), worst_first(rows))), columns)


def diff_recipe(a: Checkpoint | PathLike, b: Checkpoint | PathLike) -> Recipe:
    """The renames, transposes and casts that `diff(a, b, by="value")` finds, to replay on checkpoints like `a`.

    It warns of the tensors of `b` that these do not give.
    """
    first = opened(a)
    second = opened(b, beside=first)
    return recipe_of(compared(first, second, by="value"), first, second)


def recipe_of(comparison: Comparison, a: Checkpoint, b: Checkpoint) -> Recipe:
    recipe, shortfalls = retraced(comparison.tensors, comparison.partners, a.tensors, b.tensors)
    for sentence in shortfalls:
        warnings.warn(sentence, CheckpointWarning, stacklevel=3)
    return recipe


def diff_parts(a: Checkpoint | PathLike, b: Checkpoint | PathLike) -> "pd.DataFrame":
    """A row for each thing held besides tensors, such as the graph or an epoch: `name`, `kind`, `status`, `detail`."""
    first = opened(a)
    return table.by_name(
        compare_parts(state_of(first).contents, state_of(opened(b, beside=first)).contents), PartDifference._fields
    )


def steps(run: Checkpoint | PathLike | Iterable[PathLike], storage_options: StorageOptions | None = None) -> Run:
    """Read a training run, to find the first step that went bad and the last that is sound.

    Give its folder, any of its checkpoints, or a list of paths. Every value is read once, as it is in the files.
    """
    if isinstance(run, Checkpoint):
        return read_run(run.steps())
    if isinstance(run, str | os.PathLike):
        return read_run(runs.steps_at(run, storage_options))
    return read_run(runs.listed_steps(run, storage_options))


def run_norms(checkpoint: Checkpoint | PathLike) -> "pd.DataFrame":
    """The same as `steps(checkpoint).norms()`."""
    return steps(checkpoint).norms()
