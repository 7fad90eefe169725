"""Stock controls that find a node by name or operator."""

from collections.abc import Callable, Sequence

import ipywidgets

from ...core.graph import Node
from ...core.text import counted
from ...views.graph.labels import shortened
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import named, on_enter

MAX_OPTIONS = 300
_HEADING = -1  # a dropdown goes blank when its value becomes None


class NodePicker:
    """Calls `on_pick` with a node's position when the user chooses it, and never for `show`.

    Enter in the search box chooses the next match.
    """

    def __init__(self, on_pick: Callable[[int], None]) -> None:
        self._on_pick = on_pick
        self._nodes: Sequence[Node] = ()
        self._selected: int | None = None
        self._matches: Sequence[int] = ()
        self._filling = False
        self._search = named(ipywidgets.Text(placeholder="Find a node"), "Find a node, an operator or a weight")
        self._choice = named(ipywidgets.Dropdown(), "Pick a node")
        self._search.observe(lambda _: self._find(), "value")
        on_enter(self._search, self._pick_next)
        self._choice.observe(lambda _: self._picked(), "value")
        self.controls = (self._search, self._choice)

    def show(self, nodes: Sequence[Node], selected: int | None) -> None:
        is_new, self._nodes, self._selected = nodes is not self._nodes, nodes, selected
        if is_new:
            self._find()
        else:
            self._fill()

    def _find(self) -> None:
        """A node of exactly that name comes first."""
        wanted, nodes = self._search.value.strip().lower(), self._nodes
        self._matches = range(len(nodes))
        if wanted:
            found = (i for i, node in enumerate(nodes) if wanted in node.name.lower() or wanted in node.op.lower())
            self._matches = sorted(found, key=lambda i: nodes[i].name.lower() != wanted)
        self._fill()

    def _pick_next(self) -> None:
        with ONE_AT_A_TIME:
            if matches := self._matches:
                following = matches.index(self._selected) + 1 if self._selected in matches else 0
                self._on_pick(matches[following % len(matches)])

    def _fill(self) -> None:
        wanted, matches = self._search.value.strip(), self._matches
        offered = list(matches[:MAX_OPTIONS])
        heading = counted(len(matches), "match", "matches") if wanted else counted(len(matches), "node")
        if len(offered) < len(matches):
            heading = f"First {len(offered)} of {heading}"
        if not wanted and self._selected is not None and self._selected not in offered:
            offered.append(self._selected)

        self._filling = True
        try:
            options = ((heading, _HEADING), *((self._label(i), i) for i in offered))
            if options != self._choice.options:
                self._choice.options = options
            self._choice.index = offered.index(self._selected) + 1 if self._selected in offered else 0
        finally:
            self._filling = False

    def _label(self, position: int) -> str:
        node = self._nodes[position]
        return f"{shortened(node.name, 60)} ({shortened(node.op, 30) if node.kind == 'operator' else node.kind})"

    def _picked(self) -> None:
        with ONE_AT_A_TIME:
            if not self._filling and self._choice.value not in (None, _HEADING):
                self._on_pick(self._choice.value)
