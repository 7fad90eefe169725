"""Which checkpoints of a folder need which of its files."""

from collections.abc import Collection, Iterable

from ..core.errors import CheckpointError
from ..core.files import Candidate
from ..core.folder import Folder
from ..core.format import Format
from ..core.source import CHUNK_BYTES, Source
from ..loading.identifying import candidates
from ..wire.documents import read_json


def same_content(old: Source, new: Source) -> bool:
    """JSON may be spaced otherwise, since an export writes it anew."""
    spans = ((start, min(CHUNK_BYTES, old.size - start)) for start in range(0, old.size, CHUNK_BYTES))
    if old.size == new.size and all(old.read(*span) == new.read(*span) for span in spans):
        return True
    try:
        return new.head(1) == b"{" and bool(read_json(old) == read_json(new))
    except CheckpointError:
        return False


def files_read(format: Format, folder: Folder, entry: str, otherwise: Iterable[str]) -> set[str]:
    """The members of a checkpoint, or `otherwise` if it cannot be read."""
    try:
        return set(format.read(folder, entry).members)
    except CheckpointError:
        return set(otherwise)


def users_of(folder: Folder, but: Collection[str], besides: Collection[str]) -> dict[str, list[Candidate]]:
    """By file, the checkpoints that need it, each with all of its `members`.

    Left out are those with their entry in `but`, and those that have no files except `besides`.
    """
    found = [(format, each) for format, each in candidates(folder, folder.names()) if each.entry not in but]
    users: dict[str, list[Candidate]] = {}
    # Names do not tell all, as with ONNX's external data. Reading one checkpoint of each run is enough to learn it.
    last = {(format.name, each.series): each for format, each in found}
    for format, each in found:
        read = files_read(format, folder, each.entry, ()) if last[format.name, each.series] is each else ()
        members = tuple(filter(folder.has, dict.fromkeys((each.entry, *each.members, *read))))
        if any(name not in besides for name in members):
            for name in members:
                users.setdefault(name, []).append(Candidate(each.entry, members, each.prefix, each.series))
    return users
