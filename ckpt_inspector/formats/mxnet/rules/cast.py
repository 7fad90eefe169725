"""`cast`, which here retypes the graph's variables too."""

from dataclasses import replace

from ....core.options import Match, Names
from ....core.rules import Edit
from ....core.text import listed
from ....rules import cast as general
from ..block_names import batch_norm_names
from ..contents import MXNetContents
from ..ndarray import DTYPES
from ..symbol import SymbolNode
from ..variables import BATCH_NORMS


def _batch_norm_parameters(contents: MXNetContents) -> set[str]:
    if contents.symbol is None:
        return batch_norm_names([array.name for array in contents.tensors])
    graphs = contents.symbol.explicit().graphs()
    return {g.nodes[entry[0]].name for g in graphs for n in g.nodes if n.op in BATCH_NORMS for entry in n.inputs[1:]}


@general.cast_fix.with_edit(after=("cut-graph",))
def cast_fix(contents: MXNetContents, *, names: Names = None, match: Match = None, dtype: str) -> Edit[MXNetContents]:
    # Under 16-bit data, MXNet's batch norm wants its parameters in float32.
    kept = _batch_norm_parameters(contents) if dtype.endswith("16") else set()
    rows = general.to_cast(contents, names, match, dtype, kept)
    changes, losses = general.effects(rows, dtype)
    cast = {row.name for row in rows}
    old_codes = {str(DTYPES.index(row.dtype or "")) for row in rows}
    # When the whole model changes type, so do its inputs.
    inputs = set(contents.input_names) if names is None and match is None else set()

    def retype(node: SymbolNode) -> SymbolNode:
        is_typed = node.is_variable and (
            node.name in cast or (node.name in inputs and node.settings.get("__dtype__") in old_codes)
        )
        return node.with_settings({"__dtype__": str(DTYPES.index(dtype))}) if is_typed else node

    if changes and inputs:
        changes.append(f"The model now takes {dtype} inputs.")
    if changes and kept and names is None and match is None:
        changes.append(f"Left batch norm's {listed(sorted(kept))} as they were, as MXNet requires.")
    tensors = tuple(general.cast_tensor(array, dtype) if array.name in cast else array for array in contents.tensors)
    return Edit(
        replace(contents, tensors=tensors, symbol=contents.symbol and contents.symbol.rewritten(retype)),
        changes,
        losses,
        general.safety(losses),
    )
