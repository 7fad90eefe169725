"""Takes a pasted text apart into its exceptions, however a terminal, IPython or pytest has dressed it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ..core.rules import Symptom

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_PROCESS = re.compile(r"^(?:\[(?:rank|default)\d+\]: ?)+", re.MULTILINE)
_GROUP_MARGIN = re.compile(r"^ *\| ", re.MULTILINE)
_CHAIN = re.compile(
    r"During\s+handling\s+of\s+the\s+above\s+exception,\s+another\s+exception\s+occurred:"
    r"|The\s+above\s+exception\s+was\s+the\s+direct\s+cause\s+of\s+the\s+following\s+exception:"
)
_HEADING = re.compile(r"(?:[\w.]+ +)?Traceback \(most recent call last\):?|-{20,}")
_FRAME = re.compile(r'File "[^"]+", line \d+(?:, in \S+)?')
_IPYTHON_FRAME = re.compile(
    r"(?:Cell|Input) In ?\[\d*\].*|File \S.*:\d+(?:, in .*)?"
    r"|(?:\S+\.pyc?|<ipython-\S+>) in (?:[\w.<>]+|<cell line: \d+>)(?:\(.*\))?"
)
_IPYTHON_SOURCE = re.compile(r"(?P<arrow>-*> ?)?\d+(?: +(?P<code>.*))?|\(\.\.\.\).*")
_PYTEST_MESSAGE = re.compile(r"E(?: {3}|$)")
_PYTEST_FRAME = re.compile(r">|\S+\.py:\d+:")
_LONG_WORD = re.compile(r"(?<!\S)(\S{500})\S+(\S{500})")
_ERROR = re.compile(r"Error|Exception|error")

_TERMINAL_WIDTHS = range(40, 301)
_MOST_CHAINED = 8
_END_CHARS, _FRAME_CHARS, _INNER_CHARS, _MOST_INNER = 6000, 3000, 400, 12


@dataclass(frozen=True)
class Raised:
    """One exception, on one line. `frames` has where it was raised, and the lines of code that were running."""

    message: str
    frames: str = ""

    @property
    def whole(self) -> str:
        return f"{self.frames} {self.message}".strip()

    @cached_property
    def excerpt(self) -> str:
        """The message, of bounded length, so that no pattern can take long: its ends, and errors in between."""
        if len(self.message) <= 2 * _END_CHARS:
            return self.message
        inner = islice(_ERROR.finditer(self.message, _END_CHARS, len(self.message) - _END_CHARS), _MOST_INNER)
        around = (self.message[found.start() - _INNER_CHARS // 4 : found.start() + _INNER_CHARS] for found in inner)
        return " ... ".join([self.message[:_END_CHARS], *around, self.message[-_END_CHARS:]])

    @cached_property
    def text(self) -> str:
        """The excerpt, after the frames that are nearest to it."""
        return f"{self.frames[-_FRAME_CHARS:]} {self.excerpt}".strip()

    def subjects(self, symptom: Symptom) -> list[str]:
        """Empty if it lacks the symptom, and [""] if that names nothing. Frames count only as leading to the message.

        The last name is given besides the first, which may come from a line of code that was taken for the message.
        """
        found = list(re.finditer(symptom.pattern, self.excerpt))
        if not found and self.frames:
            start = len(self.text) - len(self.excerpt)
            found = [each for each in re.finditer(symptom.pattern, self.text) if each.end() >= start]
        return list(dict.fromkeys(each.groupdict().get("subject") or "" for each in (*found[:1], *found[-1:])))

    def shows(self, symptoms: Sequence[Symptom]) -> bool:
        return any(map(self.subjects, symptoms))


def readings(text: str) -> list[Raised]:
    """The ways to read a text, the likeliest first: each exception from the root cause on, and then all as one."""
    text = _PROCESS.sub("", _COLOUR.sub("", text))
    if "Exception Group Traceback" in text:
        text = _GROUP_MARGIN.sub("", text)
    found = []
    for version in _unwrapped(text):
        parts = _CHAIN.split(version)
        chain = [_raised(part.splitlines()) for part in (*parts[:-1][:_MOST_CHAINED], parts[-1])]
        found += [*chain, Raised(" ".join(each.message for each in chain).strip(), chain[0].frames)]
    return list(dict.fromkeys(found))


def _unwrapped(text: str) -> list[str]:
    """A terminal breaks lines in the middle of words. The text as it is and with those joined, the likelier first."""
    lines = text.splitlines()
    lengths = Counter(map(len, lines))
    width = max(lengths, default=0)
    if width not in _TERMINAL_WIDTHS:
        return [text]
    joined = "".join(line if len(line) == width else f"{line}\n" for line in lines)
    nearly_full = sum(lengths[length] for length in range(width - 8, width - 1))
    return [joined, text] if lengths[width] > max(nearly_full, 1) else [text, joined]


def _raised(lines: Sequence[str]) -> Raised:
    is_pytest = any(map(_PYTEST_MESSAGE.match, lines))
    parts: dict[bool, list[str]] = {True: [], False: []}
    for is_message, line in _of_pytest(lines) if is_pytest else _of_python(lines):
        # The line that raises holds the message's template, in which a pattern would find `%s` for a name.
        if is_message or not line.startswith(("raise ", "assert ")):
            parts[is_message] += line.split()
    if not parts[True]:  # cut before its message, or all on one line
        parts = {True: parts[False], False: []}
    return Raised(*(_LONG_WORD.sub(r"\1...\2", " ".join(parts[is_message])) for is_message in (True, False)))


def _of_pytest(lines: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Each line that matters, and whether it is of the message."""
    for line in lines:
        if _PYTEST_MESSAGE.match(line):
            yield True, line[1:]
        elif _PYTEST_FRAME.match(line):
            yield False, line.lstrip("> ")


def _of_python(lines: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Likewise. Of a frame's code, only the line that was running is kept: those around it raise other errors."""
    frame_indent: int | None = None
    is_first = in_listing = False
    for line in lines:
        bare = line.strip()
        indent = len(line) - len(line.lstrip())
        if not bare or _HEADING.fullmatch(bare):
            continue
        if _FRAME.fullmatch(bare):
            frame_indent, is_first = indent, True
            yield False, bare
        elif len(bare) < _FRAME_CHARS and _IPYTHON_FRAME.fullmatch(bare):
            in_listing = True
            yield False, bare
        elif in_listing and (source := _IPYTHON_SOURCE.fullmatch(bare)):
            if source["arrow"]:
                yield False, source["code"] or ""
        elif frame_indent is not None and indent > frame_indent:
            if is_first:
                yield False, bare
            is_first = False
        else:
            frame_indent = None
            in_listing = in_listing and not re.match(r"[\w.]+: ", bare)
            yield True, bare
