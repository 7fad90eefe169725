"""Reads the metadata, and compares it with the files of the ranks."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod

from ....core.damage import Attempts
from ....core.dtypes import is_numeric
from ....core.errors import DamagedError, TruncatedError, UnreadableError, UnsupportedError
from ....core.files import Confidence, FolderFiles
from ....core.folder import Folder, is_clutter, loosely
from ....core.source import MemorySource, Source
from ....core.tensor import opaque
from ....core.text import counted, listed
from ....wire.impostors import genuine
from ..storage import width_of
from .assembling import Assembled, is_tiled, require_zip, saved_item, stored_bytes
from .contents import DcpContents, DcpTensor
from .index import METADATA, PACKAGE, Chunk, Entry, Index, read_index

_RANK_METADATA = r"__(\d+)\.metadata"
_RANK_DATA = r"__(\d+)_\d+\.distcp"
_MOST_OPENED = 1000  # each chunk is a zip with a pickle, and a large run has millions
_DIRECTORY_BYTES = 1024  # the end of a chunk's zip, which has the checksum of each member


@dataclass(frozen=True, kw_only=True)
class _Files(FolderFiles):
    def claims(self, name: str) -> bool:
        """Other programs write a .metadata too, so that one goes by its content.

        A browser's copy of a rank's file counts too, since alone it would pass for a torch.save of one chunk.
        """
        return name != METADATA and (super().claims(name) or bool(re.fullmatch(_RANK_DATA, loosely(name))))


FILES = _Files(own_names=(re.escape(METADATA), _RANK_METADATA, _RANK_DATA), usual_names=(METADATA, "__0.metadata"))


def probe(source: Source, head: bytes) -> Confidence:
    is_ours = head.startswith(b"\x80") and re.search(rf"{PACKAGE}\.metadata.{{1,3}}Metadata".encode(), head[:80], re.S)
    return Confidence.SURE if is_ours else Confidence.NO


def read(folder: Folder, entry: str) -> DcpContents:
    own, attempt = FILES.in_folder(folder), Attempts()
    names = [METADATA] if METADATA in own else [name for name in own if re.fullmatch(_RANK_METADATA, name)]
    names = names or ([] if FILES.claims(entry) else [entry])  # a .metadata that was renamed
    attempt.damage += _absent_metadata(folder, names, own)
    indexes = attempt.each(lambda name: read_index(genuine(folder.open(name))), names)
    files = _rank_files(folder, indexes, attempt)
    index, differing = _merged(indexes, files)
    are_few = sum(len(each.chunks) for each in index.entries.values()) <= _MOST_OPENED and not folder.is_remote
    tensors, items = [], {}
    for key, found in index.entries.items():
        is_there = all(chunk.file in files and _end(chunk) <= files[chunk.file].size for chunk in found.chunks)
        if found.shape is not None:
            data = attempt(partial(_values, folder.path(names[0]), found, files, are_few), key if is_there else None)
            tensors.append(DcpTensor(name=key, shape=found.shape, dtype=found.dtype, data=data, entry=found))
        elif is_there and (item := attempt(partial(saved_item, chunk=found.chunks[0], files=files), key)):
            items[key] = item
    beside = _beside(folder, {*own, *names, *files})
    members = tuple(dict.fromkeys([*names, *(name for name in own if name in files), *files, *own, *beside]))
    contents = DcpContents(
        name=members[0],
        members=members,
        tensors=tensors,
        damage=_briefly(attempt.damage),
        items=items,
        paths=index.paths,
        index=index,
        files=files,
        beside=beside,
        subfolders=[name for name in folder.subfolders() if not is_clutter(name)],
        differing=differing,
        are_chunks_checked=are_few,
    ).with_owners()
    return replace(contents, as_read=(contents, _opened(folder, members)))


def _end(chunk: Chunk) -> int:
    return chunk.start + chunk.length


def _absent_metadata(folder: Folder, names: Sequence[str], own: Sequence[str]) -> list[UnreadableError]:
    data = [name for name in own if name.endswith(".distcp")]
    if not names:
        why = (
            f"{METADATA}.tmp shows that the save did not finish. Resume from an earlier checkpoint"
            if folder.has(f"{METADATA}.tmp")
            else "It is written last, so the save did not finish, or a copy like `cp *` left out the hidden file. "
            "Fetch it from the folder of rank 0, or resume from an earlier checkpoint"
        )
        cause = f"this file is missing, and only it says which tensors {listed(data)} hold. {why}."
        return [UnreadableError(folder.path(METADATA), cause)]
    if not re.fullmatch(_RANK_METADATA, names[0]):
        return []
    wanted = {f"__{name.split('_')[2]}.metadata": name for name in data}
    cause = "this file is missing, and only it says which tensors {} holds. Copy it from the node of that rank."
    return [UnreadableError(folder.path(name), cause.format(of)) for name, of in wanted.items() if name not in names]


def _rank_files(folder: Folder, indexes: Sequence[Index], attempt: Attempts) -> dict[str, Source]:
    """Those that can be opened. Of each, the size and the start of the last chunk are checked."""
    held: dict[str, list[tuple[str, Chunk]]] = {}
    for key, chunk in ((key, c) for index in indexes for key, entry in index.entries.items() for c in entry.chunks):
        held.setdefault(chunk.file, []).append((key, chunk))
    folder.look_for(held)
    files = {}
    for name, chunks in held.items():
        key, last = max(chunks, key=lambda pair: _end(pair[1]))
        try:
            if not folder.has(name):
                raise UnreadableError(
                    folder.path(name),
                    "this file is missing. If each node saves to its own disk, copy all their files into one folder.",
                )
            file = files[name] = genuine(folder.open(name))
            if _end(last) > file.size:
                chunks = [pair for pair in chunks if _end(pair[1]) > file.size]
                raise TruncatedError.at(file.name, file.size, _end(last))
            require_zip(key, last, files)
        except UnreadableError as error:
            if not isinstance(error, TruncatedError):
                files.pop(name, None)
            keys = listed(dict.fromkeys(key for key, _ in chunks), 6)
            attempt.damage.append(type(error)(error.file, f"{error.cause} That affects {keys}."))
    return files


def _merged(indexes: Sequence[Index], files: Mapping[str, Source]) -> tuple[Index, list[str]]:
    """Without collectives each rank lists its own chunks, copies included. The keys whose copies differ come second."""

    def fingerprint(chunk: Chunk) -> bytes | None:
        with suppress(UnreadableError, KeyError):
            return stored_bytes(chunk, files).read(max(0, chunk.length - _DIRECTORY_BYTES))
        return None

    entries, boxes, differing = dict[str, Entry](), dict[str, dict[object, Chunk]](), dict[str, None]()
    for key, entry in (pair for index in indexes for pair in index.entries.items()):
        first, kept = entries.setdefault(key, entry), boxes.setdefault(key, {})
        if (first.shape, first.dtype) != (entry.shape, entry.dtype):
            differing[key] = None
            continue
        for chunk in entry.chunks:
            if (twin := kept.setdefault((chunk.offsets, chunk.sizes), chunk)) != chunk and key not in differing:
                if (seen := fingerprint(twin)) is None:
                    kept[chunk.offsets, chunk.sizes] = chunk
                elif fingerprint(chunk) not in (None, seen):
                    differing[key] = None
    entries = {key: entry._replace(chunks=list(boxes[key].values())) for key, entry in entries.items()}
    paths = {key: path for index in indexes for key, path in index.paths.items()}
    return replace(indexes[0] if indexes else Index(), entries=entries, paths=paths), list(differing)


def _values(metadata: str, entry: Entry, files: Mapping[str, Source], check: bool, key: str) -> Source:
    chunks, shape, dtype, _ = entry
    assert shape is not None and dtype is not None
    if not (count := prod(shape)):
        return MemorySource(metadata, b"")
    if (held := sum(prod(chunk.sizes) for chunk in chunks)) < count:
        raise DamagedError(
            metadata,
            f"the chunks of {key} hold {held:,} of its {count:,} elements, so some rank's part was not saved or not "
            "copied. Fetch the files of all ranks, or resume from an earlier checkpoint.",
        )
    if not is_tiled(shape, chunks):
        raise UnsupportedError.variant(metadata, f"chunks that overlap or pass the edge, as those of {key} do")
    if any(prod(chunk.sizes) * width_of(dtype) > chunk.length for chunk in chunks):
        raise UnsupportedError.variant(metadata, f"chunks with fewer bytes than elements, as those of {key} have")
    data = Assembled(key, shape, dtype, chunks, files)
    if check:
        data.check_pieces()
    return data if is_numeric(dtype) else opaque(data, dtype)


def _briefly(damage: Sequence[UnreadableError]) -> tuple[UnreadableError, ...]:
    """One error of each kind for a file, since a lost rank leaves a hole in every tensor."""
    alike: dict[object, list[UnreadableError]] = {}
    for error in damage:
        alike.setdefault((error.file, type(error)), []).append(error)
    return tuple(
        type(first)(first.file, f"{first.cause} Likewise for {counted(len(more), 'more item')}.") if more else first
        for first, *more in alike.values()
    )


def _beside(folder: Folder, taken: set[str]) -> dict[str, Source]:
    """What the trainer put into the folder itself, such as Lightning's meta.pt."""
    others = (name for name in folder.names() if not (name in taken or is_clutter(name) or name.endswith(".salvaged")))
    return _opened(folder, list(others))


def _opened(folder: Folder, names: Sequence[str]) -> dict[str, Source]:
    return dict(Attempts().each(lambda name: (name, folder.open(name)), names))
