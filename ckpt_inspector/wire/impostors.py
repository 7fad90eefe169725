"""Files that stand where a checkpoint should be, and are something else."""

import re

from ..core.errors import UnreadableError
from ..core.source import Source
from ..core.text import format_bytes
from .documents import decode


def genuine(source: Source) -> Source:
    if error := impostor(source):
        raise error
    return source


def impostor(source: Source) -> UnreadableError | None:
    """What this file really is, if it is a known stand-in for a checkpoint."""
    text = decode(source.head(1024)).lstrip()
    if not source.size:
        return UnreadableError(source.name, "the file is empty: a save, copy or download failed. Get it again.")
    if text.startswith("version https://git-lfs.github.com/spec/"):
        size = re.search(r"^size (\d{1,20})", text, re.MULTILINE)
        real = f" of {format_bytes(int(size[1]))} ({int(size[1]):,} bytes)" if size else ""
        return UnreadableError(
            source.name,
            f"this is a Git LFS pointer, not the real file{real}. "
            "Run `git lfs install && git lfs pull` in its repository, or download the file itself.",
        )
    if re.match(r"<(!doctype html|html|\?xml)", text, re.IGNORECASE):
        return UnreadableError(
            source.name,
            "this is a web page or a server's error reply, not a checkpoint. Download it again by a direct link.",
        )
    return None
