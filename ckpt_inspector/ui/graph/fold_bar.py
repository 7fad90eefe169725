"""Stock controls for what is folded. They serve the keyboard, and the static picture, which takes no clicks."""

from collections.abc import Callable

import ipywidgets

from ...analysis.diagram import Scope
from ...core.graph import Graph
from ...core.text import printable
from ..controls import checkbox, set_visible
from .labels import scope_name
from .scene import Card


class FoldBar:
    """The buttons act on the selected card."""

    def __init__(
        self,
        on_unfold: Callable[[Scope], None],
        on_fold: Callable[[Scope], None],
        on_plumbing: Callable[[], None],
    ) -> None:
        self._unfolds: Scope = ()
        self._folds: Scope = ()
        self._unfold, self._fold = (ipywidgets.Button(description=text) for text in ("Unfold", "Fold"))
        self._unfold.on_click(lambda _: on_unfold(self._unfolds))
        self._fold.on_click(lambda _: on_fold(self._folds))
        self._plumbing = checkbox("Show plumbing", tooltip="Savers, initializers, gradients, optimizers and the like")
        self._plumbing.observe(lambda _: on_plumbing(), "value")
        self._plumbing.layout.margin = "2px 2px 2px 12px"
        self.widget = ipywidgets.HBox([self._unfold, self._fold, self._plumbing], layout={"flex_flow": "row wrap"})
        for control in self.widget.children:
            control.layout.width = "auto"

    @property
    def shows_plumbing(self) -> bool:
        """False for a graph that has none."""
        return bool(self._plumbing.value and self._plumbing.layout.display != "none")

    def show(self, graph: Graph) -> None:
        has_scopes, has_plumbing = any(node.scope for node in graph.nodes), any(node.plumbing for node in graph.nodes)
        set_visible(self._unfold, has_scopes)
        set_visible(self._fold, has_scopes)
        set_visible(self._plumbing, has_plumbing)
        set_visible(self.widget, has_scopes or has_plumbing)

    def select(self, card: Card | None) -> None:
        self._unfolds, self._folds = (card.unfolds, card.folds) if card else ((), ())
        for button, scope in ((self._unfold, self._unfolds), (self._fold, self._folds)):
            button.disabled = not scope
            button.tooltip = f"{button.description} {printable(scope_name(scope))}" if scope else "Select a box first"
