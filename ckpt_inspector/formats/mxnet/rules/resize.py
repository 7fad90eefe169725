"""`resize`, whose optimizer state is here in a file of its own."""

from collections.abc import Mapping
from dataclasses import replace

from ....core.rules import Edit
from ....core.tensor import Tensor
from ....rules import resize as general
from ..contents import MXNetContents


@general.resize_fix.with_edit(after=("cast",))
def resize_fix(
    contents: MXNetContents, *, names: list[str], axis: int = 0, size: int, fill: str = "mean"
) -> Edit[MXNetContents]:
    def with_slots(result: MXNetContents, slots: Mapping[str, Tensor]) -> MXNetContents:
        return replace(result, states=contents.with_slots(slots).states)

    return general.resize(contents, dict.fromkeys(names, axis), size, fill, with_slots)
