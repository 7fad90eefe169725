"""Stock controls that find a node by its name, its operator or one of its weights."""

from collections.abc import Callable, Sequence

import ipywidgets

from ...core.graph import Node
from ...core.text import counted
from ...views.graph.search import Match, find_matches, match_label
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import named, on_enter

MAX_OPTIONS = 300
_HEADING = -1  # a dropdown goes blank when its value becomes None


class NodePicker:
    """Calls `on_pick` with the match that the user chooses, and never for `show`.

    Enter in the search box chooses the next match.
    """

    def __init__(self, on_pick: Callable[[Match], None]) -> None:
        self._on_pick = on_pick
        self._nodes: Sequence[Node] = ()
        self._selected: Match | None = None
        self._matches: list[Match] | None = None  # of the search, if there is one
        self._filling = self._is_walking = False
        self._search = named(ipywidgets.Text(placeholder="Find a node"), "Find a node, an operator or a weight")
        self._choice = named(ipywidgets.Dropdown(), "Pick a node")
        self._search.observe(lambda _: self._find(), "value")
        on_enter(self._search, self._pick_next)
        self._choice.observe(lambda _: self._picked(), "value")
        self.controls = (self._search, self._choice)

    def clear(self) -> None:
        self._search.value = ""

    def show(self, nodes: Sequence[Node], selected: Match | None) -> None:
        is_new, self._nodes, self._selected = nodes is not self._nodes, nodes, selected
        if is_new:
            self._find()
        else:
            self._fill()

    def _find(self) -> None:
        with ONE_AT_A_TIME:
            self._is_walking = False
            self._matches = find_matches(self._nodes, text) if (text := self._search.value.strip()) else None
            self._fill()

    def _current(self, matches: Sequence[Match]) -> int:
        """Where the selection is among `matches`, or -1. A row that is not among them counts as its node."""
        candidates = (self._selected, Match(self._selected.node)) if self._selected else ()
        return next((matches.index(match) for match in candidates if match in matches), -1)

    def _pick_next(self) -> None:
        with ONE_AT_A_TIME:
            if matches := self._matches:
                # A new search starts at its best match, even if another of its matches is selected.
                self._on_pick(matches[(self._current(matches) + 1) % len(matches) if self._is_walking else 0])
                self._is_walking = True

    def _fill(self) -> None:
        if self._matches is None:
            total, heading = len(self._nodes), counted(len(self._nodes), "node")
            offered = [Match(node) for node in range(min(total, MAX_OPTIONS))]
        else:
            total, heading = len(self._matches), counted(len(self._matches), "match", "matches")
            offered = self._matches[:MAX_OPTIONS]
        if len(offered) < total:
            heading = f"First {len(offered)} of {heading}"
        if self._matches is None and self._selected and self._current(offered) < 0:
            offered.append(Match(self._selected.node))

        self._filling = True
        try:
            options = ((heading, _HEADING), *((match_label(self._nodes, match), match) for match in offered))
            if options != self._choice.options:
                self._choice.options = options
            self._choice.index = self._current(offered) + 1
        finally:
            self._filling = False

    def _picked(self) -> None:
        with ONE_AT_A_TIME:
            if not self._filling and self._choice.value not in (None, _HEADING):
                self._on_pick(self._choice.value)
