"""Members that could not be read whole, and `salvage`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from ..core.contents import Contents, Salvage, open_salvage
from ..core.errors import LimitError, UnreadableError, UnsupportedError
from ..core.findings import Finding, Severity
from ..core.losses import Loss
from ..core.rules import Edit, Question, check, remedy
from ..core.text import counted, listed

_MOST_LISTED = 12


def _describe(error: UnreadableError) -> str:
    return f"{PurePath(error.file).name}: {error.cause}"


def _findings(contents: Contents) -> Iterator[Finding]:
    if not contents.damage:
        return
    lost = [tensor.name for tensor in contents.tensors if not tensor.stored]
    whole = len(contents.tensors) - len(lost)
    fixes = (salvage_fix.propose("", f"Keeps the {counted(whole, 'whole tensor')} only."),) if whole else ()
    tally = f" Whole: {whole:,} of {counted(len(contents.tensors), 'listed tensor')}" if contents.tensors else ""
    tally += f"; not {listed(lost, _MOST_LISTED)}." if lost and whole else "." if tally else ""
    for error in contents.damage:
        message, subjects = _describe(error) + tally, (PurePath(error.file).name,)
        if isinstance(error, UnsupportedError):  # a limit stays an error, so that a hostile file passes no gate
            severity: Severity = "error" if isinstance(error, LimitError) else "warning"
            yield Finding("unread-file", severity, message, subjects, fixes, unchecked=True)
        else:
            yield Finding("damaged-file", "error", message, subjects, fixes)
        tally = ""


@check(
    "damaged-file",
    "A member is missing, cut short, damaged, mangled as text, or only a stand-in such as a Git "
    "LFS pointer. The table's column `stored` tells which tensors are whole.",
)
def damaged_file(contents: Contents, question: Question) -> Iterator[Finding]:
    return (finding for finding in _findings(contents) if not finding.unchecked)


@check(
    "unread-file", "A member is over a limit, or of a variant that ckpt_inspector does not read. It may well be sound."
)
def _detect_unread(contents: Contents, question: Question) -> Iterator[Finding]:
    return (finding for finding in _findings(contents) if finding.unchecked)


def unwrapping_changes(contents: Contents) -> list[str]:
    return [f"Took the {wrapper} off {name}." for name, wrapper in contents.wrapped.items()]


@remedy(
    "salvage",
    "Salvage",
    "Leaves out what is damaged, so that the rest can be exported.",
    "lossy",
    topic="Release and file",
)
def salvage_fix(contents: Contents) -> Edit:
    if not contents.damage:
        return Edit(contents)
    salvaged, causes = contents.salvaged(), tuple(map(_describe, contents.damage))
    lost = dict.fromkeys(row.name for row in (*contents.tensors, *contents.missing) if not row.stored)
    earlier = contents.salvage or Salvage((), ())
    marked = replace(salvaged, salvage=Salvage((*earlier.causes, *causes), (*earlier.lost, *lost)))
    changes = [f"Kept what is readable: {counted(len(salvaged.tensors), 'tensor')}."]
    files = (PurePath(error.file).name for error in contents.damage)
    losses = [
        Loss("file", f"The checkpoint is partial. {cause}", [file]) for file, cause in zip(files, causes, strict=True)
    ]
    return Edit(marked, changes, losses)


@check(
    "salvaged", "The export of a salvaged checkpoint has a file NAME.salvaged beside it, which says what is missing."
)
def _detect_salvaged(contents: Contents, question: Question) -> Iterator[Finding]:
    if salvage := open_salvage(contents):
        lost = f" It lacks {listed(salvage.lost, _MOST_LISTED)}, and perhaps more." if salvage.lost else ""
        message = f"{contents.name} is only what could be salvaged of a checkpoint.{lost} {' '.join(salvage.causes)}"
        yield Finding("salvaged", "warning", message, salvage.lost)


@remedy(
    "unwrap",
    "Take the wrapper off",
    "Leaves the gzip or the like off a member, as any export does.",
    "safe",
    topic="Release and file",
)
def unwrap_fix(contents: Contents) -> Edit:
    return Edit(replace(contents, wrapped={}), unwrapping_changes(contents))


@check("wrapped-file", "A member is gzip, bzip2, xz or a zip around the real file.")
def _detect_wrapped(contents: Contents, question: Question) -> Iterator[Finding]:
    for name, wrapper in contents.wrapped.items():
        message = f"{name} is wrapped in {wrapper}, which its framework does not read. An export writes the plain file."
        yield Finding(
            "wrapped-file", "error" if question.target else "warning", message, (name,), (unwrap_fix.propose(),)
        )
