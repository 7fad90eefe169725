"""One GGUF file, which is a whole model or a part of one."""

from contextlib import suppress
from math import prod
from typing import NamedTuple

from ...core.contents import unique_names
from ...core.errors import DamagedError, TruncatedError, UnreadableError, UnsupportedError
from ...core.source import CHUNK_BYTES, Source
from ...core.tensor import Tensor
from ...core.text import listed
from ...wire.mangling import mangling, swelling
from .blocks import TYPES, values
from .header import Header, read_header

_MOST_BYTES = 1 << 44  # no file is as long, so a header that says so is damaged


class GgufFile(NamedTuple):
    header: Header
    tensors: list[Tensor]
    damage: list[UnreadableError]


def read_file(source: Source) -> GgufFile:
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
        tensors.append(Tensor(name=name, shape=shape, dtype=dtype, data=data))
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
