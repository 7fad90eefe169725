"""Messages name fixes and their options as Python does. On the screen they have titles and labelled fields."""

import re
from collections.abc import Mapping
from functools import partial

from ...core.rules import Remedy
from ..screen_words import for_the_screen

_REFUSAL = re.compile(r"cannot apply ([a-z-]+): ")
# An id of one word, such as drop, is plain English unless it is quoted as code. A part of a path is no id.
_FIX = re.compile(r"(?<![^\s(])(?:`([a-z-]+)`|([a-z]+(?:-[a-z]+)+))(?=[.,;:)]*(?:\s|$))")
_ONLY_IN_PYTHON = {
    "open it with type_codes='old' or 'new', or apply tvm-type-codes with read_as": "use one of the fixes on offer",
}


def with_titles(message: str, remedies: Mapping[str, Remedy]) -> str:
    """In a fix's refusal, its options are also called by the labels of their fields."""
    for phrase, words in _ONLY_IN_PYTHON.items():
        message = message.replace(phrase, words)
    if (refusal := _REFUSAL.search(message)) and (remedy := remedies.get(refusal[1])):
        reason = with_labels(message[refusal.end() :], remedy)
        message = f"{message[: refusal.start()]}cannot apply “{remedy.title}”: {reason}"
    return for_the_screen(_FIX.sub(partial(_title, remedies), message))


def with_labels(text: str, remedy: Remedy) -> str:
    for option in remedy.options:
        name, label = option.name, f"“{option.label}”"
        text = text.replace(f"pass {name}=true", f"tick {label}").replace(f"with {name}=true", f"by ticking {label}")
        text = re.sub(rf"\b{name}='(\w+)'", rf"\1 as {label}", text)
        text = re.sub(rf"(?<!tensor )(?<!mean )(?:the option )?'{name}'", label, text)
    return text


def _title(remedies: Mapping[str, Remedy], found: re.Match[str]) -> str:
    """A toggle is labelled with its id."""
    remedy = remedies.get(found[1] or found[2])
    return found[0] if remedy is None or remedy.state else f"“{remedy.title}”"
