"""Finding a node by its name, its operator or the name of one of its weights."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.graph import Node
from .labels import shortened


class Match(NamedTuple):
    """The node at a position, or the row `tensor` of its box."""

    node: int
    tensor: str | None = None


def find_matches(nodes: Sequence[Node], text: str) -> list[Match]:
    """The exact name first, then layers, weights and plumbing. Among each, "conv1" finds conv1_fwd before conv10."""
    wanted = text.strip().lower()
    whole_word = re.compile(f"{re.escape(wanted)}(?![a-z0-9])")

    def rank(match: Match) -> tuple[bool, ...]:
        node = nodes[match.node]
        name = (match.tensor or node.name).lower()
        is_weight = node.kind == "parameter" or match.tensor is not None
        is_whole = whole_word.search(name) or whole_word.search(node.op.lower())
        return name != wanted, bool(node.plumbing), is_weight, not is_whole

    return sorted(_matches(nodes, wanted), key=rank)


def match_label(nodes: Sequence[Node], match: Match) -> str:
    node = nodes[match.node]
    kind = "parameter" if match.tensor else shortened(node.op, 30) if node.kind == "operator" else node.kind
    return f"{shortened(match.tensor or node.name, 60)} ({kind})"


def _matches(nodes: Sequence[Node], wanted: str) -> Iterator[Match]:
    for position, node in enumerate(nodes):
        is_found = wanted in node.name.lower() or wanted in node.op.lower()
        if is_found:
            yield Match(position)
        if not (is_found and node.kind == "parameter"):  # which stands for its rows
            yield from (Match(position, name) for name in node.tensors if wanted in name.lower())
