"""Files that stand where a checkpoint should be, and are something else."""

import html
import re

from ..core.annex import annex_pointer
from ..core.errors import DamagedError, UnreadableError, UnsupportedError
from ..core.source import Source
from ..core.text import exact_bytes
from .documents import decode

_HEAD_BYTES = 2048
_PAGE = re.compile(r"(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body|title|script|meta)\b", re.I | re.DOTALL)
_XML = re.compile(r"<(?:\?xml|Error\b)")
_REPLY = re.compile(
    r"""\{\s*"(?:error|message|detail)"\s*:\s*"([^"]{1,200})"[^{}]{0,200}\}\s*"""
    r"|((?:[45]\d\d\b|(?:\w+ )?not found|access (?:denied|to )|forbidden|unauthorized|invalid user)[ -~]{0,300})\s*",
    re.IGNORECASE,
)
_PACKERS = {
    b"\x04\x22\x4d\x18": ("LZ4", "lz4 -d"),
    b"\x02\x21\x4c\x18": ("LZ4", "lz4 -d"),
    b"\x28\xb5\x2f\xfd": ("Zstandard (zstd)", "zstd -d"),
    b"7z\xbc\xaf\x27\x1c": ("7-Zip", "7z x"),
    b"Rar!\x1a\x07": ("RAR", "unrar x"),
}
_DOWNLOAD = "Check the link and your access to it, and download the file again."


def genuine(source: Source) -> Source:
    if error := impostor(source):
        raise error
    return source


def impostor(source: Source) -> UnreadableError | None:
    """What this file really is, if it is a known stand-in for a checkpoint."""
    if not source.size:
        return DamagedError(source.name, "the file is empty: a save, copy or download failed. Get it again.")
    head = source.head(_HEAD_BYTES)
    for magic, (name, command) in _PACKERS.items():
        if head.startswith(magic):
            cause = f"ckpt_inspector does not read {name} files. Unpack it, as with `{command}`, and open the result."
            return UnsupportedError(source.name, cause)
    text = decode(head).lstrip()
    cause = _lfs_pointer(text) or annex_pointer(text) or _server_reply(text) or _fenced(text)
    return DamagedError(source.name, cause) if cause else None


def _lfs_pointer(text: str) -> str:
    if not text.startswith(("version https://git-lfs.github.com/spec/", "version https://hawser.github.com/spec/")):
        return ""
    size = re.search(r"^size (\d{1,20})", text, re.MULTILINE)
    return (
        f"this is a Git LFS pointer, not the real file{f' of {exact_bytes(int(size[1]))}' if size else ''}. "
        "Run `git lfs install && git lfs pull` in its repository, or download the file itself."
    )


def _fenced(text: str) -> str:
    is_fenced = re.match(r"(```|~~~)[^\n]{0,20}\n\s*[{\[]", text)
    return "this is JSON inside a Markdown code fence. Delete the lines before and after the JSON." if is_fenced else ""


def _server_reply(text: str) -> str:
    """Only a title or an error's code is quoted, since the rest may repeat the request's credentials."""
    if _PAGE.match(text) or (_XML.match(text) and "<html" in text):
        title = re.search(r"<title[^>]{0,99}>\s*([^<]{1,200}?)\s*</title>", text, re.IGNORECASE)
        titled = f" titled {html.unescape(title[1])!r}" if title else ""
        return f"this is an HTML web page{titled}, not a checkpoint. It takes a direct link to the file. {_DOWNLOAD}"
    if _XML.match(text):
        code = re.search(r"<Code>(\w{1,80})</Code>", text)
        what = f"a server's XML error reply ({code[1]})" if code else "XML, such as a server's error reply"
        return f"this is {what}, not a checkpoint. {_DOWNLOAD}"
    if reply := _REPLY.fullmatch(text):
        return f"this is a server's error reply ({(reply[1] or reply[2]).strip()!r}), not a checkpoint. {_DOWNLOAD}"
    return ""
