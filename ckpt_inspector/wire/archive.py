"""A tar or zip around a checkpoint: opened as a folder, and packed again with some members replaced."""

import bz2
import copy
import gzip
import lzma
import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Any

from ..core import limits, progress
from ..core.contents import Output
from ..core.errors import UnreadableError
from ..core.folder import ListedFolder, stays_inside
from ..core.source import CHUNK_BYTES, Slice, Source
from .streams import as_file, spooled
from .zip import is_zip, read_zip, write_zip

ARCHIVE_NAME = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)

Codec = Callable[[IO[bytes], str], Any]

_CODECS: dict[bytes, Codec] = {
    b"\x1f\x8b": lambda file, mode: gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0),
    b"BZh": lambda file, mode: bz2.open(file, mode),  # noqa: SIM115
    b"\xfd7zXZ\0": lambda file, mode: lzma.open(file, mode),  # noqa: SIM115
}


@dataclass(frozen=True)
class Archive:
    """`entries` is None for a zip. `skipped` are members that are neither read nor packed again, as unsafe."""

    source: Source
    members: Mapping[str, Source]
    entries: Mapping[str, tarfile.TarInfo] | None = None
    codec: Codec | None = None
    skipped: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return PurePath(self.source.name).name

    @property
    def folder(self) -> ListedFolder:
        return ListedFolder(self.source.name, self.members)

    def repacked(self, without: Collection[str], written: Mapping[str, Source]) -> Output:
        """The same archive, less the members `without`, plus those `written`. Members keep their places."""
        members = {name: source for name, source in self.members.items() if name in written or name not in without}
        members |= written
        size = sum(source.size for source in members.values())
        if self.entries is None:
            return Output(self.name, size, lambda out: write_zip(out, members.items(), compress=True))
        return Output(self.name, size, lambda out: self._write_tar(out, members))

    def _write_tar(self, out: IO[bytes], members: Mapping[str, Source]) -> None:
        with self.codec(out, "wb") if self.codec else nullcontext(out) as stream:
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
    codec = next((codec for magic, codec in _CODECS.items() if head.startswith(magic)), None)
    if codec is None:
        return _open_tar(source, source, None) if _is_tar(head) else None
    with progress.task(f"Unpacking {PurePath(source.name).name}", source.size):
        plain = spooled(source.name, _decompressed(source, codec))
    if not _is_tar(plain.head(tarfile.BLOCKSIZE)):
        raise UnreadableError(source.name, "this is one compressed file, not a tar archive. Unpack it, and open that.")
    return _open_tar(source, plain, codec)


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _open_zip(source: Source) -> Archive:
    members = read_zip(source)
    safe = {name: member for name, member in members.items() if stays_inside(name)}
    with progress.task(f"Unpacking {PurePath(source.name).name}", sum(m.size for m in safe.values())):
        opened = {name: spooled(m.name, _counted(m)) if m.compressed else m for name, m in safe.items()}
    return Archive(source, opened, skipped=[name for name in members if name not in safe])


def _counted(source: Source) -> Iterator[memoryview]:
    for chunk in source.chunks():
        progress.advance(len(chunk))
        yield chunk


def _decompressed(source: Source, codec: Codec) -> Iterator[bytes]:
    file, unpacked, consumed = as_file(source), 0, 0
    try:
        with codec(file, "rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                unpacked += len(chunk)
                if unpacked > CHUNK_BYTES + source.size * limits.MAX_DECOMPRESSION_RATIO:
                    ratio = limits.MAX_DECOMPRESSION_RATIO
                    raise UnreadableError(
                        source.name, f"it unpacks to over {ratio:,} times its size. Unpack it yourself."
                    )
                progress.advance(file.tell() - consumed)
                consumed = file.tell()
                yield chunk
    except EOFError as error:
        cause = f"the archive is cut short: it ends at byte {source.size:,}. Copy or download it again."
        raise UnreadableError(source.name, cause) from error
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise UnreadableError(source.name, f"the archive is damaged ({error}). Copy or download it again.") from error


def _open_tar(source: Source, plain: Source, codec: Codec | None) -> Archive:
    try:
        with tarfile.open(fileobj=as_file(plain), mode="r:") as tar:
            entries = {posixpath.normpath(entry.name): entry for entry in tar if not entry.isdir()}
            end = tar.offset
    except (tarfile.TarError, ValueError, OverflowError, OSError) as error:
        cause = f"the archive is cut short or damaged ({error}); it ends at byte {source.size:,}. Get it again."
        raise UnreadableError(source.name, cause) from error
    plain.require(end, tarfile.BLOCKSIZE)  # tarfile takes a cut between members for the end
    members: dict[str, Source] = {}
    for name, entry in entries.items():
        link = posixpath.join(posixpath.dirname(name), entry.linkname) if entry.issym() else entry.linkname
        stored = entries.get(posixpath.normpath(link)) if entry.issym() or entry.islnk() else entry
        if stays_inside(name) and stored and stored.isreg() and not stored.issparse():
            plain.require(stored.offset_data, stored.size)
            members[name] = Slice(plain, stored.offset_data, stored.size, f"{source.name}/{name}")
    return Archive(source, members, entries, codec, [name for name in entries if name not in members])
