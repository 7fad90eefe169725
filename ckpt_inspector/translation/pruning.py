"""Drops what no output depends on, down to single variables of a Loop and results of an If."""

from collections.abc import Container, Sequence
from typing import TypeVar

from .emitting import OnnxNode, Subgraph

T = TypeVar("T")


def needed(nodes: Sequence[OnnxNode], outputs: set[str]) -> tuple[list[OnnxNode], set[str]]:
    """The nodes that the outputs depend on, and every value that those take, also within their subgraphs."""
    used, kept = set(outputs), []
    for node in reversed(nodes):
        if not used.isdisjoint(node.outputs):
            kept.append(_loop(node, used) if node.op == "Loop" else _branches(node, used) if node.op == "If" else node)
            used.update(kept[-1].inputs)
    return kept[::-1], used


def _loop(node: OnnxNode, used: set[str]) -> OnnxNode:
    """A variable stays if its last value is used, or if it feeds what stays. Adds what the body takes to `used`."""
    body: Subgraph = node.attributes["body"]
    (goes_on, *results), variables = body.outputs, body.inputs[2:]
    wanted = {k for k, name in enumerate(node.outputs) if name in used}
    while True:
        nodes, taken = needed(body.nodes, {goes_on.name, *(results[k].name for k in wanted)})
        if not (more := {k for k, value in enumerate(variables) if value.name in taken} - wanted):
            break
        wanted |= more
    used |= taken
    body = Subgraph([*body.inputs[:2], *_at(variables, wanted)], nodes, [goes_on, *_at(results, wanted)])
    return OnnxNode(
        "Loop", [*node.inputs[:2], *_at(node.inputs[2:], wanted)], _at(node.outputs, wanted), {"body": body}
    )


def _branches(node: OnnxNode, used: set[str]) -> OnnxNode:
    wanted = {k for k, name in enumerate(node.outputs) if name in used}
    branches = {}
    for key, branch in node.attributes.items():
        results = _at(branch.outputs, wanted)
        nodes, taken = needed(branch.nodes, {value.name for value in results})
        branches[key] = Subgraph([], nodes, results)
        used |= taken
    return OnnxNode("If", node.inputs, _at(node.outputs, wanted), branches)


def _at(items: Sequence[T], positions: Container[int]) -> list[T]:
    return [item for k, item in enumerate(items) if k in positions]
