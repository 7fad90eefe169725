"""What changes when a checkpoint's files do, got without reading them."""

from collections.abc import Iterable
from contextlib import suppress

from ..core.errors import UnreadableError
from ..core.folder import Folder
from ..core.source import Source
from ..wire.archive import Archive

Stamps = dict[str, str | None]


def stamps(folder: Folder, archive: Archive | None, members: Iterable[str]) -> Stamps:
    if archive:
        return {archive.name: _stamp(archive.source)}
    result: Stamps = dict.fromkeys(members)
    for name in result:
        with suppress(UnreadableError):
            result[name] = _stamp(folder.open(name))
    return result


def _stamp(source: Source) -> str:
    return f"{source.size} {source.version}"
