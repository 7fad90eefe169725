"""`rename`, which here applies its pattern to the graph's nodes too, so that a whole scope moves."""

import re
from functools import cache

from ....core.errors import OptionError
from ....core.rules import Edit
from ....core.text import counted, listed
from ....rules import rename as general
from ..contents import TFContents


@general.rename_fix.with_edit(
    explanation="Renames tensors, and the graph's nodes, collections, Saver and signatures with them."
)
def rename_fix(contents: TFContents, *, pattern: str, to: str = "") -> Edit[TFContents]:
    substitute = general.substitution(pattern, to)

    @cache
    def rename(name: str) -> str:
        """The pattern may be written for the name with its `:0`, or without."""
        return substitute(name) if re.search(pattern, name) else substitute(f"{name}:0").removesuffix(":0")

    names = [tensor.name.removesuffix(":0") for tensor in contents.tensors]
    before = contents.graph_file.nodes if contents.graph_file else {}
    if not any(re.search(pattern, name) or re.search(pattern, f"{name}:0") for name in (*names, *before)):
        raise OptionError(f"no name matches {pattern!r}.")
    result = contents.renamed_by(rename)
    pairs = zip(contents.tensors, result.tensors, strict=True)
    changes = general.shortened([f"Renamed {old.name} to {new.name}." for old, new in pairs if old.name != new.name])
    after = result.graph_file.nodes if result.graph_file else {}
    if moved := [name for name, new in zip(before, after, strict=True) if name != new]:
        changes.append(f"Renamed {counted(len(moved), 'node')} of the graph, and all that refers to them.")
    if inputs := [name for name in moved if before[name].op.startswith("Placeholder")]:
        changes.append(f"Inputs are among them, so feed {listed(map(rename, inputs))} now.")
    if changes and contents.store and contents.store.object_graph is not None:
        changes.append("tf.train.Checkpoint follows the object graph, not the keys, so it restores as before.")
    return Edit(result, changes)
