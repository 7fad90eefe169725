"""A plan on the command line: printing it, and following it."""

from typing import Any

from ..checkpoint import Checkpoint
from ..core.findings import Finding, Fix
from ..core.plan import Plan
from ..views.verdicts.offers import lacks_input
from .terminal import Terminal

_MOST_ROWS = 200
_ROUNDS = 2  # a wrapper may have to go before the plan can be made


def show_plan(plan: Plan, terminal: Terminal) -> None:
    """Without the tensors that stay as they are."""
    every = plan.rows()
    rows = [row for row in every if row.status != "certain" or row.transformation or row.sources != (row.wanted,)]
    cells = (
        (row.status, " + ".join(row.sources) or "-", row.wanted or "-", row.transformation or "-", row.rests_on)
        for row in rows[:_MOST_ROWS]
    )
    terminal.table(cells, ("status", "in the checkpoint", "in the model", "transformation", "rests on"), indent=4)
    if len(rows) > _MOST_ROWS:
        terminal.line(f"And {len(rows) - _MOST_ROWS:,} more, which --json lists.", "dim", indent=4)
    if len(every) > len(rows):
        terminal.line(f"Unchanged: {len(every) - len(rows):,} more.", "dim", indent=4)


def plan_json(plan: Plan) -> list[dict[str, Any]]:
    return [row._asdict() for row in plan.rows()]


def followed(checkpoint: Checkpoint, target: str | None, error: str | None, like: Checkpoint | None) -> Checkpoint:
    """With the first fix for the error's cause, or for what does not fit the model."""
    for _ in range(_ROUNDS):
        fix = _first_fix(checkpoint.diagnose(target, error, like))
        if fix is None or lacks_input(fix, checkpoint.remedies[fix.id]):
            break
        checkpoint = checkpoint.apply(fix)
        if fix.plan:
            error = None  # it describes the checkpoint as it was
    return checkpoint


def _first_fix(findings: list[Finding]) -> Fix | None:
    asked = (finding for finding in findings if finding.explains_error or finding.code == "unlike-model")
    return next((fix for finding in asked for fix in finding.fixes), None)
