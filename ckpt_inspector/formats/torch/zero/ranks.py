"""What the two kinds of file that a rank saves hold."""

from dataclasses import dataclass
from functools import cached_property

from ....core import limits
from ....core.dtypes import is_numeric, numpy_dtype
from ....core.errors import UnsupportedError
from ....core.source import Source
from ....core.tensor import Encoded, Shape
from ....wire.pickle.records import Call, Global, text_of
from ..file import TorchFile
from ..objects import by_text, entries
from ..plain import simplified
from ..values import Values
from .partitions import Partition


def items(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else []


def count_of(value: object) -> int | None:
    return value if isinstance(value := simplified(value), int) and 0 <= value < 1 << 63 else None


@dataclass(frozen=True, eq=False)
class RankFile:
    file: TorchFile
    path: str

    @cached_property
    def top(self) -> dict[str, object]:
        return by_text(self.file.root)

    @cached_property
    def _values(self) -> dict[int, Values]:
        return {id(leaf.value): values for leaf, values in self.file.values.items()}

    def values(self, record: object) -> Values | None:
        """None for what is no tensor."""
        return self._values.get(id(record))

    def partition(self, record: object) -> Partition | None:
        """None unless it is a plain tensor that can be read whole."""
        values = self.values(record)
        if values and isinstance(values.data, Source) and not isinstance(values.data, Encoded):
            return (
                Partition(self.file.name, values, values.data, dtype)
                if is_numeric(dtype := values.dtype or "")
                else None
            )
        return None

    def number(self, record: object) -> object:
        """A number, also where it is saved as a tensor of one element. Otherwise None."""
        if (held := self.partition(record)) and held.length == 1:
            return held.data.elements(numpy_dtype(held.dtype)).item()
        return record if isinstance(record, int | float) else None

    def setting(self, *keys: str) -> object:
        """From the run's config."""
        value = self.top.get("ds_config")
        for key in keys:
            value = by_text(value).get(key)
        return value

    def shapes(self, value: object) -> dict[str, Shape]:
        found = {}
        for name, shape in by_text(value).items():
            sizes = (
                shape.args[0]
                if isinstance(shape, Call) and shape.target == Global("torch", "Size") and shape.args
                else shape
            )
            counts = [count for size in items(sizes) if (count := count_of(size)) is not None]
            if not isinstance(sizes, list | tuple) or len(counts) != len(sizes):
                raise UnsupportedError.variant(self.path, f"the way in which it gives the shape of {name}")
            limits.RANK.check(len(counts), self.path)
            found[name] = tuple(counts)
        return found

    @cached_property
    def groups(self) -> list[dict[str, Shape]]:
        """The trained parameters, in the order in which they were flattened. Early releases have one dictionary."""
        saved = self.top.get("param_shapes")
        return [] if saved is None else [self.shapes(group) for group in items(saved) or [saved]]


class ModelFile(RankFile):
    @cached_property
    def module(self) -> dict[str, object]:
        """The state dict. Its parameters are rounded or, in stage 3, empty."""
        return by_text(self.top.get("module"))

    @cached_property
    def frozen(self) -> dict[str, object]:
        return by_text(self.top.get("frozen_param_fragments"))

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The name under which each further name of a parameter is stored."""
        saved = self.top.get("shared_params")
        pairs = map(items, saved) if isinstance(saved, list) else entries(saved) or ()
        texts = ([text_of(name) or "" for name in pair] for pair in pairs)
        return {pair[0]: pair[1] for pair in texts if len(pair) == 2}

    @property
    def world_size(self) -> int | None:
        return count_of(self.top.get("dp_world_size"))


class OptimizerFile(RankFile):
    @cached_property
    def zero(self) -> dict[str, object]:
        return by_text(self.top.get("optimizer_state_dict"))

    @property
    def is_stage_3(self) -> bool:
        return "fp32_flat_groups" in self.zero

    @property
    def weights(self) -> list[object]:
        """A flat tensor for each group or, in stage 3, sub-group."""
        return items(self.zero.get("fp32_flat_groups" if self.is_stage_3 else "single_partition_of_fp32_groups"))

    @property
    def partition_counts(self) -> set[int]:
        saved = self.zero.get("partition_count")
        return {count for count in map(count_of, items(saved) or [saved]) if count}

    @property
    def inner(self) -> object:
        """The state dict of the optimizer that ZeRO wraps. In an elastic checkpoint, a list of the groups' states."""
        return self.zero.get("optimizer_state_dict" if self.is_stage_3 else "base_optimizer_state")

    @property
    def param_groups(self) -> list[object]:
        return items(by_text(self.inner).get("param_groups"))

    @cached_property
    def states(self) -> list[dict[str, object]]:
        """The optimizer's state for each of `weights`, which are its only parameters."""
        if isinstance(self.inner, list):
            found = self.inner
        else:
            state = {key: held for key, held in entries(by_text(self.inner).get("state")) or () if isinstance(key, int)}
            keys = [key for group in self.param_groups for key in items(by_text(group).get("params"))]
            found = [state.get(key) if isinstance(key, int) else None for key in keys]
        return list(map(by_text, found)) if len(found) == len(self.weights) else [{} for _ in self.weights]

    @cached_property
    def step(self) -> object:
        """As the optimizer counts. None for one that does not, such as SGD."""
        steps = (self.number(each.get("step")) for each in (*self.states, *map(by_text, self.param_groups)))
        found = next(
            (step for step in steps if step is not None), self.number(self.zero.get("base_optimizer_state_step"))
        )
        return int(found) if isinstance(found, float) and found.is_integer() else found
