"""Members that could not be read whole, and `salvage`."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ..core.contents import Contents
from ..core.errors import UnreadableError
from ..core.findings import Finding
from ..core.rules import Check, Edit, Question, Remedy
from ..core.text import counted


def _describe(error: UnreadableError) -> str:
    return f"{PurePath(error.file).name}: {error.cause}"


def detect(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    whole = sum(tensor.stored for tensor in contents.tensors)
    fixes = (SALVAGE.propose("", f"Keeps the {counted(whole, 'whole tensor')} only."),) if whole else ()
    for error in contents.damage:
        yield Finding("damaged-file", "error", _describe(error), (PurePath(error.file).name,), fixes)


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
    "A member is cut short, damaged, empty, or only a stand-in such as a Git LFS pointer.",
    detect,
)
CHECKS = (DAMAGED_FILE,)
REMEDIES = (SALVAGE,)
