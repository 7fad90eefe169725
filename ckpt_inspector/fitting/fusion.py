"""Projections that one model keeps in one tensor, and another in several."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple


class _Fusion(NamedTuple):
    whole: re.Pattern[str]
    parts: tuple[str, ...]  # in the order of their rows


# `query_key_value` is not among them: GPT-NeoX, BLOOM and Falcon interleave its rows by head.
_FUSIONS = (
    _Fusion(
        re.compile(r"(?<![^.])(?:in_proj|qkv|qkv_proj|to_qkv|Wqkv|wqkv|c_attn|W_pack)[._](?=(?:weight|bias)$)"),
        ("q_proj", "k_proj", "v_proj"),
    ),
    _Fusion(re.compile(r"(?<![^.])gate_up_proj\.(?=(?:weight|bias)$)"), ("gate_proj", "up_proj")),
)


class Piece(NamedTuple):
    """Number `number` of the `total` projections in the fused tensor `name`. `role` is what it is called by itself."""

    name: str
    number: int
    total: int
    role: str

    def is_played_by(self, alias: str) -> bool:
        return bool(re.search(rf"(?<![^._]){self.role}[._]|(?<![^._]){self.role[0]}[._]", alias))


def pieces(aliases: Mapping[str, str], others: Collection[str]) -> dict[str, Piece]:
    """The fused tensors of one side in pieces, by alias, where the `others` have more separate projections."""
    return dict(item for fusion in _FUSIONS for item in _pieces(fusion, aliases, others))


def _pieces(fusion: _Fusion, aliases: Mapping[str, str], others: Collection[str]) -> Iterator[tuple[str, Piece]]:
    first = fusion.parts[0]
    if sum(first in alias for alias in others) <= sum(first in alias for alias in aliases.values()):
        return
    unchanged = set(others)
    for name, alias in aliases.items():
        if alias not in unchanged and (found := fusion.whole.search(alias)):
            for number, role in enumerate(fusion.parts):
                yield (
                    f"{alias[: found.start()]}{role}.{alias[found.end() :]}",
                    Piece(name, number, len(fusion.parts), role),
                )
