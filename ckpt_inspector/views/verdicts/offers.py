"""How a fix is offered."""

from ...core.findings import Fix, Safety
from ...core.rules import Remedy
from .. import markup

_MEANINGS: dict[Safety, str] = {
    "safe": "The model's results stay the same.",
    "review": "It rests on a guess or on what you enter, so look at what it changes.",
    "lossy": "It discards something. Undo brings that back, and the source files never change.",
}


def needs_form(fix: Fix, remedy: Remedy) -> bool:
    return fix.safety == "lossy" or lacks_input(fix, remedy)


def lacks_input(fix: Fix, remedy: Remedy) -> bool:
    needed = [*fix.options, *(option.name for option in remedy.options if option.required)]
    return any(fix.options.get(name) is None for name in needed)


def safety_badge(safety: Safety) -> str:
    return f'<span title="{markup.text(_MEANINGS[safety])}">{markup.badge(safety, safety)}</span>'
