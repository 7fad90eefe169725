"""A GGUF model: one file, or the parts that it was split into."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from ...core.damage import Attempts
from ...core.errors import DamagedError, UnreadableError
from ...core.files import Confidence
from ...core.folder import Folder
from ...core.source import Source
from ...wire.shard_index import joined_tensors, numbered_parts, read_parts
from .contents import GgufContents
from .part import GgufFile, read_file


def probe(source: Source, head: bytes) -> Confidence:
    return Confidence.SURE if head.startswith(b"GGUF") else Confidence.NO


def read(folder: Folder, entry: str) -> GgufContents:
    read_named, attempt = cache(lambda name: read_file(folder.open(name), name)), Attempts()
    opened = Attempts()(read_named, entry)
    names = numbered_parts(folder, entry) if opened is None or _count(opened) > 1 else [entry]
    files = read_parts(folder, names, read_named, attempt)
    attempt.require(files)
    tensors = joined_tensors(folder.path(entry), files, attempt.damage, is_indexed=True)
    attempt.damage += (misfits := list(_misfits(folder, names, files)))
    first, header = next((name, file.header) for name, file in files.items())
    total = header.get("split.tensors.count")
    if len(names) > 1 and not attempt.damage and total not in (None, len(tensors)):
        cause = f"it counts {total!r:.20} tensors, and its parts hold {len(tensors)}. They come from different splits."
        attempt.damage.append(DamagedError(folder.path(first), cause))
    if any(file.header.is_big_endian != header.is_big_endian for file in files.values()):
        raise DamagedError(folder.path(first), "its parts differ in byte order. They come from different splits.")
    return GgufContents(
        name=first,
        members=tuple(filter(folder.has, names)),
        tensors=tensors,
        damage=tuple(attempt.damage),
        version=header.version,
        is_big_endian=header.is_big_endian,
        files={name: file.header.keys for name, file in files.items()},
        lacks_parts=bool(misfits) or len(files) < len(names),
        doubled_keys=[key for file in files.values() for key in file.header.doubled],
        doubled_names=[name for file in files.values() for name in file.doubled_names()],
        misplaced=[name for file in files.values() for name in file.misplaced()],
    )


def _count(file: GgufFile) -> int:
    """Joining parts leaves a count of 0."""
    count = file.header.get("split.count")
    return count if isinstance(count, int) and count > 1 else 1


def _misfits(folder: Folder, names: Sequence[str], files: Mapping[str, GgufFile]) -> Iterator[UnreadableError]:
    """The files whose headers give them another place than their names do."""
    for place, name in enumerate(names):
        if name in files and max(count := _count(files[name]), len(names)) > 1:
            number = files[name].header.get("split.no", place)
            if (number, count) != (place, len(names)):
                which = f"part {number + 1}" if isinstance(number, int) else "a part"
                yield UnreadableError(
                    folder.path(name),
                    f"its header says that it is {which} of {count}, and its name does not. Put all the parts of one "
                    f"split into this folder, named as in NAME-00001-of-{count:05}.gguf.",
                )
