"""An export from start to end: the files of a plan are written, checked, and only then published."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from ..core import progress
from ..core.folder import LocalFolder
from ..core.losses import Loss
from ..core.text import printable
from ..loading import salvage_mark
from ..storage.place import Place
from ..storage.url import Location
from .checking import read_back, verify
from .planning import Plan
from .publishing import Destination
from .repacking import repacked
from .verifying import UNVERIFIED, Located, Verification, Verifier
from .writing import write_outputs


@dataclass(frozen=True)
class ExportReport:
    """The files written, what the fixes changed, what was not carried over, and what was verified."""

    files: list[Location]
    changes: list[str]
    lost: list[Loss]
    checked: list[str]
    unverified: bool = False  # a verification was asked for, and could not be made
    numeric_error: float | None = None  # of the outputs, as a share of their largest value, if they were compared

    @property
    def losses(self) -> list[str]:
        """`lost` in sentences."""
        return list(map(str, self.lost))

    def to_json(self) -> dict[str, Any]:
        files = list(map(str, self.files))
        sentences = {"changes": self.changes, "losses": self.losses, "checked": self.checked}
        error = self.numeric_error if isfinite(self.numeric_error or 0) else None
        return {"files": files, **sentences, "unverified": self.unverified, "numeric_error": error}

    def __str__(self) -> str:
        parts = {
            "Wrote": list(map(str, self.files)),
            "Changed": self.changes,
            "Lost": [loss.brief() for loss in self.lost],
            "Checked": self.checked,
        }
        return "\n".join(f"{label}: {printable(line)}" for label, lines in parts.items() for line in lines)


def export(
    plan: Plan, place: Place, *, overwrite: bool, verifier: Verifier | None = None, is_vetted: bool = False
) -> ExportReport:
    """`place` is the file of a conversion, and otherwise the folder. See `Destination` for `is_vetted`."""
    origin, folder = plan.origin, place.parent if plan.is_one_file else place
    destination = Destination(
        folder,
        plan.published,
        overwrite,
        sources=plan.sources,
        beside_source=plan.published.__contains__ if plan.folder else origin.folder.has,
        model_folder=plan.folder,
        is_one_file=plan.is_one_file,
        is_vetted=is_vetted,
    )
    with destination.staged() as stage:  # which publishes when the block ends
        members = stage.folder / f"{plan.archive.name}.members" if plan.archive else stage.folder
        write_outputs(members, plan.outputs)
        progress.step("Checking the files")
        reopened, checked, losses = read_back(plan, members, will_reopen=bool(verifier or plan.salvage))
        if reopened and plan.salvage:
            write_outputs(members, [salvage_mark.mark_output(reopened, plan.salvage, plan.entry)])
        verification = Verification([UNVERIFIED])
        if reopened and verifier:
            verification = verify(plan, verifier, Located(members, reopened))
        if plan.archive:
            packed, left_out = repacked(plan.archive, plan, LocalFolder(members))
            write_outputs(stage.folder, [packed])
            losses = losses + left_out
        progress.step("Putting the files in place")  # on a disk, the last chance to stop
    files, checked = [(folder / name).location for name in plan.published], checked + verification.sentences
    changes = plan.changes + stage.changes
    return ExportReport(files, changes, losses, checked, not verification.is_complete, verification.numeric_error)
