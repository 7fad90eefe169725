"""What is wrong for the target or the pasted error: a card for each cause, with a button for each fix."""

from functools import partial
from typing import Any

import ipywidgets as w

from ...checkpoint import state_of
from ...core.findings import Fix
from ...diagnosis.causes import Cause
from ...views import markup
from ...views.titles import title_of
from ...views.verdicts.cards import card_html, subjects_of
from ...views.verdicts.chips import target_name
from ...views.verdicts.offers import needs_form, safety_badge
from ...workspace import Subset, Workspace
from ..controls import column, named, prose, row, set_children, set_html, set_visible, styled
from ..fixing import FixingPane
from ..navigation import Navigation
from .like import LikePane
from .target import TargetPane

_PAGE = 20


class FindingsPane(FixingPane):
    """The cards are made only while the tab is in view."""

    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "findings", navigation)
        self._is_in_view = False
        self._causes: list[Cause] = []
        self._shown: object = None
        self._target = TargetPane(workspace)
        self._error = w.Textarea(placeholder="Paste an error or a traceback to have it explained", rows=2)
        self.on_change(named(self._error, "Error to explain"), lambda: workspace.set_error(self._error.value))
        self._cards, self._scope = column(), prose()
        self._more = self.button("Show more", self._show_more)
        question = self._target, LikePane(workspace, navigation), self._error
        self.children = (*question, self.status.widget, self._cards, row(self._more, self._scope))
        self.follow(self._show, "findings")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._show)

    def focus_error(self) -> None:
        self._error.focus()

    def focus_target(self) -> None:
        self._target.focus()

    def _show(self) -> None:
        if self._error.value != self.workspace.error:
            self._error.value = self.workspace.error
        set_html(self._scope, self._scope_html() if self.workspace.checkpoint else "")
        self._causes = self.workspace.checks.causes if self._is_in_view else []
        # Cards that are made anew lose the focus, and the click that was on its way.
        if (shown := (self.workspace.checkpoint if self._causes else None, self._causes)) != self._shown:
            self._shown = shown
            set_children(self._cards, ())
            self._show_more()

    def _show_more(self) -> None:
        start, checkpoint = len(self._cards.children), self.workspace.checkpoint
        page = self._causes[start : start + _PAGE]
        nodes = checkpoint.graph.nodes if page and checkpoint and checkpoint.graph else ()
        positions = {nodes[at].name: at for at in reversed(range(len(nodes)))}
        self._cards.children += tuple(self._card(cause, positions) for cause in page)
        set_visible(self._cards, self._causes)
        set_visible(self._more, len(self._causes) > start + _PAGE)

    def _scope_html(self) -> str:
        target, checks = self.workspace.target, self.workspace.checks
        if not checks.has_findings:
            return checks.badge()
        if target is None:
            scope = "No target is chosen, so these are the findings that hold for any, and why the usual ones fail."
        else:
            scope = f"Checked for {target_name(target)}{'' if checks.stage == 'done' else ', apart from the values'}."
        if like := self.workspace.like:
            scope += f" It was compared with {title_of(state_of(like))}."
        if any(finding.severity == "error" for finding in checks.findings):
            return markup.muted(scope)
        return f"{checks.badge()} {markup.muted(scope)}".lstrip()

    def _card(self, cause: Cause, nodes: dict[str, int]) -> Any:
        parts = [prose(card_html(cause, self.in_screen_words))]
        if self.workspace.checkpoint:
            if links := self._links(cause, nodes):
                parts.append(styled(row(*(styled(link, "link") for link in links)), "subjects"))
            parts += map(self._offer, cause.fixes)
        return styled(column(*parts), "finding", "info" if cause.targets else cause.lead.severity)

    def _links(self, cause: Cause, nodes: dict[str, int]) -> list[Any]:
        subjects = subjects_of(cause, self.workspace.current.tensors, nodes)
        links = [self.button(f"Show {name}", partial(self._go_to_node, at)) for name, at in subjects.nodes.items()]
        if names := subjects.tensors:
            label = f"Show the {len(names):,} tensors" if names[1:] else f"Show {names[0]}"
            links.insert(0, self.button(label, partial(self._go_to_tensors, names, subjects.kind)))
        return links

    def _go_to_tensors(self, names: list[str], kind: str) -> None:
        self.navigation.show("Model")
        self.workspace.narrow_table(Subset(kind, frozenset(names)) if names[1:] else None)
        self.workspace.select_tensors(names[:1])

    def _go_to_node(self, position: int) -> None:
        self.navigation.show("Model")
        self.workspace.select_node(position)

    def _offer(self, fix: Fix) -> Any:
        is_direct = not needs_form(fix, self.workspace.current.remedies[fix.id])
        buttons = [self.fix_button(fix, button_style="primary" if is_direct else "")]
        if is_direct and fix.plan:
            buttons.append(self.plan_button(fix))
        elif is_direct and fix.safety == "review":
            tooltip = "See what it would change, and adjust it"
            buttons.append(self.button("Preview…", partial(self.navigation.review, fix), tooltip=tooltip))
        note = f"{safety_badge(fix.safety)} {markup.muted(self.in_screen_words(fix.note))}"
        return row(*buttons, styled(prose(note), "grow"))
