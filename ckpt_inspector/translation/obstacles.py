"""What stands in the way of an export to ONNX."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..core.text import listed

NEEDS_RANK = "needs to know the rank of its inputs"  # which the shapes of the graph's inputs may settle


class Refusal(Exception):
    """This use of an operator has no translation. The text follows the operator's name."""


class Obstacle(NamedTuple):
    position: int  # of the node in its graph
    name: str
    op: str
    cause: str
    is_computed: bool = False  # the node's first output has a translation all the same


def described(obstacles: Iterable[Obstacle]) -> str:
    nodes = defaultdict(list)
    for obstacle in obstacles:
        nodes[f"{obstacle.op} {obstacle.cause}"].append(obstacle.name)
    return "; ".join(f"{fault} ({listed(names, 3)})" for fault, names in nodes.items())
