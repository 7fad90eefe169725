"""Folding the scopes of a diagram into one box each."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, takewhile
from operator import attrgetter

from ...analysis.repeats import MAX_REPEATS_SHOWN, Series
from ...analysis.scopes import common_scope
from ...core.graph import Graph
from .diagram import Box, Diagram, Scope
from .grouping import acyclic_groups, group_numbers

MAX_FIRST_BOXES = 40
MAX_OPEN_BOXES = 500
MAX_OPEN_REPEATS = 9


def fold(graph: Graph, diagram: Diagram, unfolded: Collection[Scope]) -> Diagram:
    """One box for each outermost scope that is not unfolded, if it holds several. Inputs and outputs stay apart."""
    scopes = _box_scopes(graph, diagram)
    folded = _outermost_folded(set(scopes), unfolded)
    if not any(folded.values()):
        return diagram
    numbers = {scope: ~number for number, scope in enumerate(set(folded.values())) if scope}  # quick to hash
    keys = {scope: numbers[outer] for scope, outer in folded.items() if outer}
    groups, links = acyclic_groups([keys.get(scope, box) for box, scope in enumerate(scopes)], diagram.links)
    merged = {}
    for group in groups:
        key = (folded[scopes[group[0]]], tuple(group))
        merged[key] = diagram.merged.get(key) or _merged([diagram.boxes[box] for box in group], key[0])
    diagram.merged.clear()
    diagram.merged.update(merged)
    return Diagram(tuple(merged.values()), tuple(links), _Holders(diagram.holders, group_numbers(groups)))


def first_unfolded(graph: Graph, diagram: Diagram) -> frozenset[Scope]:
    """A small graph starts open, unless it has plumbing: then it spells out each layer in many small operators."""
    sizes = Counter(_box_scopes(graph, diagram))
    layers = {graph.nodes[parameter.node].scope for box in diagram.boxes for parameter in box.parameters}
    if has_plumbing := any(node.plumbing for node in graph.nodes):
        layers |= _borrowing_scopes(graph, diagram)
    if len(diagram.boxes) > MAX_OPEN_BOXES or has_plumbing:
        return _down_to_layers(sizes, layers)
    # A long series without parameters, such as a detector's steps for each class, is wide and says little.
    weighted = {path for layer in layers for path in paths_to(layer)}
    return frozenset(
        path
        for scope in sizes
        for path in takewhile(lambda path: path in weighted or _repeats(path) <= MAX_OPEN_REPEATS, paths_to(scope))
    )


def _borrowing_scopes(graph: Graph, diagram: Diagram) -> set[Scope]:
    """Those of the operators that take variables from a quite different scope, as the layers of a tower do."""
    nodes = graph.nodes
    uses = ((nodes[box.node].scope, nodes[taken.node].scope) for box in diagram.boxes for taken in box.parameters)
    return {user for user, owner in uses if owner and user[:1] != owner[:1]}


def _down_to_layers(sizes: Counter[Scope], layers: set[Scope]) -> frozenset[Scope]:
    """Level by level, the scopes that hold several layers or very many boxes.

    A layer is a scope that has parameters of its own. Only the first choice may make many boxes.
    """
    totals: Counter[Scope] = Counter()
    for scope, size in sizes.items():
        for path in paths_to(scope):
            totals[path] += size
    large = {scope for scope, total in totals.items() if total > MAX_OPEN_BOXES}
    children: defaultdict[Scope, set[Scope]] = defaultdict(set)
    for scope in layers | large:
        while scope and scope not in children[scope[:-1]]:
            children[scope[:-1]].add(scope)
            scope = scope[:-1]

    def is_container(scope: Scope) -> bool:
        holds_several = scope not in layers or len(children[scope]) > 1 or scope in large
        return holds_several and _repeats(scope) <= MAX_REPEATS_SHOWN

    unfolded: frozenset[Scope] = frozenset()
    level = children[()]
    while containers := set(filter(is_container, level)):
        folded = _outermost_folded(sizes, unfolded | containers)
        boxes = len(set(folded.values())) + sum(size for scope, size in sizes.items() if not folded[scope])
        if len(level) > 1 and boxes > MAX_FIRST_BOXES:
            break
        unfolded |= containers
        level = {child for scope in containers for child in children[scope]}
    return unfolded


def paths_to(scope: Scope) -> list[Scope]:
    """A scope and those around it, outermost first."""
    return [scope[:depth] for depth in range(1, len(scope) + 1)]


def scope_of(graph: Graph, box: Box) -> Scope:
    """The innermost scope that a box would be folded into."""
    if box.kind == "scope":
        return box.scope[:-1]
    return () if box.kind in ("input", "output") else graph.nodes[box.node].scope


def innermost_scope(graph: Graph, box: Box) -> Scope:
    """The deepest scope that holds all the members of a folded box: unfolding it shows more than one box."""
    scopes = {graph.nodes[member].scope for member in box.members}
    return common_scope(min(scopes), max(scopes))


def enclosing_scopes(graph: Graph, diagram: Diagram, unfolded: Collection[Scope]) -> list[Scope]:
    """For each box of a folded diagram, the smallest unfolded scope that it shares with another box, or ()."""
    around = [list(takewhile(unfolded.__contains__, paths_to(scope_of(graph, box)))) for box in diagram.boxes]
    sizes: defaultdict[Scope, int] = defaultdict(int)
    for paths in around:
        for path in paths:
            sizes[path] += 1
    return [min((path for path in paths if sizes[path] > 1), key=sizes.__getitem__, default=()) for paths in around]


def nearest_holders(graph: Graph, diagram: Diagram, node: int) -> list[int]:
    """The boxes that show a node or, for hidden plumbing, the folded scope that it is in."""
    scope = graph.nodes[node].scope
    return diagram.holders.get(node) or [
        number for number, box in enumerate(diagram.boxes) if box.scope and box.scope == scope[: len(box.scope)]
    ]


class _Holders(Mapping[int, list[int]]):
    """The holders of a folded diagram, worked out when asked for: a click needs a few of very many."""

    def __init__(self, unfolded: Mapping[int, list[int]], group_of: Sequence[int]) -> None:
        self._unfolded, self._group_of = unfolded, group_of

    def __getitem__(self, node: int) -> list[int]:
        boxes = self._unfolded[node]
        if len(boxes) == 1:
            return [self._group_of[boxes[0]]]
        return list(dict.fromkeys(self._group_of[box] for box in boxes))

    def __iter__(self) -> Iterator[int]:
        return iter(self._unfolded)

    def __len__(self) -> int:
        return len(self._unfolded)


def _repeats(scope: Scope) -> int:
    return scope[-1].repeats if isinstance(scope[-1], Series) else 1


def _box_scopes(graph: Graph, diagram: Diagram) -> list[Scope]:
    nodes = graph.nodes
    return [nodes[box.node].scope if box.kind == "operator" else scope_of(graph, box) for box in diagram.boxes]


def _outermost_folded(scopes: Iterable[Scope], unfolded: Collection[Scope]) -> dict[Scope, Scope]:
    """The scope whose box hides each scope, or () if all around it are unfolded."""
    known: dict[Scope, Scope] = {(): ()}

    def outermost(scope: Scope) -> Scope:
        if scope not in known:
            known[scope] = outermost(scope[:-1]) or (() if scope in unfolded else scope)
        return known[scope]

    return {scope: outermost(scope) for scope in scopes}


def _merged(boxes: Sequence[Box], scope: Scope) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    members = tuple(map(attrgetter("node"), boxes))
    parameters = dict.fromkeys(chain.from_iterable(map(attrgetter("parameters"), boxes)))
    return Box(members[0], "scope", tuple(sorted(parameters, key=attrgetter("node"))), scope, members)
