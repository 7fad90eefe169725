"""Folding the scopes of a diagram into one box each."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile

from ..core.graph import Graph
from .diagram import Box, Diagram, Scope
from .grouping import acyclic_groups

MAX_FIRST_BOXES = 40


def fold(graph: Graph, diagram: Diagram, unfolded: Collection[Scope]) -> Diagram:
    """One box for each outermost scope that is not unfolded, if it holds several. Inputs and outputs stay apart."""
    scopes = _folded_scopes(graph, diagram, unfolded)
    if not any(scopes):
        return diagram
    groups = acyclic_groups([scope or box for box, scope in enumerate(scopes)], diagram.links)
    group_of = {box: number for number, group in enumerate(groups) for box in group}
    links = ((group_of[source], group_of[target]) for source, target in diagram.links)
    return Diagram(
        tuple(_merged([diagram.boxes[box] for box in group], scopes[group[0]]) for group in groups),
        tuple(dict.fromkeys(link for link in links if link[0] != link[1])),
        {node: list(dict.fromkeys(group_of[box] for box in boxes)) for node, boxes in diagram.holders.items()},
    )


def first_unfolded(graph: Graph, diagram: Diagram) -> frozenset[Scope]:
    """The scopes to unfold so that the layers show: level by level, those that hold several layers.

    A layer is a scope that has parameters of its own. Only the first choice may make many boxes.
    """
    layers = {graph.nodes[parameter.node].scope for box in diagram.boxes for parameter in box.parameters}
    children = defaultdict(set)
    for layer in layers:
        for path in paths_to(layer):
            children[path[:-1]].add(path)
    unfolded: frozenset[Scope] = frozenset()
    level = children[()]
    while containers := {scope for scope in level if scope not in layers or len(children[scope]) > 1}:
        scopes = _folded_scopes(graph, diagram, unfolded | containers)
        if len(level) > 1 and len(set(scopes)) + scopes.count(()) > MAX_FIRST_BOXES:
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
    scopes = [graph.nodes[member].scope for member in box.members]
    pairs = zip(min(scopes), max(scopes), strict=False)
    return tuple(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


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


def _folded_scopes(graph: Graph, diagram: Diagram, unfolded: Collection[Scope]) -> list[Scope]:
    scopes = [scope_of(graph, box) for box in diagram.boxes]
    folded = {scope: next((path for path in paths_to(scope) if path not in unfolded), ()) for scope in set(scopes)}
    return [folded[scope] for scope in scopes]


def _merged(boxes: Sequence[Box], scope: Scope) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    members = tuple(box.node for box in boxes)
    parameters = sorted(dict.fromkeys(p for box in boxes for p in box.parameters), key=lambda p: p.node)
    return Box(members[0], "scope", tuple(parameters), scope, members)
