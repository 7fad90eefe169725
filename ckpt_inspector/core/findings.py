"""What a check says, and the edits that it proposes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .plan import Plan
from .safety import SAFETIES as SAFETIES
from .safety import Safety as Safety
from .text import printable

Severity = Literal["error", "warning", "info"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True)
class Fix:
    """A proposed edit, to hand to `Checkpoint.apply`.

    `safe` leaves inference results unchanged, `review` rests on a guess or needs an input, `lossy` discards something.
    `label` suits a button; `note` is what to know before pressing it. An option that is None is one to ask for.
    A fix that fits the checkpoint to a model has its `plan`, and may stand for several `steps`, applied as one.
    """

    id: str
    options: Mapping[str, Any] = field(default_factory=dict)
    safety: Safety = "review"
    label: str = ""
    note: str = ""
    steps: tuple["Fix", ...] = field(default=(), repr=False)
    plan: Plan | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Finding:
    """An `error` means that loading fails or gives wrong numbers. `subjects` are tensor, node or file names."""

    code: str
    severity: Severity
    message: str
    subjects: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    snippet: str = ""  # Python that helps, for the user to copy
    explains_error: bool = False  # this is the cause of the error text given to diagnose()
    unchecked: bool = False  # it says what was not looked at, so no target is said to load

    def __str__(self) -> str:
        return printable(f"{self.severity} [{self.code}] {self.message}")


def not_checked(message: str, subjects: Iterable[str] = ()) -> Finding:
    """What a check yields where it cannot decide, since silence would read as "passed"."""
    return Finding("not-checked", "info", message, tuple(subjects), unchecked=True)
