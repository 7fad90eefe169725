"""What `reshard` means wherever it is offered: which tensors go into which file."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from ..core.contents import Contents
from ..core.errors import FixRefusedError
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.sizes import ByteSize
from ..core.tensor import Tensor
from ..core.text import counted, listed, natural
from ..wire.shard_index import shard_set_of
from ..wire.shard_rules import shard_damage

USUAL_SIZE = ByteSize(5 * 10**9)


@remedy(
    "reshard",
    "Reshard",
    "Writes the weights as safetensors: one file if they fit, or else shards with an index. In a model's folder the "
    "files get the names that its library looks for.",
    "safe",
    is_abstract=True,
    topic="Release and file",
)
def reshard_fix(
    contents: Contents,
    *,
    max_size: Annotated[
        ByteSize, Help("The most bytes of tensors in a file. A larger tensor has one to itself.", label="Largest shard")
    ] = USUAL_SIZE,
    keep_variant: Annotated[bool, Help("Keep a variant, such as fp16, in the files' names.")] = True,
) -> Edit:
    raise NotImplementedError


def require_whole(weights: Contents) -> None:
    """New files would hide that something is lost."""
    if damage := shard_damage(weights):
        raise FixRefusedError(f"{damage[0]} To go on with what is left, apply salvage first.")
    if (shards := shard_set_of(weights)) and shards.damage:
        raise FixRefusedError(f"{shards.index_name}: {shards.damage[0].cause} Apply rebuild-index first.")
    if absent := [tensor.name for tensor in weights.tensors if not tensor.stored]:
        raise FixRefusedError(f"the values of {listed(absent)} are not in {weights.name}. Drop or fill them first.")
    if not weights.tensors:
        raise FixRefusedError(f"{weights.name} holds no tensor.")


def shard_groups(tensors: Iterable[Tensor], max_size: int) -> list[list[str]]:
    """The names for each file. They go in natural order, so that a layer is seldom split."""
    groups, room = list[list[str]](), 0
    for unit in _units(tensors):
        size = sum(tensor.dense_nbytes for tensor in unit)
        if not groups or size > room:
            groups.append([])
            room = max_size
        groups[-1] += [tensor.name for tensor in unit]
        room -= size
    return groups


def _units(tensors: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    """bitsandbytes looks for X.weight.absmax and the like in the shard of X.weight, so those stay together."""
    unit: list[Tensor] = []
    for tensor in sorted(tensors, key=lambda each: natural(each.name)):
        if unit and not (unit[0].name.endswith(".weight") and tensor.name.startswith(f"{unit[0].name}.")):
            yield unit
            unit = []
        unit.append(tensor)
    yield unit


def layout_change(resharded: Contents, shards: int, prefix: str = "") -> str:
    where = f"{shards:,} shards, listed by " if shards > 1 else ""
    return f"Put {counted(len(resharded.tensors), 'tensor')} into {where}{prefix}{resharded.name}."
