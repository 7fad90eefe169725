"""What MXNet's loader does to a graph from an older release, and stops doing once the graph claims to be new."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ...core.target import Version
from .symbol import Symbol, SymbolNode

FIRST_RATIO_SINCE = (1, 5)  # until then MultiBoxPrior took its first ratio as 1, whatever it was

_HINTS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage")


def is_hint(key: str) -> bool:
    """A training hint in its old spelling: `lr_mult`, or `weight_lr_mult` for an operator's input."""
    return key.endswith(_HINTS)


def anchors_change(op: str, settings: Mapping[str, str], written: Version, release: Version) -> bool:
    """Whether a node gives other anchors in `release` than in the one that it was `written` by."""
    is_crossing = (written >= FIRST_RATIO_SINCE) != (release >= FIRST_RATIO_SINCE)
    if not is_crossing or op not in ("_contrib_MultiBoxPrior", "_npx_multibox_prior"):
        return False
    return not re.match(r"[\s(\[]*1(\.0*)?\s*([,)\]]|$)", settings.get("ratios", "1"))


def with_first_ratio_one(ratios: str) -> str:
    return re.sub(r"[^\s(\[,)\]]+", "1", ratios, count=1)


def upgraded(symbol: Symbol) -> Symbol:
    """The graph with its implied variables, `__x__` for hints, and today's meaning of argmax's axis."""
    flattens = (symbol.version or ()) < (0, 9, 5)

    def upgrade(node: SymbolNode) -> SymbolNode:
        if flattens and node.op in ("argmax", "argmin") and node.settings.get("axis") == "-1":
            node = node.with_settings({"axis": None})
        if any(map(is_hint, node.settings)):
            node = replace(node, settings={f"__{k}__" if is_hint(k) else k: v for k, v in node.settings.items()})
        return node

    return _hints_handed_down(symbol.explicit()).rewritten(upgrade)


def _hints_handed_down(symbol: Symbol) -> Symbol:
    nodes = list(symbol.nodes)
    for position, node in enumerate(symbol.nodes):
        for key in filter(is_hint, node.settings):
            hint = next(hint for hint in _HINTS if key.endswith(hint))
            suffix = "_" + key.removesuffix(f"_{hint}")
            for source, *_ in node.inputs:
                if nodes[source].is_variable and nodes[source].name.endswith(suffix):
                    nodes[source] = nodes[source].with_settings({f"__{hint}__": node.settings[key]})
                    nodes[position] = nodes[position].with_settings({key: None})
    return replace(symbol, nodes=tuple(nodes))
