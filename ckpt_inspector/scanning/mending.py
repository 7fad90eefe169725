"""Mends one checkpoint into the output tree, unless that has been done."""

import threading
import warnings
from dataclasses import replace

from ..checkpoint import Checkpoint
from ..core.contents import ReadOnlyContents
from ..core.errors import CheckpointWarning, ExportError
from ..core.target import Target
from ..core.text import listed
from .ledger import Record, read_record, write_record
from .plan import Mending, Plan, digest
from .rows import Row
from .subject import Subject, codes

# Warning filters belong to the process, and a Dask worker has many threads.
_warning_filters = threading.Lock()


def finished(subject: Subject, plan: Plan, mending: Mending) -> Row | None:
    """The row of an earlier run, if its source, its settings and its result are all as they were."""
    record = read_record(mending.output, subject.found.path)
    if (
        record.row is None
        or record.settings != _settings(subject, plan, mending)
        or record.sources != subject.stamps(record.row.files)
        or any((mending.output / name).size() != size for name, size in record.files.items())
    ):
        return None
    output = str(mending.output / next(iter(record.files)))
    return replace(record.row, output=output, resumed=record.run != mending.run)


def mend(subject: Subject, checkpoint: Checkpoint, row: Row, plan: Plan, mending: Mending) -> Row:
    sources, target = subject.stamps(row.files), plan.target_for(checkpoint)
    mended, notes = _mended(checkpoint, target, mending)
    if isinstance(mended._contents, ReadOnlyContents) and not mended.history:
        return replace(row, status="skipped", notes=(*notes, "This format is only read, so it was not copied."))
    findings = mended.diagnose(target, values=plan.values)
    files, losses = _export(subject, mended, mending)
    row = replace(
        row,
        status="mended" if mended.history else "copied",
        output=str(mending.output / files[0]),
        fixes=tuple(applied.step.fix for applied in mended.history),
        errors_left=sum(finding.severity == "error" for finding in findings),
        codes_left=codes(findings),
        notes=(*notes, *(f"Lost: {loss}" for loss in losses)),
    )
    sizes = {name: (mending.output / name).size() for name in files}
    write_record(mending.output, row.path, Record(sizes, _settings(subject, plan, mending), sources, row, mending.run))
    return row


def _settings(subject: Subject, plan: Plan, mending: Mending) -> str:
    what = [subject.mirror, subject.found.members]
    return digest([*what, str(plan.target), plan.values, mending.repair, mending.recipe_digest])


def _mended(checkpoint: Checkpoint, target: Target | None, mending: Mending) -> tuple[Checkpoint, list[str]]:
    notes = []
    if foreign := [step.fix for step in mending.recipe if step.fix not in checkpoint.remedies]:
        notes.append(f"The recipe was not applied, since this format has no fix {listed(foreign)}.")
    else:
        checkpoint = checkpoint.apply(mending.reachable_recipe())
    if mending.repair:
        with _warning_filters, warnings.catch_warnings(action="ignore", category=CheckpointWarning):
            checkpoint = checkpoint.repair(target)  # what it leaves is in the row
    return checkpoint, notes


def _export(subject: Subject, mended: Checkpoint, mending: Mending) -> tuple[list[str], list[str]]:
    """The files that were written, named from the top of the output tree, and the losses."""
    output, contents, source = mending.output, mended._contents, subject.found.path
    if contents.damage:
        raise ExportError(f"{contents.damage[0]} To keep what is readable, use a recipe with the fix 'salvage'.")
    names = [subject.archive.name] if subject.archive and subject.stays_packed else [o.name for o in contents.outputs()]
    files = ["/".join((*subject.destination, name)) for name in names]
    earlier = read_record(output, source).files
    for name in files:
        if name not in earlier and not mending.overwrite and (output / name).exists():
            raise ExportError(
                f"{output / name}: the file exists, and is no earlier result for this checkpoint. "
                "Choose another output folder, or pass overwrite=True."
            )
    write_record(output, source, Record(dict.fromkeys([*files, *earlier])))
    report = output.joined(subject.destination).receive(mended)
    for name in earlier.keys() - files:
        (output / name).remove()
    return files, report.losses
