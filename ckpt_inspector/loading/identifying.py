"""Tells the format of a file by its content, and sorts files into checkpoints."""

from ..core.errors import UnreadableError
from ..core.files import Candidate
from ..core.folder import Folder, is_clutter
from ..core.format import HEAD_BYTES, Format
from ..registry import FORMATS
from . import file_names


def claimant(name: str) -> Format | None:
    """The format whose checkpoint is the whole folder in which a file of this name lies."""
    return next((format for format in FORMATS if format.files.claims(name)), None)


def identify(folder: Folder, name: str) -> Format | None:
    if format := claimant(name):
        return format
    source = folder.open(name)
    head = source.head(HEAD_BYTES)
    confidence, format = max(((format.probe(source, head), format) for format in FORMATS), key=lambda pair: pair[0])
    return format if confidence else None


def candidates(folder: Folder, names: list[str]) -> list[tuple[Format, Candidate]]:
    """The checkpoints that these files of `folder` belong to. Reads the start of each file."""
    formats: dict[str, Format | None] = {}
    folder.expect(name for name in names if not (is_clutter(name) or claimant(name)))
    for name in names:
        try:
            is_hidden = is_clutter(name) and name not in file_names.USUAL_NAMES
            formats[name] = None if is_hidden else identify(folder, name)
        except UnreadableError:  # a neighbour that cannot be opened must not hide the others
            continue
    return [
        (format, candidate)
        for format in FORMATS
        if (recognised := [name for name, found in formats.items() if found is format])
        for candidate in format.files.find(folder, recognised)
    ]


def ask_for_companions(folder: Folder, name: str) -> None:
    """Where there is no listing, a file's companions are found only by asking for their usual names."""
    if not folder.is_listed and (format := identify(folder, name)):
        format.files.ask_for_companions(folder, name)


def near(folder: Folder, name: str) -> list[str]:
    """The files that may belong with a name. In a store, where each costs a request, those that start alike."""
    names = folder.names()
    if not folder.is_remote or len(names) <= file_names.FEW:
        return names
    stem = file_names.stem(name)
    return [other for other in names if other.startswith(stem)]
