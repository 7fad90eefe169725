"""`resize`, whose optimizer state is here in a file of its own."""

from collections.abc import Mapping
from dataclasses import replace

from ....core.rules import Edit
from ....core.tensor import Tensor
from ....rules import resize as general
from ..contents import MXNetContents
from ..ndarray import NDArray
from ..states.model import Key


@general.resize_fix.with_edit(after=("cast",))
def resize_fix(
    contents: MXNetContents, *, names: list[str], axis: int = 0, size: int, fill: str = "mean"
) -> Edit[MXNetContents]:
    def with_slots(result: MXNetContents, slots: Mapping[str, Tensor]) -> MXNetContents:
        by_data = {id(contents.tensor(name).data): slot for name, slot in slots.items()}

        def follow(key: Key, array: NDArray) -> NDArray:
            slot = by_data.get(id(array.data))
            return replace(array, shape=slot.shape, data=slot.data) if slot else array

        return replace(result, states=result.states and result.states.with_arrays(follow))

    return general.resize(contents, dict.fromkeys(names, axis), size, fill, with_slots)
