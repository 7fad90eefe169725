"""Two checkpoints, or all those of one training run, side by side."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .analysis import table
from .analysis.comparison import LETTERS, Difference, Sides, compare
from .checkpoint import Checkpoint, PathLike, opened, state_of
from .core.contents import Contents
from .core.tensor import Tensor
from .diagnosis.run import Run, read_run
from .loading import runs
from .models.contents import FolderContents
from .storage.credentials import StorageOptions
from .views.part_comparison import PartDifference, compare_parts

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """`is_conversion` says that the two are in different formats, and `is_whole` that all their files were read."""

    tensors: list[Difference]
    parts: list[PartDifference]
    is_conversion: bool
    is_whole: bool
    are_folders: bool = False

    @property
    def agrees(self) -> bool:
        """Whether everything is known to be the same.

        Formats hold different things, so between two of them only a part that has changed is a difference.
        A model's folder holds the same companions in any format.
        """
        differing = {"changed"} if self.is_conversion else {"changed", "only_a", "only_b", "not_compared"}
        return (
            self.is_whole
            and all(row.status == "same" for row in self.tensors)
            and not any(row.status in differing for row in self.parts)
            and not any(self.are_folders and row.kind == "file" and row.status != "same" for row in self.parts)
        )


def compared(a: Checkpoint, b: Checkpoint, sides: Sides = LETTERS) -> Comparison:
    first, second = state_of(a).contents, state_of(b).contents
    tensors, parts = _tensor_differences(first, second, sides), compare_parts(first, second, sides)
    are_folders = isinstance(first, FolderContents) and isinstance(second, FolderContents)
    return Comparison(tensors, parts, _kind(a) != _kind(b), not (first.damage or second.damage), are_folders)


def _tensor_differences(a: Contents, b: Contents, sides: Sides = LETTERS) -> list[Difference]:
    return list(_in_doubt(compare(_tensors(a), _tensors(b), sides), a, b, sides))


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


def diff(a: Checkpoint | PathLike, b: Checkpoint | PathLike) -> "pd.DataFrame":
    """A row per tensor, with `status`, `max_abs_diff` and `reason`. `diff_parts` compares the rest.

    The status is same, changed, reshaped, only_a, only_b, or not_compared, for which `reason` says why.
    """
    first = opened(a)
    rows = _tensor_differences(state_of(first).contents, state_of(opened(b, beside=first)).contents)
    return table.by_name(rows, Difference._fields)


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
