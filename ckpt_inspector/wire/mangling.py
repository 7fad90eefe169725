"""Recognises a binary file that was treated as text on its way here."""

import codecs
import re

from ..core.errors import DamagedError, UnreadableError
from ..core.source import Source
from .compression import wrapper_of

_SAMPLE_BYTES = 2 << 20
_END_BYTES = 1 << 16
_BINARY = re.compile("[\0-\x08]")
_NO_CHANCE = 16  # of so many bytes or pairs, some would have a twin in untouched values
_ADVICE = (
    "Its values cannot be trusted. Transfer the original again as binary: `binary` in FTP, `-text` for it in "
    '.gitattributes, "rb" and "wb" in Python.'
)


def mangling(source: Source, fewest_lines: int = 2) -> UnreadableError | None:
    """For a file that is known to be faulty: a sound one may hold a text with Windows line ends and no other."""
    if what := _change(source, fewest_lines):
        return DamagedError(source.name, f"this binary file was mangled by a text-mode transfer: {what}. {_ADVICE}")
    return None


def swelling(source: Source) -> UnreadableError | None:
    """Why a file of bare values is longer than its index says, if that changed the values."""
    if wrapper := wrapper_of(source):
        return DamagedError(source.name, f"this is {wrapper} around the real file. Unpack it.")
    return mangling(source, fewest_lines=1)


def _change(source: Source, fewest_lines: int) -> str:
    sample = source.head(_SAMPLE_BYTES)
    if sample.startswith(codecs.BOM_UTF16_LE) and sample[3:64:2].count(0) > 16:
        is_binary = _BINARY.search(sample.decode("utf-16", "ignore"))
        return "it was saved as UTF-16, as by `>` in PowerShell" if is_binary else ""
    if not _BINARY.search(sample.decode("latin-1")):
        return ""
    if _was_recoded(source, sample):
        return "its bytes were recoded as UTF-8"
    feeds, pairs = sample.count(b"\n"), sample.count(b"\r\n")
    if feeds == pairs >= fewest_lines:
        return "each LF byte became CR LF"
    if sample.startswith(b"\x89HDF\n") or (not pairs and sample.count(b"\n\r") >= _NO_CHANCE):
        return "each CR LF became LF"
    if b"\r" not in sample and min(sample.count(b"\x0c"), sample.count(b"\x0e")) >= _NO_CHANCE:
        return "its CR bytes were removed or became LF" if len(set(sample)) == 255 else ""
    return ""


def _was_recoded(source: Source, start: bytes) -> bool:
    """Raw numbers are never valid UTF-8 for long. A header may be, and a vocabulary can fill the whole of `start`."""
    try:
        texts = [codecs.getincrementaldecoder("utf-8")().decode(start)]
        end = source.read(max(0, source.size - _END_BYTES)).lstrip(bytes(range(0x80, 0xC0)))  # half of a character
        texts.append(codecs.getincrementaldecoder("utf-8")().decode(end))
    except UnicodeDecodeError:
        return False
    return any(map(_holds_recoded_numbers, texts))


def _holds_recoded_numbers(text: str) -> bool:
    """A byte over 127 has become a character of Latin-1 or a mark of replacement, or else stands among noise."""
    if len(re.findall("[\x80-\xff\ufffd]", text)) >= max(_NO_CHANCE, len(text) // 20):
        return True
    is_noise = len(set(re.findall("[\0-\x1f]", text))) >= 30
    return is_noise and len(re.findall("[^\0-\x7f]", text)) >= _NO_CHANCE
