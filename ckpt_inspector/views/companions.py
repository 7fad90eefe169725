"""The files beside a model's weights, as text to read."""

import codecs

from ..core.source import Source
from ..core.text import format_bytes, natural, printable
from ..models.contents import FolderContents
from . import markup

MOST_BYTES = 128 << 10  # a tokenizer has megabytes, which would make the browser crawl


def companion_lines(contents: FolderContents, unedited: FolderContents) -> dict[str, str]:
    """The label of each, by its name. The configs come first."""
    configs = {model.config_name for model in contents.models}
    names = sorted(contents.companions, key=lambda name: ("/" in name, name not in configs, natural(name)))
    edited = {name for name in names if contents.companions[name] is not unedited.companions.get(name)}
    return {name: printable(name) + (" (edited)" if name in edited else "") for name in names}


def companion_html(name: str, source: Source) -> str:
    head, size = source.head(MOST_BYTES), format_bytes(source.size)
    title = f"<b>{markup.text(name)}</b>"
    if (text := _text(head)) is None:
        return f"{title} {markup.muted(f'{size}. It is not text. An export carries it as it is.')}"
    remark = f"The first {format_bytes(MOST_BYTES)} of {size}" if source.size > MOST_BYTES else size
    return f"{title} {markup.muted(remark)}{markup.code(text) if text.strip() else ''}"


def _text(head: bytes) -> str | None:
    """The decoder is incremental, since the head may end inside a character."""
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").expandtabs(4)
