"""The part of a graph that lies between the inputs and the outputs of a request."""

from dataclasses import replace

from ....core.conversion import Request
from ....core.errors import OptionError
from ....core.text import suggestion
from ..contents import MXNetContents
from ..ndarray import DTYPES
from ..rules.cut_graph import entries_named, node_names
from ..symbol import Entry, Symbol, SymbolNode


def bounded(contents: MXNetContents, request: Request) -> MXNetContents:
    """`contents` itself if the request names no outputs and no node."""
    assert contents.symbol
    given = [*request.inputs, *request.constants]
    inner = [name for name in given if name not in contents.variables]
    if not (inner or request.outputs):
        return contents
    symbol = contents.symbol.explicit()
    known = node_names(symbol)
    for name in (name for name in inner if name not in known and name.rpartition("#")[0] not in known):
        raise OptionError(f"{contents.symbol_name} has no input {name!r}. {suggestion(name, contents.input_names)}")
    try:
        heads = entries_named(symbol, request.outputs) or symbol.heads
        cuts = dict(zip(inner, entries_named(symbol, inner), strict=True))
    except OptionError as error:
        raise OptionError(f"{contents.symbol_name}: {error}") from None
    part = replace(contents, symbol=_fed_at(replace(symbol, heads=tuple(heads)), cuts))
    for name in (name for name in inner if name not in part.variables):
        raise OptionError(f"{contents.symbol_name}: no output depends on {name!r}, so it cannot be an input.")
    return contents.reduced(part.symbol, {array.name for array in contents.tensors} - part.variables.keys())


def _fed_at(symbol: Symbol, cuts: dict[str, Entry]) -> Symbol:
    """With a new variable in place of each of these values."""
    places = {entry[:2]: (len(symbol.nodes) + n, 0, 0) for n, entry in enumerate(cuts.values())}

    def moved(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        return tuple(places.get(entry[:2], entry) for entry in entries)

    nodes = [replace(node, inputs=moved(node.inputs)) for node in symbol.nodes]
    nodes += [_variable(name, symbol.nodes[entry[0]]) for name, entry in cuts.items()]
    return replace(symbol, nodes=tuple(nodes), heads=moved(symbol.heads)).sorted().pruned()


def _variable(name: str, node: SymbolNode) -> SymbolNode:
    """It has the type of the weights, unless the node that it replaces names another."""
    dtype = node.settings.get("dtype")
    return SymbolNode("null", name, settings={"__dtype__": str(DTYPES.index(dtype))} if dtype in DTYPES else {})
