"""The "Loads in" chips: targets in people's words, each with its verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from ...core.target import Target, format_version
from ...diagnosis.checking import parse_target
from ...diagnosis.verdicts import Word
from ...registry import FRAMEWORKS

Mark = Word | Literal["checking"]

_SIGNS: dict[Mark, str] = {"loads": "✓", "fails": "✗", "unchecked": "?", "checking": "…"}
_LEADS: dict[Mark, str] = {
    "loads": "Loads in",
    "fails": "Fails in",
    "unchecked": "Not checked for",
    "checking": "Checking for",
}
_MOST_SPELT_OUT = 3  # with more chips of one framework, the name of a loader stands for it


class Chip(NamedTuple):
    target: Target
    mark: Mark
    label: str
    tooltip: str
    is_chosen: bool


def target_name(target: str | Target, is_short: bool = False) -> str:
    """Such as "MXNet 1.9 Gluon + np". A short name leaves the framework out where it has a loader."""
    parsed = parse_target(target)
    assert parsed is not None
    framework = next((each for each in FRAMEWORKS if each.name == parsed.framework), None)
    if framework is None:
        return str(parsed)
    loaders = [_loader_name(flag, framework.loaders[flag]) for flag in parsed.flags if flag in framework.loaders]
    switches = [f"+ {flag}" for flag in parsed.flags if flag not in framework.loaders]
    title = "" if is_short and loaders else framework.title
    return " ".join(filter(None, [title, format_version(parsed.version), *loaders, *switches]))


def target_names(targets: Iterable[str]) -> list[str]:
    """For a sentence, in which the framework need not be repeated."""
    return [target_name(target, is_short=at > 0) for at, target in enumerate(targets)]


def chips(verdicts: Mapping[Target, tuple[Mark, str]], chosen: Target | None) -> list[Chip]:
    """`verdicts` has each target's mark, and the reason for it."""
    counts = Counter(target.framework for target in verdicts)
    found = []
    for target, (mark, reason) in verdicts.items():
        click = "Click again to choose no target." if target == chosen else "Click to make it the target."
        tooltip = " ".join(filter(None, [f"{_LEADS[mark]} {target_name(target)} ({target}).", reason, click]))
        name = target_name(target, is_short=counts[target.framework] > _MOST_SPELT_OUT)
        found.append(Chip(target, mark, f"{_SIGNS[mark]} {name}", tooltip, target == chosen))
    return found


def _loader_name(flag: str, call: str) -> str:
    """A flag that is a part of the call, as "jit" is of torch.jit.load, is no proper name."""
    return flag if flag in call.split(".") else flag.capitalize()
