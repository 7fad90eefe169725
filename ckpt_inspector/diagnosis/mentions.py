"""What a checkpoint has under the names in an error's text, which helps even where the error is not known."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..core.contents import Contents
from ..core.findings import Finding
from ..core.shapes import format_shape
from ..core.text import listed

_WORD = re.compile(r"\w(?:[\w./:-]*\w)?")
_QUOTED = re.compile(r"""['"`]([\w./:-]+)['"`]""")
_PARAMETER = re.compile(r"[./_](?:weights?|bias(?:es)?|kernel|gamma|beta|embeddings|(?:running|moving)_\w+)$")
_STEP = re.compile(r"[./:]")


def with_mentions(finding: Finding, contents: Contents, error: str) -> Finding:
    """A plain word counts as a name only in quotes. A name may lack the prefix under which its tensor is stored."""
    quoted = set(_QUOTED.findall(error))
    words = (word for word in _WORD.findall(error) if word in quoted or re.search(r"[./_]", word))
    names = dict.fromkeys(word.removesuffix(":0") for word in words)
    if not names:
        return finding
    found = [(name, row) for row in contents.tensors for name in _endings(row.name) if name in names]
    rows = {row.name: row for _, row in found}
    present = {name for name, _ in found}
    absent = [name for name in names if name not in present and _PARAMETER.search(name) and _STEP.search(name)]
    told = (
        f"{row.name} as {row.dtype} {format_shape(row.shape)}" if row.stored else f"{row.name} without values"
        for row in rows.values()
    )
    message = finding.message
    if rows:
        message += f" Of the names in the error, {contents.name} has {listed(told, 6)}."
    if absent:
        message += f" {contents.name} has no tensor called {listed(absent, 6)}."
    return replace(finding, message=message, subjects=(*rows, *absent))


def _endings(name: str) -> Iterator[str]:
    """The name, and what is left after each of its scopes."""
    yield (name := name.removesuffix(":0"))
    yield from (name[step.end() :] for step in _STEP.finditer(name))
