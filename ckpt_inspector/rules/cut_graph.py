"""What `cut-graph` means in every format that has it. The cut itself is the format's."""

from collections.abc import Collection, Sequence
from typing import Annotated

from ..core.contents import Contents
from ..core.errors import OptionError
from ..core.losses import Loss
from ..core.options import Help
from ..core.rules import C, Edit, remedy
from ..core.text import counted, listed, suggestion


@remedy(
    "cut-graph",
    "Cut the graph",
    "Makes the chosen nodes the outputs, and drops the nodes and weights that they do not need.",
    "lossy",
    is_abstract=True,
    topic="Graph",
)
def cut_graph_fix(
    contents: Contents,
    *,
    outputs: Annotated[list[str], Help("The new outputs, in order, by their nodes' names.", label="Output nodes")],
) -> Edit:
    raise NotImplementedError


def require_outputs(outputs: Sequence[str]) -> None:
    if not outputs:
        raise OptionError("the list of outputs is empty.")


def no_such_node(name: str, known: Collection[str]) -> OptionError:
    return OptionError(f"the graph has no node {name!r}. {suggestion(name, known)}")


def cut(before: C, after: C, outputs: Sequence[str], removed_nodes: int) -> Edit[C]:
    dropped = [tensor.name for tensor in before.tensors if tensor.name not in after.by_name]
    changes = [f"Cut the graph at {listed(outputs, 12)}, which removed {counted(removed_nodes, 'node')}."]
    return Edit(after, changes, [Loss("behaviour", "The former outputs."), *unneeded(dropped)])


def unneeded(names: Sequence[str]) -> list[Loss]:
    return [Loss("tensor", "The tensors {}, which nothing needs now.", names)] if names else []
