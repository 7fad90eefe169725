"""Where a checkpoint loads, as far as the checks can tell."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..core.findings import Finding

Word = Literal["loads", "fails", "unchecked"]

LABELS: dict[Word, str] = {"loads": "Loads in", "fails": "Fails in", "unchecked": "Not checked for"}


class Verdict(NamedTuple):
    """`repairable` says of a target that fails that the safe fixes leave no error. `reason` is empty if it loads."""

    target: str
    verdict: Word
    errors: int
    repairable: bool
    reason: str


def word_for(findings: Sequence[Finding]) -> tuple[Word, str]:
    """The verdict that the findings for a target earn, and the message that decides it."""
    if error := next((f for f in findings if f.severity == "error" and not f.unchecked), None):
        return "fails", error.message
    if gaps := [finding.message for finding in findings if finding.unchecked]:
        return "unchecked", " ".join(gaps)
    return "loads", ""


def with_errors(verdict: Verdict, errors: Sequence[Finding]) -> Verdict:
    """With more errors, which no safe fix cures."""
    if not errors:
        return verdict
    return Verdict(verdict.target, "fails", verdict.errors + len(errors), False, errors[0].message)


def verdict_lines(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """Labelled lines, as in a summary."""
    lines = {
        label: ", ".join(
            f"{v.target} (repairable)" if v.repairable else v.target for v in verdicts if v.verdict == word
        )
        for word, label in LABELS.items()
    }
    return {label: targets for label, targets in lines.items() if targets}
