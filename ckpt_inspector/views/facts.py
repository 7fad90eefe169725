"""The widget's summary: facts about the checkpoint, and how many findings it has."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..core.findings import Finding
from ..core.text import counted
from . import markup

_LONG_FACT = 80  # characters


def facts_html(summary: Mapping[str, str], findings: Sequence[Finding], checks_badge: str, is_done: bool) -> str:
    """`checks_badge` is left out where the checks are done and have found an error."""
    facts = {label: markup.text(value) for label, value in summary.items()}
    counts = Counter(finding.severity for finding in findings)
    badges = [markup.badge(counted(counts[kind], kind), kind) for kind in ("error", "warning") if counts[kind]]
    if not counts["error"] or not is_done:
        badges.append(checks_badge)
    facts["Findings"] = " ".join(badges).strip() or markup.muted("no target chosen")
    labels = sorted(facts, key=lambda label: len(summary.get(label, "")) > _LONG_FACT)  # the short ones share a line
    items = "".join(f"<div><dt>{markup.text(label)}</dt><dd>{facts[label]}</dd></div>" for label in labels)
    return f'<dl class="ckpt-facts">{items}</dl>'
