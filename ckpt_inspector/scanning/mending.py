"""Mends one checkpoint into the output tree, unless that has been done."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..checkpoint import Checkpoint, state_of
from ..core.capabilities import load_options_of
from ..core.contents import ReadOnlyContents, open_salvage
from ..core.errors import ExportError, UnsupportedError
from ..core.text import listed
from ..editing.repairing import repair
from ..loading import salvage_mark
from .describing import codes, described, with_verdicts
from .entry import Subject
from .ledger import CHECKS_VERSION, Record, read_record, write_record
from .plan import Mending, Plan, digest
from .rows import Row


def resumed(subject: Subject, plan: Plan, mending: Mending) -> Row | None:
    """The row of an earlier run, if its source, its settings and its result are all as they were."""
    record = read_record(mending.output, subject.found.path)
    if (
        (row := record.row) is None
        or record.settings != _settings(subject, plan, mending)
        or record.sources != subject.stamps(row.files)
        or any((mending.output / name).size() != size for name, size in record.files.items())
    ):
        return None
    if record.checks != CHECKS_VERSION:
        if any(note.startswith("The recipe was not applied") for note in row.notes) or (row.notes and not row.fixes):
            return None  # that result is not one that would be written today
        options = mending.recipe.load_options
        source = described(row.path, subject.open(options), plan)
        row = replace(source, status=row.status, fixes=row.fixes, notes=row.notes)
        row = _with_result(row, subject, list(record.files), options, plan, mending)
        write_record(mending.output, row.path, replace(record, row=row, checks=CHECKS_VERSION))
    return replace(row, output=str(mending.output / next(iter(record.files))), resumed=record.run != mending.run)


def mend(subject: Subject, checkpoint: Checkpoint, row: Row, plan: Plan, mending: Mending) -> Row:
    """`row` describes the source."""
    if lacking := _lacking(checkpoint, mending):
        return _skipped(row, mending, f"The recipe cannot be applied whole, since this format has no {lacking}.")
    sources, notes = subject.stamps(row.files), list[str]()
    mended = checkpoint.apply(mending.reachable_recipe())
    if mending.repair:
        state, _, notes = repair(state_of(mended), plan.target_for(checkpoint))  # the errors that stay are in the row
        mended = Checkpoint(state)
    contents = state_of(mended).contents
    if damage := [error for error in contents.damage if not isinstance(error, UnsupportedError)]:
        raise ExportError(f"{damage[0]} To keep what is readable, use a recipe with the fix 'salvage'.")
    if contents.damage:
        return _skipped(row, mending, str(contents.damage[0]))
    if isinstance(contents, ReadOnlyContents) and not mended.history:
        return _skipped(row, mending, "This format is only read, so it was not copied.")
    files, losses = _export(subject, mended, mending)
    if losses and not mended.history:
        _remove(files, mending)
        return _skipped(row, mending, f"It needs no fix, and was not copied, since that would lose: {' '.join(losses)}")
    row = replace(
        row,
        status="mended" if mended.history or contents.wrapped else "copied",
        output=str(mending.output / files[0]),
        fixes=tuple(applied.step.fix for applied in mended.history),
        notes=(*notes, *(f"Lost: {loss}" for loss in losses)),
    )
    row = _with_result(row, subject, files, load_options_of(contents), plan, mending)
    sizes = {name: (mending.output / name).size() for name in files}
    record = Record(sizes, _settings(subject, plan, mending), sources, row, mending.run, CHECKS_VERSION)
    write_record(mending.output, row.path, record)
    return row


def _with_result(
    row: Row, subject: Subject, files: list[str], options: Mapping[str, Any], plan: Plan, mending: Mending
) -> Row:
    """What is left, and the verdicts, are those of the files that were written."""
    result = subject.open_result(mending.output, files, options)
    findings = result.diagnose(plan.target_for(result), values=plan.values)
    errors = sum(finding.severity == "error" for finding in findings)
    return with_verdicts(replace(row, errors_left=errors, codes_left=codes(findings)), result, findings, plan)


def _lacking(checkpoint: Checkpoint, mending: Mending) -> str:
    fixes = (f"fix {step.fix}" for step in mending.recipe if step.fix not in checkpoint.remedies)
    options = (
        f"load option {name}" for name in mending.recipe.load_options if name not in checkpoint.recipe.load_options
    )
    return " and no ".join(dict.fromkeys([*options, *fixes]))


def _skipped(row: Row, mending: Mending, note: str) -> Row:
    earlier = [name for name in read_record(mending.output, row.path).files if (mending.output / name).exists()]
    stale = [f"The output still holds {listed(earlier)}, from an earlier run."] if earlier else []
    return replace(row, status="skipped", notes=(note, *stale))


def _settings(subject: Subject, plan: Plan, mending: Mending) -> str:
    what = [subject.mirror, subject.found.members]
    return digest([*what, str(plan.target), plan.values, mending.repair, mending.recipe_digest])


def _export(subject: Subject, mended: Checkpoint, mending: Mending) -> tuple[list[str], list[str]]:
    """The files that were written, named from the top of the output tree, and the losses."""
    output, contents, source = mending.output, state_of(mended).contents, subject.found.path
    if subject.archive and subject.stays_packed:
        names = [subject.archive.name]
    else:
        names = [each.name for each in contents.outputs()]
        names += [name + salvage_mark.SUFFIX for name in names[:1] if open_salvage(contents)]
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
    _remove(earlier.keys() - files, mending)
    return files, report.losses


def _remove(files: Iterable[str], mending: Mending) -> None:
    for name in files:
        (mending.output / name).remove()
