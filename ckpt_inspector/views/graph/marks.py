"""What is pointed out on a drawing: findings, changes, chosen outputs, a trace and tints. It takes no room."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...analysis.tracing import bodies_of
from ...core.findings import SEVERITIES, Finding, Severity
from ...core.graph import Graph, Node
from .tints import Tint


class Badge(NamedTuple):
    """How many findings a card has, and the worst of their severities."""

    severity: Severity
    findings: int


@dataclass(frozen=True)
class Marks:
    """By card. If there is a trace, the cards that are not `traced` are dimmed.

    If there are `tints`, they take the place of the operators' colours, and `meanings` says what they stand for.
    """

    badges: Mapping[int, Badge] = field(default_factory=dict)
    changed: frozenset[int] = frozenset()
    chosen: frozenset[int] = frozenset()
    traced: frozenset[int] | None = None
    tints: Mapping[int, Tint] = field(default_factory=dict)
    meanings: Mapping[Tint, str] = field(default_factory=dict)

    def tint_style(self, card: int) -> str:
        """The same as `tintOf` in scene.js."""
        return f"tint-{self.tints.get(card, 'none')}" if self.tints else ""


def badge_of(findings: Sequence[Finding]) -> Badge:
    return Badge(min((finding.severity for finding in findings), key=SEVERITIES.index), len(findings))


def findings_by_node(graph: Graph, findings: Sequence[Finding], top: Graph) -> dict[int, list[int]]:
    """For each node, the positions of the findings that name it, one of its tensors, or something in its subgraphs.

    Subgraphs reuse names such as "x", so a name that a node of the `top` graph has means that node.
    """
    about: defaultdict[str, set[int]] = defaultdict(set)
    for number, finding in enumerate(findings):
        for subject in finding.subjects:
            about[subject].add(number)
    if not about:
        return {}
    taken = {node.name for node in top.nodes}

    def naming(node: Node, is_top: bool) -> Collection[int]:
        names = (node.name, *node.tensors) if is_top or node.name not in taken else node.tensors
        return [number for name in names for number in about.get(name, ())]

    found = {}
    for position, node in enumerate(graph.nodes):
        if node.subgraphs or node.name in about or not about.keys().isdisjoint(node.tensors):
            inside = [inner for body in bodies_of(node) for inner in body.nodes] if node.subgraphs else []
            if numbers := set(naming(node, graph is top)).union(*(naming(inner, False) for inner in inside)):
                found[position] = sorted(numbers)
    return found
