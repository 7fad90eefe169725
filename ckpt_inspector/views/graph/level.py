"""One graph on display, the model's own or a subgraph, and what the user has done to it. No widgets."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...analysis.tracing import Direction, Wiring
from ...core.findings import Finding
from ...core.graph import Graph
from ...core.tensor import Tensor
from .changes import changed_nodes
from .diagram import Parameter, Scope, build_diagram, parameters_of
from .folding import first_unfolded, nearest_holders, paths_to, scope_of
from .marks import Marks, badge_of, findings_by_node
from .scene import Scene, build_scene
from .tints import Tinting, worst_tints


class Level:
    """The subgraph `name` of the node at position `caller` of the level `outer`, or else the top graph."""

    def __init__(self, graph: Graph, outer: "Level | None" = None, caller: int = 0, name: str = "") -> None:
        self.graph, self.outer, self.caller, self.name = graph, outer, caller, name
        self.flat = self._model = build_diagram(graph)
        self.wiring = Wiring(graph)
        self.unfolded = first_unfolded(graph, self._model)
        self.scene: Scene | None = None
        self.selected: int | None = None
        self.selected_tensor: str | None = None
        self.changed: set[int] = set()
        self.trace: tuple[int, Direction] | None = None
        self._traced: set[int] | None = None
        self._before: Graph | None = None
        self._findings: Sequence[Finding] = ()
        self._found: dict[int, list[int]] = {}
        self._around_plumbing: dict[Scope, list[int]] = {}

    @property
    def path(self) -> list["Level"]:
        """From the top graph down to this one."""
        levels = [self]
        while outer := levels[-1].outer:
            levels.append(outer)
        return levels[::-1]

    def inherit(self, other: "Level") -> None:
        """What was unfolded stays if the graph has the same scopes."""
        if other.scene and _model_scopes(self.graph) == _model_scopes(other.graph):
            self.unfolded = other.unfolded

    @property
    def shows_plumbing(self) -> bool:
        return self.flat is not self._model

    def show_plumbing(self, shown: bool) -> None:
        self.flat = build_diagram(self.graph, plumbing=True) if shown else self._model

    def lay_out(self, tensors: Mapping[str, Tensor]) -> None:
        self.scene = build_scene(self.graph, tensors, self.flat, self.unfolded) if self.graph.nodes else None
        self._around_plumbing.clear()

    def unfold(self, scope: Scope) -> None:
        self.unfolded = self.unfolded.union(paths_to(scope))

    def fold(self, scope: Scope) -> None:
        self.unfolded = frozenset(path for path in self.unfolded if path[: len(scope)] != scope)

    def uncover(self, node: int, tensors: Mapping[str, Tensor]) -> bool:
        """Unfold the scopes around a node, or around a parameter's first operator. Says whether the scene is new."""
        before = self.scene
        while self.scene and (holders := self.flat.holders.get(node)):
            folded, unfolded = self.scene.cards[self.cards_of(node)[0]].unfolds, self.unfolded
            if folded:
                self.unfold(folded)
                self.unfold(scope_of(self.graph, self.flat.boxes[holders[0]]))
            if self.unfolded == unfolded:
                break
            self.lay_out(tensors)
        return self.scene is not before

    def top_card(self, scope: Scope, node: int) -> int:
        """The topmost card of a scope that holds `node`."""
        assert self.scene is not None
        boxes, rects = self.scene.diagram.boxes, self.scene.layout.rects
        inside = [i for i, box in enumerate(boxes) if (box.scope or scope_of(self.graph, box))[: len(scope)] == scope]
        return min(inside or self.cards_of(node), key=lambda card: rects[card].y)

    def cards_of(self, node: int) -> list[int]:
        assert self.scene is not None
        diagram = self.scene.diagram
        if cards := diagram.holders.get(node):
            return cards
        scope = self.graph.nodes[node].scope
        if scope not in self._around_plumbing:
            self._around_plumbing[scope] = nearest_holders(self.graph, diagram, node)
        return self._around_plumbing[scope]

    def first_tensor(self, node: int) -> str | None:
        return next((p.tensor for p in parameters_of(self.graph, self.flat, node) if p.tensor is not None), None)

    def picked_rows(self) -> list[Parameter]:
        """The rows to highlight: a parameter's own, or the one that was picked of those that an operator holds."""
        if self.selected is None:
            return []
        node = self.graph.nodes[self.selected]
        if self.selected_tensor in node.tensors:
            return [Parameter(self.selected, self.selected_tensor)]
        return [Parameter(self.selected, name) for name in node.tensors or [None]] if node.kind == "parameter" else []

    def layer_of(self, node: int) -> int | None:
        """The operator that can be an output in a node's place: itself, or the only one that takes a weight."""
        nodes = self.graph.nodes
        if nodes[node].kind == "parameter" and len(holders := self._model.holders.get(node, [])) == 1:
            node = self._model.boxes[holders[0]].node
        return node if nodes[node].kind == "operator" and not nodes[node].plumbing else None

    def set_findings(self, findings: Sequence[Finding]) -> None:
        self._findings, self._found = findings, findings_by_node(self.graph, findings, self.path[0].graph)

    def findings_of(self, node: int) -> list[Finding]:
        """With those of the parameters that its box lists."""
        nodes = {node, *(parameter.node for parameter in parameters_of(self.graph, self.flat, node))}
        return [self._findings[n] for n in sorted({n for each in nodes for n in self._found.get(each, ())})]

    def compare(self, top_before: Graph | None, tensors: Collection[str]) -> None:
        """Mark what differs from the top graph before an edit. The outer levels must have been compared."""
        self._before = top_before
        if self.outer and (outer_before := self.outer._before):
            caller = self.outer.graph.nodes[self.caller].name
            bodies = (node.subgraphs.get(self.name) for node in outer_before.nodes if node.name == caller)
            self._before = next(filter(None, bodies), Graph((), ()))
        self.changed = changed_nodes(self._before, self.graph, tensors) if self._before else set()

    def set_trace(self, trace: tuple[int, Direction] | None) -> None:
        self.trace, self._traced = trace, self.wiring.trace([trace[0]], trace[1]) if trace else None

    def marks(self, chosen: Collection[int] = (), cutting: bool = False, tinting: Tinting | None = None) -> Marks:
        """With `cutting`, what the `chosen` outputs need takes the place of the trace."""
        numbers: defaultdict[int, set[int]] = defaultdict(set)
        for node, found in self._found.items():
            for card in self.cards_of(node):
                numbers[card].update(found)
        badges = {card: badge_of([self._findings[n] for n in found]) for card, found in numbers.items()}
        traced = self.wiring.trace(chosen, "inputs") if cutting else self._traced
        lit = None if traced is None else self._lit(traced)
        nodes, meanings = tinting or ({}, {})
        tints = worst_tints((card, tint) for node, tint in nodes.items() for card in self._boxes_of(node))
        return Marks(badges, self._cards(self.changed), self._cards(chosen), lit, tints, meanings)

    def _boxes_of(self, node: int) -> list[int]:
        """Plumbing that is not drawn does not lend its tint to a neighbour."""
        assert self.scene is not None
        return self.scene.diagram.holders.get(node, [])

    def _cards(self, nodes: Iterable[int]) -> frozenset[int]:
        return frozenset(card for node in nodes for card in self.cards_of(node))

    def _lit(self, traced: set[int]) -> frozenset[int]:
        """By each box's own nodes: an operator is not on a trace for sharing a parameter with one that is."""
        assert self.scene is not None
        boxes, stubs = self.scene.diagram.boxes, self.scene.layout.stubs
        lit = {i for i, box in enumerate(boxes) if not traced.isdisjoint(box.members or (box.node,))}
        if self.trace:
            lit.update(self.cards_of(self.trace[0]))
        return frozenset(lit.union(i for i, stub in enumerate(stubs, len(boxes)) if not lit.isdisjoint(stub.others)))


def _model_scopes(graph: Graph) -> set[Scope]:
    return {node.scope for node in graph.nodes if not node.plumbing}
