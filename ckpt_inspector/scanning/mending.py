"""Mends one checkpoint into the output tree, unless that has been done."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import Any

from ..core.capabilities import load_options_of
from ..core.contents import ReadOnlyContents
from ..core.conversion import Request
from ..core.errors import ExportError, UnsupportedError
from ..core.folder import is_clutter
from ..core.text import listed
from ..editing.applying import load_state, replayed
from ..editing.repairing import repair
from ..editing.state import State
from ..exporting.converting import suffixes_of
from ..exporting.export import ExportReport, export
from ..exporting.verifying import USUAL_TOLERANCE
from ..storage.place import Place
from .converting import Converting
from .describing import codes, described, with_verdicts
from .entry import ScanEntry
from .ledger import CHECKS_VERSION, Record, read_record, write_record
from .model_folders import as_mirrored
from .plan import Mending, ScanPlan, digest
from .rows import Row
from .walking import Site

_AS_IT_IS = Converting(None, Request(), None)
_CROWDED = 100  # files in one folder, from which on a listing for each export costs more than the export


def plain_mirrors(sites: Sequence[Site], output: Place) -> frozenset[tuple[str, ...]]:
    """The crowded folders whose mirror in the output holds no name that they lack. Each is listed once, here."""
    return frozenset(
        site.mirror
        for site in sites
        if len(site.names) >= _CROWDED
        and all(map(is_clutter, set((output / "/".join(site.mirror)).folder().names()) - set(site.names)))
    )


def resumed(entry: ScanEntry, plan: ScanPlan, mending: Mending) -> Row | None:
    """The row of an earlier run, if its source, its settings and its result are all as they were."""
    record = read_record(mending.output, entry.found.path)
    if (
        (row := record.row) is None
        or record.settings != _settings(entry, plan, mending)
        or record.sources != entry.stamps(row.files)
        or any((mending.output / name).size() != size for name, size in record.files.items())
    ):
        return None
    if record.checks != CHECKS_VERSION:
        if any(note.startswith("The recipe was not applied") for note in row.notes) or (row.notes and not row.fixes):
            return None  # that result is not one that would be written today
        options = mending.recipe.load_options
        source = described(row.path, entry.open(options), plan)
        source = replace(source, numeric_error=row.numeric_error, unverified=row.unverified)
        row = replace(source, status=row.status, fixes=row.fixes, notes=row.notes)
        row = _with_result(row, entry, list(record.files), options, plan, mending)
        write_record(mending.output, row.path, replace(record, row=row, checks=CHECKS_VERSION))
    return replace(row, output=str(mending.output / next(iter(record.files))), resumed=record.run != mending.run)


def mend(entry: ScanEntry, state: State, row: Row, plan: ScanPlan, mending: Mending) -> Row:
    """`row` describes the source."""
    if lacking := _lacking(state, mending):
        return _skipped(row, mending, f"The recipe cannot be applied whole, since this format has no {lacking}.")
    sources, notes = entry.stamps(row.files), list[str]()
    mended = replayed(as_mirrored(state), mending.reachable_recipe())
    if mending.repair:
        mended, _, notes = repair(mended, plan.target_for(state))  # the errors that stay are in the row
    contents = mended.contents
    if damage := [error for error in contents.damage if not isinstance(error, UnsupportedError)]:
        raise ExportError(f"{damage[0]} To keep what is readable, use a recipe with the fix 'salvage'.")
    if contents.damage:
        return _skipped(row, mending, str(contents.damage[0]))
    converting = mending.converting
    if converting and (obstacle := converting.obstacle(mended)):
        return _skipped(row, mending, obstacle)
    is_converted = bool(converting and converting.converts(mended))
    if isinstance(contents, ReadOnlyContents) and not (mended.history or is_converted):
        return _skipped(row, mending, "This format is only read, so it was not copied.")
    files, report, choices = _export(entry, mended, mending)
    losses, gap = report.losses, report.numeric_error
    if losses and not (mended.history or is_converted):
        for name in files:
            (mending.output / name).remove()
        return _skipped(row, mending, f"It needs no fix, and was not copied, since that would lose: {' '.join(losses)}")
    doubts = report.checked[-1:] if report.unverified or (gap or 0) > USUAL_TOLERANCE else []
    row = replace(
        row,
        status="converted" if is_converted else "mended" if mended.history or contents.wrapped else "copied",
        output=str(mending.output / files[0]),
        fixes=tuple(applied.step.fix for applied in mended.history),
        notes=(*notes, *choices, *(f"Lost: {loss}" for loss in losses), *doubts),
        numeric_error=gap if isfinite(gap or 0) else None,
        unverified=report.unverified,
    )
    row = _with_result(row, entry, files, load_options_of(contents), plan, mending)
    sizes = {name: (mending.output / name).size() for name in files}
    record = Record(sizes, _settings(entry, plan, mending), sources, row, mending.run, CHECKS_VERSION)
    write_record(mending.output, row.path, record)
    return row


def _with_result(
    row: Row, entry: ScanEntry, files: list[str], options: Mapping[str, Any], plan: ScanPlan, mending: Mending
) -> Row:
    """What is left, and the verdicts, are those of the files that were written."""
    if row.status != "converted":
        result = entry.open_result(mending.output, files, options)
    elif mending.converting and suffixes_of(mending.converting.format or ""):
        result = load_state((mending.output / files[0]).location, None, {})
    else:
        reason = "The result is source code, which no check reads."
        return replace(row, verdict="unchecked", reason=reason, loads=(), fails=(), unchecked=(), errors_left=0)
    findings = result.diagnose(plan.target_for(result), values=plan.values)
    errors = sum(finding.severity == "error" for finding in findings)
    return with_verdicts(replace(row, errors_left=errors, codes_left=codes(findings)), result, findings, plan)


def _lacking(state: State, mending: Mending) -> str:
    fixes = (f"fix {step.fix}" for step in mending.recipe if step.fix not in state.remedies)
    options = (f"load option {name}" for name in mending.recipe.load_options if name not in state.recipe.load_options)
    return " and no ".join(dict.fromkeys([*options, *fixes]))


def _skipped(row: Row, mending: Mending, note: str) -> Row:
    earlier = [name for name in read_record(mending.output, row.path).files if (mending.output / name).kind()]
    stale = [f"The output still holds {listed(earlier)}, from an earlier run."] if earlier else []
    return replace(row, status="skipped", notes=(note, *stale))


def _settings(entry: ScanEntry, plan: ScanPlan, mending: Mending) -> str:
    what = [entry.mirror, entry.found.members]
    more = mending.converting.settings if mending.converting else []
    return digest([*what, str(plan.target), plan.values, mending.repair, mending.recipe_digest, *more])


def _export(entry: ScanEntry, mended: State, mending: Mending) -> tuple[list[str], ExportReport, list[str]]:
    """The files that were written, named from the top of the output tree, the report, and notes."""
    output, source = mending.output, entry.found.path
    plan, verifier, notes = (mending.converting or _AS_IT_IS).plan(mended, entry.found.entry)
    home = entry.destination
    if plan.is_converted and not plan.is_one_file:
        home = (*home, f"{entry.found.entry}-module")
    files = ["/".join((*home, name)) for name in plan.published]
    # Each part of a model's folder has had a row of its own, if an earlier run met it without its config.
    sources = {source, *map(entry.found.path_of, entry.found.stands_for)}
    earlier = {name for each in sources for name in read_record(output, each).files}
    for name in files:
        if name not in earlier and not mending.overwrite and (output / name).kind():
            raise ExportError(
                f"{output / name}: the file exists, and is no earlier result for this checkpoint. "
                "Choose another output folder, or pass overwrite=True."
            )
    write_record(output, source, Record(dict.fromkeys([*files, *sorted(earlier)])))
    folder = output / "/".join(home)
    folder.make_folder()  # first, since other workers write here too
    is_vetted = not plan.is_converted and _is_vetted(entry, plan.published, folder, mending)
    place = folder / plan.entry if plan.is_one_file else folder
    report = export(plan, place, overwrite=True, verifier=verifier, is_vetted=is_vetted)
    for name in earlier.difference(files):
        (output / name).remove()
    return files, report, notes


def _is_vetted(entry: ScanEntry, names: Sequence[str], folder: Place, mending: Mending) -> bool:
    """In a plain mirror the other files belong to the other checkpoints, which grouping has told apart from this one.

    So they need not be looked at again, unless this one drops a file that is there, or replaces one of another's.
    """
    differences = {entry.found.entry, *entry.found.members}.symmetric_difference(names)
    return entry.destination in mending.plain_mirrors and not any((folder / name).kind() for name in differences)
