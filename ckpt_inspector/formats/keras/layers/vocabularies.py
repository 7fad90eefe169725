"""The vocabularies that lookup layers keep among the assets of a .keras archive."""

import re
from collections.abc import Iterator, Mapping

from ....core.source import Source
from .outcome import Change

# Keras 2 ends a word at "\n" alone. Keras 3 also ends one at these, and drops an empty last word.
_OTHER_LINE_BREAKS = re.compile(rb"[\x0b\x0c\x1c-\x1e]|\xc2\x85|\xe2\x80[\xa8\xa9]")


def vocabulary_refusals(assets: Mapping[str, Source]) -> Iterator[tuple[str, Change]]:
    """Those whose words the two versions number differently."""
    for name, source in assets.items():
        if name.endswith("/vocabulary.txt") and _is_read_differently(source):
            text = "has an empty last word or a line break inside a word, so Keras 3 numbers its words differently"
            yield name, Change("vocabulary", text, "silent")


def _is_read_differently(vocabulary: Source) -> bool:
    tail = b""
    for chunk in vocabulary.chunks():
        text = tail + bytes(chunk)
        if _OTHER_LINE_BREAKS.search(text):
            return True
        tail = text[-2:]
    return tail.endswith(b"\n")
