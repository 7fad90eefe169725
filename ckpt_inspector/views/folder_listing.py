"""What a file picker shows of a folder."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.errors import UnreadableError
from ..core.text import format_bytes, natural, printable
from ..loading import file_names
from ..models.layout import ADAPTER_CONFIG, CONFIG, PIPELINE_INDEX, by_name

Kind = Literal["model", "folder", "wanted", "hidden", "other"]
Wanted = Callable[[Path, Collection[str]], Collection[str]]  # of the files in a folder, those that the user is after

MOST_ENTRIES = 2000
_ORDER: tuple[Kind, ...] = ("model", "folder", "wanted", "hidden", "other")
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")


class Entry(NamedTuple):
    """A `model` is a folder that opens as one checkpoint, and a `hidden` entry a folder. Hidden files are left out."""

    path: Path
    kind: Kind
    size: str

    @property
    def is_folder(self) -> bool:
        return self.kind in ("model", "folder", "hidden")

    @property
    def label(self) -> str:
        return printable(self.path.name) + ("/" if self.is_folder else "")


def list_folder(folder: Path, wanted: Wanted, marks_models: bool = False) -> tuple[list[Entry], int]:
    """The first entries, by kind and then with step-2 before step-10, and the number of all."""
    try:
        with os.scandir(folder) as found:
            are_folders = {entry.name: _is_folder(entry) for entry in found}
    except OSError as error:
        raise UnreadableError(str(folder), f"the folder cannot be listed ({error.strerror}).") from error
    files = [name for name, is_folder in are_folders.items() if not is_folder and not name.startswith(".")]
    kinds: dict[str, Kind] = dict.fromkeys(files, "other")
    kinds |= dict.fromkeys(wanted(folder, files), "wanted")
    kinds |= {name: "hidden" if name.startswith(".") else "folder" for name in are_folders if are_folders[name]}
    if marks_models:
        folders = sorted((name for name in kinds if kinds[name] == "folder"), key=natural)[:MOST_ENTRIES]
        kinds |= {name: "model" for name in folders if is_model_folder(folder / name)}
    names = sorted(kinds, key=lambda name: (_ORDER.index(kinds[name]), natural(name.casefold()), name))[:MOST_ENTRIES]
    return [Entry(folder / n, kinds[n], "" if are_folders[n] else _size(folder / n)) for n in names], len(kinds)


def checkpoint_files(folder: Path, names: Collection[str]) -> set[str]:
    """By name alone, which is quick on any disk. Graphs and data with common endings count beside their weights."""
    known = {
        n for n in names if file_names.confidence(file_names.COMPRESSED.sub("", n)) or file_names.ARCHIVE.search(n)
    }
    stems, endings = {name.rpartition(".")[0] for name in known}, file_names.endings("graph", "data")
    parts = (name.rpartition(".") for name in names)
    return known | {stem + dot + end for stem, dot, end in parts if stem in stems and f".{end}".startswith(endings)}


def is_model_folder(folder: Path) -> bool:
    """By names alone. Only a folder that has a config is listed."""
    configs = [name for name in (CONFIG, ADAPTER_CONFIG, PIPELINE_INDEX) if os.path.lexists(folder / name)]
    try:
        return PIPELINE_INDEX in configs or (bool(configs) and any(map(by_name, os.listdir(folder))))  # noqa: PTH208
    except OSError:
        return False


def typed_path(text: str) -> str:
    """Without the spaces and quotes that come with a copied path."""
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _QUOTES else text


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # such as a link to itself
        return False


def _size(file: Path) -> str:
    try:
        return format_bytes(file.stat().st_size)
    except OSError:  # such as a broken link, which opening will explain
        return ""
