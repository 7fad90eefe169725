"""One checkpoint that was found: opening it, and describing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..checkpoint import Checkpoint
from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.findings import Finding
from ..core.folder import Folder
from ..core.views import Showing
from ..formats import FORMATS
from ..loading import read
from ..locating import by_name
from ..origin import Origin
from ..wire.archive import Archive
from .grouping import Found
from .places import Stamps, stamps
from .plan import Plan
from .rows import Row

_FORMATS = {format.name: format for format in FORMATS}


@dataclass(frozen=True)
class Subject:
    """`found` lies in `folder`, which is `mirror` in the output tree."""

    folder: Folder
    found: Found
    mirror: tuple[str, ...]
    archive: Archive | None = None
    stays_packed: bool = False

    def open(self) -> tuple[Checkpoint, Contents[Any]]:
        """As `load` would, but with the companions known, so the cost does not grow with the folder."""
        origin = self._origin()
        folder, found = origin.folder, self.found
        if found.format:
            names = () if found.levels_up else (origin.entry, *found.members, *found.neighbours)
            origin = replace(origin, folder=Showing(folder, filter(folder.has, {n for n in names if "/" not in n})))
        with in_bulk():
            origin, contents = read(origin)
        if origin.store:
            origin.store.is_opening = False
        return Checkpoint(origin if self.stays_packed else replace(origin, archive=None), contents), contents

    def stamps(self, members: Sequence[str]) -> Stamps:
        return stamps(self._origin().folder.real, self.archive, members)

    @property
    def destination(self) -> tuple[str, ...]:
        """The folder in the output tree that it is exported into."""
        if self.stays_packed:
            return self.mirror
        above = self.mirror[: max(0, len(self.mirror) - self.found.levels_up)]
        return (*above, self.found.own_folder) if self.found.own_folder else above

    def _origin(self) -> Origin:
        if self.found.format is None:  # this unwraps it, or says what it is
            origin = by_name(self.folder, self.found.entry, self.archive)
        else:
            origin = Origin(_FORMATS[self.found.format], self.folder, self.found.entry, self.archive)
        folder, entry = origin.format.root(origin.folder, origin.entry)
        return replace(origin, folder=folder, entry=entry)


def described(path: str, checkpoint: Checkpoint, members: tuple[str, ...], plan: Plan) -> Row:
    target = plan.target_for(checkpoint)
    findings = checkpoint.diagnose(target, values=plan.values)
    stored = [tensor for tensor in checkpoint.tensors.values() if tensor.stored]
    return Row(
        path=path,
        format=checkpoint.format,
        tensors=len(stored),
        parameters=sum(tensor.size or 0 for tensor in stored if tensor.role != "optimizer"),
        bytes=sum(tensor.nbytes or 0 for tensor in stored),
        files=members,
        target=str(target) if target else None,
        errors=sum(finding.severity == "error" for finding in findings),
        warnings=sum(finding.severity == "warning" for finding in findings),
        codes=codes(findings),
        message=next((finding.message for finding in findings if finding.severity != "info"), None),
    )


def codes(findings: Sequence[Finding]) -> tuple[str, ...]:
    """Of errors and warnings, worst first."""
    return tuple(dict.fromkeys(finding.code for finding in findings if finding.severity != "info"))
