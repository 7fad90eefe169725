"""What a card of the Findings tab says, and what it points to."""

from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from typing import NamedTuple

from ...core.text import listed
from ...diagnosis.causes import Cause
from .. import markup
from .chips import target_names

_MOST_MESSAGES = 8
_MOST_NODES = 3


class Subjects(NamedTuple):
    """`nodes` are the first few that are no tensors, with their positions. `kind` is what the tensors share."""

    tensors: list[str]
    nodes: dict[str, int]
    kind: str


def card_html(cause: Cause, reword: Callable[[str], str]) -> str:
    lead, *others = (replace(finding, message=reword(finding.message)) for finding in cause.findings[:_MOST_MESSAGES])
    head = markup.finding(lead)
    if cause.targets:
        where = markup.badge(f"fails in {listed(target_names(cause.targets), 6)}", "info")
        head = f'{where} <span class="ckpt-message">{markup.text(lead.message)}</span>'
    lines = [markup.text(finding.message) for finding in others]
    if (hidden := len(cause.findings) - _MOST_MESSAGES) > 0:
        lines.append(markup.muted(f"And {hidden:,} more like these."))
    snippets = dict.fromkeys(finding.snippet for finding in cause.findings if finding.snippet)
    return "".join([head, *(f'<div class="ckpt-also">{line}</div>' for line in lines), *map(markup.code, snippets)])


def subjects_of(cause: Cause, tensors: Container[str], nodes: Mapping[str, int]) -> Subjects:
    names = cause.subjects
    in_graph = [name for name in names if name in nodes and name not in tensors][:_MOST_NODES]
    kind = cause.lead.code.replace("-", " ").replace("nan ", "NaN ")
    return Subjects([name for name in names if name in tensors], {name: nodes[name] for name in in_graph}, kind)
