"""The fixes that were applied, in words for people."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from ..core.rules import Remedy
from ..core.text import counted, listed
from ..editing.history import Applied
from ..recipe import Recipe, Step
from . import markup


def history_html(history: Sequence[Applied], remedies: Mapping[str, Remedy]) -> str:
    steps = "".join(
        f"<li><b>{markup.text(_heading(applied, remedies))}</b> {markup.badge(applied.safety, applied.safety)}"
        f"{markup.effects(applied.changes, applied.lost, steps=_planned(applied, remedies))}</li>"
        for applied in history
    )
    return f"<ol>{steps}</ol>" if steps else markup.muted("Fixes appear here as you apply them.")


def replay_summary(recipe: Recipe, applied: Sequence[Applied], remedies: Mapping[str, Remedy]) -> str:
    """`applied` are the steps of the recipe that changed something."""
    if not applied:
        return "The recipe found nothing to change."
    if len(applied) == len(recipe):
        return f"Replayed {counted(len(recipe), 'step')}."
    idle = Counter(step.fix for step in recipe) - Counter(each.step.fix for each in applied)
    titles = listed(f"“{remedies[fix].title}”" for fix in idle)
    return f"Replayed {len(applied):,} of {counted(len(recipe), 'step')}. {titles} found nothing to change."


def replay_failure(message: str, remedies: Mapping[str, Remedy]) -> str:
    for fix, remedy in remedies.items():
        message = message.replace(f"cannot apply {fix}:", f"cannot apply “{remedy.title}”:")
    return f"No step was replayed. {message}"


def _heading(applied: Applied, remedies: Mapping[str, Remedy]) -> str:
    return "Fit to the model" if applied.planned else _title(applied.step, remedies)


def _planned(applied: Applied, remedies: Mapping[str, Remedy]) -> list[str]:
    """The ordinary steps that a plan is made of."""
    titles = ((title, len(list(same))) for title, same in groupby(_title(step, remedies) for step in applied.planned))
    return [f"{title} ({count:,} times)" if count > 1 else title for title, count in titles]


def _title(step: Step, remedies: Mapping[str, Remedy]) -> str:
    remedy = remedies[step.fix]
    return f"{remedy.title}: {'on' if step.options.get('on', True) else 'off'}" if remedy.state else remedy.title
