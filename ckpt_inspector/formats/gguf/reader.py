"""A GGUF model: one file, or the parts that it was split into."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ...core.contents import ReadOnlyContents
from ...core.damage import Attempts
from ...core.errors import DamagedError, UnreadableError
from ...core.files import Confidence
from ...core.folder import Folder
from ...core.losses import Part
from ...core.source import Source
from ...wire.shard_index import joined_tensors, numbered_parts, read_parts
from .part import GgufFile, read_file

_SPLIT_KEYS = ("split.no", "split.count", "split.tensors.count")


@dataclass(frozen=True, kw_only=True, eq=False)
class GgufContents(ReadOnlyContents):
    variant: str
    metadata: Mapping[str, object]  # without the keys that only number the parts

    def facts(self) -> dict[str, str]:
        shown = {"Model": "general.name", "Architecture": "general.architecture"}
        facts = {label: str(self.metadata[key]) for label, key in shown.items() if key in self.metadata}
        return {"Format": self.variant, **facts}

    def parts(self) -> Iterator[Part]:
        return (Part("metadata", key, value) for key, value in self.metadata.items())


def probe(source: Source, head: bytes) -> Confidence:
    return Confidence.SURE if head.startswith(b"GGUF") else Confidence.NO


def read(folder: Folder, entry: str) -> GgufContents:
    read_named, attempt = cache(lambda name: read_file(folder.open(name))), Attempts()
    opened = Attempts()(read_named, entry)
    names = numbered_parts(folder, entry) if opened is None or _count(opened) > 1 else [entry]
    files = read_parts(folder, names, read_named, attempt)
    attempt.require(files)
    tensors = joined_tensors(folder.path(entry), files, attempt.damage, is_indexed=True)
    attempt.damage += _misfits(folder, names, files)
    first, header = next((name, file.header) for name, file in files.items())
    total = header.metadata.get("split.tensors.count")
    if len(names) > 1 and not attempt.damage and total not in (None, len(tensors)):
        cause = f"it counts {total!r:.20} tensors, and its parts hold {len(tensors)}. They come from different splits."
        attempt.damage.append(DamagedError(folder.path(first), cause))
    metadata = {key: value for file in reversed(files.values()) for key, value in file.header.metadata.items()}
    return GgufContents(
        name=first,
        members=tuple(filter(folder.has, names)),
        tensors=tensors,
        damage=tuple(attempt.damage),
        variant=f"GGUF {header.version}" + (", big-endian" if header.is_big_endian else ""),
        metadata={key: value for key, value in metadata.items() if key not in _SPLIT_KEYS},
    )


def _count(file: GgufFile) -> int:
    """Joining parts leaves a count of 0."""
    count = file.header.metadata.get("split.count")
    return count if isinstance(count, int) and count > 1 else 1


def _misfits(folder: Folder, names: Sequence[str], files: Mapping[str, GgufFile]) -> Iterator[UnreadableError]:
    """The files whose headers give them another place than their names do."""
    for place, name in enumerate(names):
        if name in files and max(count := _count(files[name]), len(names)) > 1:
            number = files[name].header.metadata.get("split.no", place)
            if (number, count) != (place, len(names)):
                which = f"part {number + 1}" if isinstance(number, int) else "a part"
                yield UnreadableError(
                    folder.path(name),
                    f"its header says that it is {which} of {count}, and its name does not. Put all the parts of one "
                    f"split into this folder, named as in NAME-00001-of-{count:05}.gguf.",
                )
