"""Values that a failed call had in hand, and which of them name a checkpoint."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from ..core import limits
from ..core.errors import CheckpointError
from ..core.files import Confidence
from ..core.folder import LocalFolder
from ..core.peeking import array_or_none, entries, is_a, stored
from ..loading import file_names
from ..loading.identifying import identify
from ..storage.url import is_url, shown

LOADING = re.compile(r"load|restore|resume|pretrained|import|set_(params|weights)|assign", re.IGNORECASE)

_PLACE = re.compile(r"path|file|dir|folder|prefix|checkpoint|ckpt|url|uri", re.IGNORECASE)
_ELSEWHERE = re.compile(r"cache|te?mp|log_?dir|out(put)?_|data_", re.IGNORECASE)
_LONGEST_PATH = 4096
_MOST_ITEMS = 64
_MOST_LISTED = 5000


class Clue(NamedTuple):
    """`name` is what the code calls the value, and `call` the function that it was given to, along with `epoch`."""

    value: object
    name: str = ""
    call: str = ""
    epoch: int | None = None


def text_of(value: object) -> str | None:
    """Of a string or a path."""
    if is_a(value, str):
        return str.__str__(value)
    return PurePath.__str__(value) if is_a(value, PurePath) else None


def paths_in(clue: Clue) -> Iterator[str]:
    """Those that stand for a checkpoint, or are named like one and absent. No request is made for a URL."""
    items = list(islice(clue.value, _MOST_ITEMS)) if type(clue.value) in (list, tuple) else [clue.value]  # type: ignore[call-overload]
    for item in items:
        text = text_of(item) or _file_name(item)
        if text and len(text) < _LONGEST_PATH and text.isprintable():
            with suppress(OSError, RuntimeError, CheckpointError):
                if path := _remote(text) if is_url(text) else _local(str(Path(text).expanduser()), clue):
                    yield path


def arrays_in(value: object, prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """The arrays of a state dict. Nested keys are joined with dots."""
    arrays = {}
    for key, item in entries(value).items():
        if array_or_none(item) is not None:
            arrays[prefix + key] = item
        elif depth < min(limits.NESTING.value, 4):
            arrays |= arrays_in(item, f"{prefix}{key}.", depth + 1)
    return arrays


def is_absent(path: str) -> bool:
    return not (is_url(path) or os.path.lexists(path) or _members(Path(path)))


def _file_name(value: Any) -> str | None:
    """Of a file object, open or closed."""
    with suppress(ValueError):  # detached
        value = value.buffer if type(value) is io.TextIOWrapper else value
        value = value.raw if type(value) in (io.BufferedReader, io.BufferedRandom) else value
    if type(value) is io.FileIO:
        return text_of(value.name)
    is_file = stored(value, "read") is not None  # as of zipfile, gzip and fsspec
    return text_of(stored(value, "filename")) or text_of(stored(value, "path")) if is_file else None


def _remote(url: str) -> str | None:
    name = shown(url).rpartition("/")[2]
    return url if _is_named_like_one(name) or not url.lower().startswith("http") else None


def _local(text: str, clue: Clue) -> str | None:
    path = Path(text)
    if path.is_file():
        return text if _is_named_like_one(path.name) or identify(LocalFolder(path.parent), path.name) else None
    if not path.is_dir() and file_names.confidence(path.name) >= Confidence.LIKELY:
        return text if " " not in path.name or path.parent != Path() else None  # not a sentence that ends in a name
    # Any word, such as "data" or "model", may happen to be a folder's name or a prefix.
    if _ELSEWHERE.search(clue.name) or not (_PLACE.search(clue.name) or LOADING.search(clue.call)):
        return None
    if members := _members(path):
        return _at_epoch(text, members, clue.epoch)
    folders = [path, *(inner for inner in islice(path.iterdir(), _MOST_ITEMS) if inner.is_dir())]
    is_model = (path / "model_index.json").exists()  # a pipeline keeps its weights in subfolders
    return text if any(map(_is_named_like_one, _names(*(folders if is_model else [path])))) else None


def _members(prefix: Path) -> list[str]:
    names = _names(prefix.parent) if prefix.name and prefix.parent.is_dir() else ()
    start = re.compile(rf"{re.escape(prefix.name)}(\.|-(\d|symbol\.))")
    return [name for name in names if start.match(name) and file_names.confidence(name)]


def _at_epoch(prefix: str, members: list[str], epoch: int | None) -> str:
    """An epoch that was never saved gives a path that does not open, and not another epoch."""
    endings = [name.removeprefix(Path(prefix).name) for name in members]
    numbered = {int(found[1]): found[0] for ending in endings if (found := re.match(r"-(\d+)", ending))}
    return prefix if epoch is None or not numbered else prefix + numbered.get(epoch, f"-{epoch:04d}")


def _names(*folders: Path) -> Iterator[str]:
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as listing:
            yield from [entry.name for entry in islice(listing, _MOST_LISTED)]


def _is_named_like_one(name: str) -> bool:
    plain = file_names.COMPRESSED.sub("", name)
    return file_names.confidence(plain) >= Confidence.LIKELY or name.endswith((".bin", ".tar", ".tar.gz", ".tgz"))
