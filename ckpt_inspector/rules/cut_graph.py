"""What `cut-graph` means in every format that has it. The cut itself is the format's."""

from collections.abc import Callable, Collection, Sequence

from ..core.losses import Loss
from ..core.options import Option
from ..core.rules import C, Edit, Remedy
from ..core.text import counted, listed


def remedy(edit: Callable[..., Edit[C]]) -> Remedy[C]:
    return Remedy(
        "cut-graph",
        "Cut the graph",
        "Makes the chosen nodes the outputs, and drops the nodes and weights that they do not need.",
        "lossy",
        edit,
        (Option("outputs", "names", "The new outputs, in order, by their nodes' names.", required=True),),
    )


def cut(contents: C, outputs: Sequence[str], removed_nodes: int, dropped: Collection[str]) -> Edit[C]:
    changes = [f"Cut the graph at {listed(outputs, 12)}, which removed {counted(removed_nodes, 'node')}."]
    losses = [Loss("behaviour", "The former outputs.")]
    losses += [Loss("tensor", "The tensors {}, which nothing needs now.", dropped)] if dropped else []
    return Edit(contents, changes, losses)
