"""`cut-graph`."""

from collections.abc import Iterable
from dataclasses import replace

from ....core.errors import FixRefusedError, OptionError
from ....core.rules import Edit
from ....rules import cut_graph
from ..contents import MXNetContents
from ..inference import output_names
from ..symbol import Entry, Symbol


def node_names(symbol: Symbol) -> dict[str, list[Entry]]:
    """What each name stands for: a node's name for its first output, and MXNet's names for every one."""
    entries: dict[str, list[Entry]] = {}
    for position, node in enumerate(symbol.nodes):
        for name, output in {node.name: 0, **{name: k for k, name in enumerate(output_names(node))}}.items():
            entries.setdefault(name, []).append((position, output, 0))
    return entries


def entries_named(symbol: Symbol, names: Iterable[str]) -> list[Entry]:
    entries, chosen = node_names(symbol), []
    for name in names:
        # `name#2` is the second node of that name, as in the table.
        base, _, number = name.rpartition("#") if name not in entries else (name, "", "")
        found = entries.get(base, [])
        if not found or (number and not (number.isdecimal() and 0 < int(number) <= len(found))):
            raise cut_graph.no_such_node(name, entries)
        if len(found) > 1 and not number:
            raise OptionError(f"{len(found)} nodes are called {name!r}. Choose one as {name}#1, {name}#2 and so on.")
        chosen.append(found[int(number or 1) - 1])
    return chosen


@cut_graph.cut_graph_fix.with_edit(after=("bake-gamma",))
def cut_graph_fix(contents: MXNetContents, *, outputs: list[str]) -> Edit[MXNetContents]:
    if contents.symbol is None:
        raise FixRefusedError("there is no graph.")
    cut_graph.require_outputs(outputs)
    heads = entries_named(contents.symbol, outputs)
    if [head[:2] for head in heads] == [head[:2] for head in contents.symbol.heads]:
        return Edit(contents)
    edited = replace(contents, symbol=(symbol := replace(contents.symbol, heads=tuple(heads)).pruned()))
    result = contents.reduced(symbol, contents.by_name.keys() & (contents.variables.keys() - edited.variables.keys()))
    return cut_graph.cut(contents, result, outputs, len(contents.symbol.nodes) - len(symbol.nodes))
