"""Members that could not be read whole, and `salvage`."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ..core.contents import Contents
from ..core.errors import LimitError, UnreadableError, UnsupportedError
from ..core.findings import Finding, Severity
from ..core.rules import Check, Edit, Question, Remedy
from ..core.text import counted, listed

_MOST_LISTED = 12


def _describe(error: UnreadableError) -> str:
    return f"{PurePath(error.file).name}: {error.cause}"


def _findings(contents: Contents[Any]) -> Iterator[Finding]:
    if not contents.damage:
        return
    lost = [tensor.name for tensor in contents.tensors if not tensor.stored]
    whole = len(contents.tensors) - len(lost)
    fixes = (SALVAGE.propose("", f"Keeps the {counted(whole, 'whole tensor')} only."),) if whole else ()
    tally = f" Whole: {whole:,} of {counted(len(contents.tensors), 'listed tensor')}" if contents.tensors else ""
    tally += f"; not {listed(lost, _MOST_LISTED)}." if lost and whole else "." * bool(tally)
    for error in contents.damage:
        message, subjects = _describe(error) + tally, (PurePath(error.file).name,)
        if isinstance(error, UnsupportedError):  # a limit stays an error, so that a hostile file passes no gate
            severity: Severity = "error" if isinstance(error, LimitError) else "warning"
            yield Finding("unread-file", severity, message, subjects, fixes, unchecked=True)
        else:
            yield Finding("damaged-file", "error", message, subjects, fixes)
        tally = ""


def detect(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    return (finding for finding in _findings(contents) if not finding.unchecked)


def _detect_unread(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    return (finding for finding in _findings(contents) if finding.unchecked)


def _detect_wrapped(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    for name, wrapper in contents.wrapped.items():
        message = f"{name} is wrapped in {wrapper}, which its framework does not read. An export writes the plain file."
        yield Finding("wrapped-file", "warning", message, (name,))


def _salvage(contents: Contents[Any]) -> Edit[Contents[Any]]:
    if not contents.damage:
        return Edit(contents)
    salvaged = contents.salvaged()
    changes = [f"Kept what is readable: {counted(len(salvaged.tensors), 'tensor')}."]
    return Edit(salvaged, changes, [f"The checkpoint is partial. {_describe(error)}" for error in contents.damage])


SALVAGE = Remedy(
    "salvage", "Salvage", "Leaves out what is damaged, so that the rest can be exported.", "lossy", _salvage
)
DAMAGED_FILE = Check(
    "damaged-file",
    "A member is missing, cut short, damaged, mangled as text, or only a stand-in such as a Git "
    "LFS pointer. The table's column `stored` tells which tensors are whole.",
    detect,
)
CHECKS = (
    DAMAGED_FILE,
    Check(
        "unread-file",
        "A member is over a limit, or of a variant that ckpt_inspector does not read. It may well be sound.",
        _detect_unread,
    ),
    Check("wrapped-file", "A member is gzip, bzip2, xz or a zip around the real file.", _detect_wrapped),
)
REMEDIES = (SALVAGE,)
