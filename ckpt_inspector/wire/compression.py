"""gzip, bzip2 and xz streams, and a single file wrapped in one of them or in a zip."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from ..core import limits, progress
from ..core.errors import DamagedError, TruncatedError, UnreadableError
from ..core.folder import is_clutter
from ..core.source import CHUNK_BYTES, Source
from .streams import as_file, spooled
from .zip import ZipMember, is_zip, read_zip

_ERRORS = (OSError, zlib.error, lzma.LZMAError)


class Codec(NamedTuple):
    name: str
    open: Callable[[IO[bytes], str], Any]


_CODECS = {
    b"\x1f\x8b\x08": Codec("gzip", lambda file, mode: gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0)),
    b"BZh": Codec("bzip2", bz2.open),
    b"\xfd7zXZ\0": Codec("xz", lzma.open),
}


def codec_of(source: Source) -> Codec | None:
    head = source.head(8)
    return next((codec for magic, codec in _CODECS.items() if head.startswith(magic)), None)


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def wrapper_of(source: Source) -> str:
    """The name of what is wrapped around one file; empty for an archive, and for anything else."""
    with suppress(UnreadableError, EOFError, *_ERRORS):
        if codec := codec_of(source):
            with codec.open(as_file(source), "rb") as stream:
                return "" if is_tar(stream.read(512)) else codec.name
        if _only_member(source):
            return "zip"
    return ""


def unwrapped(source: Source, name: str) -> Source:
    """The file inside a wrapper, under `name`."""
    if member := _only_member(source):
        return unpacked(member, name)
    codec = codec_of(source)
    assert codec, "the caller has asked wrapper_of"
    cuts: list[UnreadableError] = []
    plain = decompressed(source, codec, name, cuts)
    if cuts:
        raise cuts[0]
    return plain


def unpacked(member: Source, name: str) -> Source:
    def counted() -> Iterator[memoryview]:
        for chunk in member.chunks():
            progress.advance(len(chunk))
            yield chunk

    return spooled(name, counted())


def decompressed(source: Source, codec: Codec, name: str, damage: list[UnreadableError]) -> Source:
    """In a temporary file, for random access. Of a stream that is cut short, as much as there is."""

    def chunks() -> Iterator[bytes]:
        file, size, consumed = as_file(source), 0, 0
        try:
            with codec.open(file, "rb") as stream:
                while chunk := stream.read1(CHUNK_BYTES):
                    progress.advance(file.tell() - consumed)
                    size, consumed = size + len(chunk), file.tell()
                    limits.check_unpacking(consumed, size, source.name)
                    yield chunk
        except EOFError:
            cause = f"the file is cut short: it ends at byte {source.size:,}, inside its {codec.name} stream."
            damage.append(TruncatedError(source.name, f"{cause} Copy or download it again."))
        except _ERRORS as error:
            cause = f"its {codec.name} stream is damaged ({error}). Copy or download it again."
            raise DamagedError(source.name, cause) from error

    with progress.task(f"Unpacking {PurePath(source.name).name}", source.size):
        return spooled(name, chunks())


def _only_member(source: Source) -> ZipMember | None:
    """A lone .npy does not count: that zip is an npz."""
    members = read_zip(source) if is_zip(source.head(4)) else {}
    names = [name for name in members if not name.endswith("\\") and not any(map(is_clutter, re.split(r"[/\\]", name)))]
    return members[names[0]] if len(names) == 1 and not names[0].endswith(".npy") else None
