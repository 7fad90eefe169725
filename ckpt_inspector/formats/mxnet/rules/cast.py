"""`cast`, which here retypes the graph's variables too."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ....analysis.activations import activations
from ....core.dtypes import is_float
from ....core.errors import FixRefusedError
from ....core.options import Match, Names
from ....core.rules import Edit
from ....core.runnable import Runnable, RunOn
from ....core.text import listed
from ....rules import cast as general
from ..block_names import batch_norm_names
from ..contents import MXNetContents
from ..mixed_precision import WidePart, declared_dtypes
from ..ndarray import DTYPES
from ..symbol import SymbolNode
from ..variables import BATCH_NORMS


def _batch_norm_parameters(contents: MXNetContents) -> set[str]:
    if contents.symbol is None:
        return batch_norm_names([array.name for array in contents.tensors])
    graphs = contents.symbol.explicit().graphs()
    return {g.nodes[entry[0]].name for g in graphs for n in g.nodes if n.op in BATCH_NORMS for entry in n.inputs[1:]}


def _is_miscounted(array: np.ndarray) -> bool:
    """MXNet takes token ids as floats, and float16 counts only to 2048."""
    if array.dtype != np.float32 or not (np.abs(array) <= general.FLOAT16_HEADROOM).all():
        return False
    return bool((array % 1 == 0).all() and (array.astype(np.float16) != array).any())


def _wide_part(contents: MXNetContents, data: Runnable) -> tuple[WidePart | None, list[str]]:
    """What has to stay in float32, if anything, and the sentences that say so."""
    found = activations(data)
    rows = [row for row in (*found.inputs, *found.rows) if is_float(row.dtype) and row.peak > general.FLOAT16_HEADROOM]
    if others := [row.name for row in rows if row.dtype != "float32"]:
        raise FixRefusedError(f"{listed(others)} may overflow, and only float32 can be kept. Cast to that first.")
    notes = [general.kept_for({row.name: row.peak for row in rows}, data.ran_on, "float32")]
    if indices := [name for name, array in data.feeds.items() if _is_miscounted(array)]:
        notes.append(f"Kept {listed(indices)} in float32, for holding whole numbers that float16 would change.")
    if not rows and not indices:
        return None, notes
    dtypes = {row.name: row.dtype for row in (*found.inputs, *found.rows)}
    return _part(contents, {*indices, *(row.name for row in rows)}, dtypes), notes


def _declared(contents: MXNetContents) -> dict[str, str]:
    stored = {array.name: array.dtype for array in contents.tensors}
    return declared_dtypes(contents.symbol.explicit(), stored) if contents.symbol else {}


def _part(contents: MXNetContents, wide: Collection[str], dtypes: Mapping[str, str]) -> WidePart:
    assert contents.symbol
    weights = {array.name for array in contents.tensors if array.dtype == "float32"}
    return WidePart(contents.symbol.explicit(), dtypes, wide, weights)


def _decided(contents: MXNetContents, part: WidePart | None) -> dict[str, list[str]] | None:
    """None if a run showed types that the symbol does not tell, so that `keep` would give another result."""
    if part is None:
        return {}
    return {"keep": part.values} if part.is_like(_part(contents, part.values, _declared(contents))) else None


@general.cast_fix.with_edit(after=("cut-graph",))
def cast_fix(
    contents: MXNetContents,
    *,
    names: Names = None,
    match: Match = None,
    dtype: str,
    data: RunOn = None,
    keep: general.Keep = None,
) -> Edit[MXNetContents]:
    part, notes = None, list[str]()
    general.check_mixing(names, match, dtype, data, keep)
    if data is not None and dtype == "float16":
        part, notes = _wide_part(contents, data)
    elif keep:
        notes = [general.kept_as_asked(keep, dtypes := _declared(contents))]
        part = _part(contents, keep, dtypes)
    if part:
        notes.append(f"Left {listed(part.operators)} in float32, with their parameters and outputs.")
    wide = part.variables if part else set()
    # Under 16-bit data, MXNet's batch norm wants its parameters in float32.
    kept = _batch_norm_parameters(contents) if dtype.endswith("16") else set()
    rows = general.to_cast(contents, names, match, dtype, kept | wide)
    changes, losses = general.effects(rows, dtype)
    cast = {row.name for row in rows}
    old_codes = {str(DTYPES.index(row.dtype or "")) for row in rows}
    # When the whole model changes type, so do its inputs.
    inputs = set(contents.input_names) - wide if names is None and match is None else set()

    def retype(node: SymbolNode) -> SymbolNode:
        is_typed = node.is_variable and (
            node.name in cast or (node.name in inputs and node.settings.get("__dtype__") in old_codes)
        )
        return node.with_settings({"__dtype__": str(DTYPES.index(dtype))}) if is_typed else node

    if changes and inputs:
        but = f", but for {listed(large)}" if (large := sorted(wide.intersection(contents.input_names))) else ""
        changes.append(f"The model now takes {dtype} inputs{but}.")
    if changes and kept and names is None and match is None:
        changes.append(f"Left batch norm's {listed(sorted(kept))} as they were, as MXNet requires.")
    tensors = tuple(general.cast_tensor(array, dtype) if array.name in cast else array for array in contents.tensors)
    symbol = contents.symbol and contents.symbol.rewritten(retype)
    if symbol and part:
        symbol = part.with_casts(symbol.explicit(), dtype, kept)
    result = replace(contents, tensors=tensors, symbol=symbol)
    return Edit(result, changes and changes + notes, losses, general.safety(losses), decided=_decided(contents, part))
