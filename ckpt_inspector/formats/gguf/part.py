"""One GGUF file, which is a whole model or a part of one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import IO, NamedTuple

from ...core.contents import Output, unique_names
from ...core.errors import DamagedError, ExportError, TruncatedError, UnreadableError, UnsupportedError
from ...core.source import CHUNK_BYTES, Source
from ...core.tensor import Tensor
from ...core.text import listed
from ...wire.mangling import mangling, swelling
from .blocks import CODES, TYPES, swapped, values
from .header import Description, Header, alignment_of, header_bytes, read_header
from .keys import Value

_MOST_BYTES = 1 << 44  # no file is as long, so a header that says so is damaged


@dataclass(frozen=True, slots=True, kw_only=True)
class GgufTensor(Tensor):
    file: str


class GgufFile(NamedTuple):
    header: Header
    tensors: list[GgufTensor]
    damage: list[UnreadableError]

    def doubled_names(self) -> Iterator[str]:
        return (t.name for t, each in zip(self.tensors, self.header.described, strict=True) if t.name != each.name)

    def misplaced(self) -> Iterator[str]:
        expected = 0
        for tensor, each in zip(self.tensors, self.header.described, strict=True):
            if tensor.nbytes is None:
                return
            if each.offset != expected:
                yield tensor.name
            expected = each.offset + tensor.nbytes + -tensor.nbytes % self.header.alignment


def read_file(source: Source, file: str) -> GgufFile:
    try:
        header = read_header(source)
    except UnreadableError as error:  # shifted bytes can pass for any fault, also for a limit or a variant
        raise mangling(source) or error from None
    tensors, end, damage = [], 0, list[UnreadableError]()
    names = unique_names(each.name for each in header.described)
    for name, (_, shape, code, offset) in zip(names, header.described, strict=True):
        dtype, elements, size = TYPES.get(code, (f"ggml type {code}", 1, 0))
        start, nbytes, data = header.start + offset, prod(shape) // elements * size, None
        if start + nbytes > _MOST_BYTES or prod(shape[-1:]) % elements:
            cause = f"the shape or offset of {name!r} is impossible, so its header is damaged."
            raise mangling(source) or DamagedError(source.name, f"{cause} Copy or download it again.")
        end = max(end, start + nbytes)
        if size and start + nbytes <= source.size:
            data = values(source.slice(start, nbytes), code, header.is_big_endian)
        tensors.append(GgufTensor(name=name, shape=shape, dtype=dtype, data=data, file=file))
    if unknown := sorted({str(each.code) for each in header.described if each.code not in TYPES}):
        damage.append(UnsupportedError.variant(source.name, f"tensors of the GGML type {listed(unknown)}"))
    # A text-mode transfer that happens to spare the header shows only in the file's length.
    expected = max(end + -end % header.alignment, header.start)
    if source.size > expected and (swollen := swelling(source) or _slightly_recoded(source, expected)):
        raise swollen
    if end > source.size:
        if mangled := mangling(source):
            raise mangled
        damage.append(TruncatedError.at(source.name, source.size, end))
    return GgufFile(header, tensors, damage)


def _slightly_recoded(source: Source, expected: int) -> DamagedError | None:
    """Too few bytes changed to stand out, but as UTF-8 it has a character for each byte that the header declares."""
    with suppress(UnicodeDecodeError):
        if source.size <= CHUNK_BYTES and len(source.read().decode()) == expected:
            return DamagedError(source.name, "its bytes were recoded as UTF-8. Transfer the original again as binary.")
    return None


def file_output(
    name: str, keys: Mapping[str, Value], tensors: Sequence[Tensor], version: int, is_big_endian: bool
) -> Output:
    """The tensors follow each other in order, each padded to the alignment: llama.cpp takes no other layout."""
    alignment, described, sources, offset = alignment_of(keys), [], [], 0
    for tensor in tensors:
        _, shape, dtype = tensor.parts()
        if dtype not in CODES:
            raise ExportError(f"{name}: {tensor.name} has the type {dtype}, which GGUF lacks. Cast or drop it.")
        described.append(Description(tensor.name, shape, CODES[dtype], offset))
        sources.append(swapped(tensor.dense(), CODES[dtype]) if is_big_endian else tensor.dense())
        offset += sources[-1].size + -sources[-1].size % alignment
    header = header_bytes(keys, described, version, is_big_endian)

    def pad(out: IO[bytes], size: int) -> None:
        for left in range(-size % alignment, 0, -CHUNK_BYTES):
            out.write(bytes(min(left, CHUNK_BYTES)))

    def write(out: IO[bytes]) -> None:
        out.write(header)
        pad(out, len(header))
        for source in sources:
            source.copy_to(out)
            pad(out, source.size)

    return Output(name, len(header) + -len(header) % alignment + offset, write)
