"""A page of a plan as a table, and the words around it."""

from collections.abc import Callable, Mapping, Sequence

from ...core.plan import Row, Status
from ...core.tensor import PartialShape
from ...core.text import counted, listed
from .. import markup
from ..dimensions import compact
from ..verdicts.offers import safety_badge
from .draft import Draft

_TONES: Mapping[Status, str] = {
    "guess": "review",
    "left": "review",
    "dropped": "lossy",
    "chosen": "info",
    "certain": "safe",
}
_FILTERS: Mapping[Status, str] = {
    "guess": "Guesses",
    "left": "Left as the model has them",
    "dropped": "Dropped",
    "chosen": "Chosen by you",
    "certain": "Certain",
}
_HEADINGS = ("in the checkpoint", "transformation", "in the model", "rests on")


def filters(draft: Draft, kept: str) -> list[tuple[str, str]]:
    """Each status that a row has, with its count. `kept` stays even if an edit has taken its last row."""
    counts = {status: draft.counts.get(status, 0) for status in _FILTERS}
    own = [(f"{_FILTERS[status]} ({count:,})", status) for status, count in counts.items() if count or status == kept]
    return [(f"All rows ({len(draft.rows):,})", ""), *own]


def table_html(rows: Sequence[Row], selected: Row | None, is_live: bool, reword: Callable[[str], str]) -> str:
    """The rows of a live table can be chosen, as `ui/lines.js` reads it."""

    def line(number: int, row: Row) -> str:
        marks = ' class="ckpt-lit" aria-selected="true"' if row is selected else ""
        marks += f' data-line="{number}"' if is_live else ""
        return f"<tr{marks}>{''.join(f'<td>{cell}</td>' for cell in _cells(row, reword))}</tr>"

    head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
    body = "".join(line(number, row) for number, row in enumerate(rows))
    body = body or f'<tr><td colspan="{len(_HEADINGS)}">{markup.muted("No row matches.")}</td></tr>'
    role, stop = (' role="grid"', "") if is_live else ("", ' tabindex="0"')
    return (
        f'<div class="ckpt-ledger tex2jax_ignore mathjax_ignore"{stop}><table{role} aria-label="Plan">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def subject_html(row: Row | None) -> str:
    """What the controls under the table are about."""
    if row is None:
        return markup.muted("Choose a row to change it.")
    if row.wanted is None:
        return f"Use <b>{markup.breakable(row.sources[0])}</b> for"
    return f"Make <b>{markup.breakable(row.wanted)}</b> of"


def summary_html(draft: Draft, reword: Callable[[str], str]) -> str:
    """What the rows do not show comes first, and then how many there are of each kind."""
    plan = draft.plan
    said = list(plan.caveats)
    if plan.part:
        others = f", and nothing of {listed(plan.other_parts)}" if plan.other_parts else ""
        said.append(f"Takes what is under “{plan.part}”{others}.")
    guesses, copied = draft.counts.get("guess", 0), len(plan.copied)
    doubt = counted(guesses, "guess", "guesses") if guesses else "no guess"
    said.append(f"{counted(len(plan.pairs), 'pair')}, with {doubt}.")
    if plan.dropped:
        said.append(f"Drops {counted(len(plan.dropped), 'tensor')}.")
    if copied:
        said.append(f"Copies {counted(copied, 'tensor')} from the model's file, still to be trained.")
    if absent := len(plan.left) - copied:
        said.append(f"The result lacks {absent:,} of the model's tensors, which a lenient load leaves as they are.")
    return f'<div tabindex="0">{safety_badge(plan.safety)} {markup.text(reword(" ".join(said)))}</div>'


def _cells(row: Row, reword: Callable[[str], str]) -> tuple[str, ...]:
    nothing = markup.muted("nothing")
    return (
        "".join(map(_tensor, row.sources, row.source_shapes)) or nothing,
        markup.text(row.transformation) or markup.muted(_plain_change(row)),
        nothing if row.wanted is None else _tensor(row.wanted, row.shape),
        f"{markup.badge(row.status, _TONES[row.status])} {markup.muted(reword(_reason(row)))}",
    )


def _tensor(name: str, shape: PartialShape | None) -> str:
    return f"<div>{markup.breakable(name)} {'' if shape is None else markup.muted(compact(shape))}</div>"


def _plain_change(row: Row) -> str:
    if row.wanted is None:
        return "drop"
    return "as the model has it" if not row.sources else "none" if row.sources == (row.wanted,) else "rename"


def _reason(row: Row) -> str:
    """Without what the badge before it says."""
    reason = row.rests_on.removeprefix("a guess, ")
    return reason.removeprefix("certain: ") if row.status == "certain" else reason
