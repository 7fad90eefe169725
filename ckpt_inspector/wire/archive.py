"""A tar or zip around a checkpoint: opened as a folder, and packed again with some members replaced."""

import copy
import posixpath
import tarfile
from collections.abc import Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO

from ..core import limits, progress
from ..core.contents import Output
from ..core.errors import DamagedError, TruncatedError, UnreadableError
from ..core.folder import ListedFolder, stays_inside
from ..core.source import Cursor, Slice, Source
from .compression import Codec, codec_of, decompressed, is_tar, unpacked, wrapper_of
from .streams import as_file
from .zip import ZipMember, is_zip, read_what_is_whole, write_zip

_COUNT_AFTER = 2000  # a tar with more members is measured before the rest is parsed
_PREFACES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)


@dataclass(frozen=True)
class Archive:
    """`entries` is None for a zip. `skipped` are members that are neither read nor packed again, as unsafe.

    In an archive with `damage`, the member `cut` has only its first bytes, and those after it are lost.
    """

    source: Source
    members: Mapping[str, Source]
    entries: Mapping[str, tarfile.TarInfo] | None = None
    codec: Codec | None = None
    skipped: list[str] = field(default_factory=list)
    damage: tuple[UnreadableError, ...] = ()
    cut: str | None = None

    @property
    def name(self) -> str:
        return PurePath(self.source.name).name

    @property
    def folder(self) -> ListedFolder:
        return ListedFolder(self.source.name, self.members)

    def repacked(self, without: Collection[str], written: Mapping[str, Source]) -> Output:
        """The same archive, less the members `without`, plus those `written`. Members keep their places."""
        gone = {*without, self.cut}
        members = {name: source for name, source in self.members.items() if name in written or name not in gone}
        members |= written
        size = sum(source.size for source in members.values())
        if self.entries is None:
            return Output(self.name, size, lambda out: write_zip(out, members.items(), compress=True))
        return Output(self.name, size, lambda out: self._write_tar(out, members))

    def _write_tar(self, out: IO[bytes], members: Mapping[str, Source]) -> None:
        with self.codec.open(out, "wb") if self.codec else nullcontext(out) as stream:
            for name, source in members.items():
                entry = copy.copy((self.entries or {}).get(name)) or tarfile.TarInfo(name)
                entry.type, entry.linkname, entry.size, entry.pax_headers = tarfile.REGTYPE, "", source.size, {}
                stream.write(entry.tobuf())
                source.copy_to(stream)
                stream.write(bytes(-source.size % tarfile.BLOCKSIZE))
            stream.write(bytes(2 * tarfile.BLOCKSIZE))


def open_archive(source: Source) -> Archive | None:
    """None if this is no archive. What is compressed is unpacked into temporary files, for random access."""
    head = source.head(tarfile.BLOCKSIZE)
    if is_zip(head):
        return _open_zip(source)
    if (codec := codec_of(source)) is None:
        return _open_tar(source, source, None, []) if is_tar(head) else None
    if wrapper_of(source):
        return None
    damage: list[UnreadableError] = []
    return _open_tar(source, decompressed(source, codec, source.name, damage), codec, damage)


def _open_zip(source: Source) -> Archive:
    members, cut = read_what_is_whole(source)
    limits.ARCHIVE_MEMBERS.check(len(members), source.name)
    # Some Windows programs write backslashes, also after the name of a folder.
    paths = {name: posixpath.normpath(name.replace("\\", "/")) for name in members if not name.endswith("\\")}
    stored_as = {path: name for name, path in paths.items() if stays_inside(name)}
    safe = {path: members[name] for path, name in stored_as.items()}
    with progress.task(f"Unpacking {PurePath(source.name).name}", sum(m.size for m in safe.values())):
        opened = {path: _seekable(member, f"{source.name}/{path}") for path, member in safe.items()}
    skipped = [name for name, path in paths.items() if stored_as.get(path) != name]
    return Archive(source, opened, skipped=skipped, damage=(cut.error,) if cut else ())


def _seekable(member: ZipMember, name: str) -> Source:
    return unpacked(member, name) if member.compressed else Slice(member, 0, member.size, name)


def _open_tar(source: Source, plain: Source, codec: Codec | None, damage: list[UnreadableError]) -> Archive:
    entries, fault = _tar_entries(plain)
    damage = damage or ([fault] if fault else [])
    if damage and not entries:
        raise damage[0]
    members, cut = dict[str, Source](), None
    for name, entry in entries.items():
        link = posixpath.join(posixpath.dirname(name), entry.linkname) if entry.issym() else entry.linkname
        stored = entries.get(posixpath.normpath(link)) if entry.issym() or entry.islnk() else entry
        if stays_inside(name) and stored and stored.isreg() and not stored.issparse() and stored.size >= 0:
            size = min(stored.size, plain.size - stored.offset_data)
            members[name] = Slice(plain, stored.offset_data, size, f"{source.name}/{name}")
            cut = name if size < stored.size else cut
    skipped = [name for name in entries if name not in members]
    return Archive(source, members, entries, codec, skipped, tuple(damage), cut)


def _count_members(plain: Source, start: int) -> int:
    """At least so many follow. This only steps over their headers, and stops at any that is out of the ordinary."""
    cursor, count = Cursor(plain, start), 0
    with suppress(TruncatedError, ValueError):
        while count <= limits.ARCHIVE_MEMBERS.value:
            header = cursor.take(tarfile.BLOCKSIZE)
            size, kind = int(header[124:136].strip(b"\0 "), 8), header[156:157]
            if header[257:262] != b"ustar" or size < 0 or (size and kind not in (tarfile.REGTYPE, *_PREFACES)):
                break
            following = cursor.position + size + -size % tarfile.BLOCKSIZE
            if kind in _PREFACES and (size > 1 << 16 or b" size=" in cursor.take(size)):
                break
            count += kind not in _PREFACES
            cursor.position = following
    return count


def _tar_entries(plain: Source) -> tuple[dict[str, tarfile.TarInfo], UnreadableError | None]:
    """As many as can be read, and what stopped the reading."""
    entries, end, fault = {}, 0, None
    try:
        with tarfile.open(fileobj=as_file(plain), mode="r:") as tar:
            for count, entry in enumerate(tar, 1):
                limits.ARCHIVE_MEMBERS.check(count, plain.name)
                end = tar.offset
                if count == _COUNT_AFTER:
                    limits.ARCHIVE_MEMBERS.check(count + _count_members(plain, end), plain.name)
                if not entry.isdir():
                    entries[posixpath.normpath(entry.name)] = entry
    except (tarfile.TarError, ValueError, OverflowError, OSError, RecursionError) as error:
        fault = error
    # tarfile takes a cut between members, and a damaged header, for the end.
    if end + tarfile.BLOCKSIZE > plain.size:
        return entries, TruncatedError.at(plain.name, plain.size, end + tarfile.BLOCKSIZE)
    if fault or any(plain.read(end, tarfile.BLOCKSIZE)):
        return entries, DamagedError(plain.name, f"the tar is damaged at byte {end:,}. Copy or download it again.")
    return entries, None
