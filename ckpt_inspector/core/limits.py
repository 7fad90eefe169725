"""Bounds, well above real use, on what a file may make us do. The table in docs/safety.md is made from them."""

import os
from dataclasses import dataclass
from functools import cached_property

from .errors import LimitError, OptionError
from .text import suggestion

FREE_UNPACKED_BYTES = 256 << 20  # a small file of zeros packs as well as a bomb does, and harms nobody


@dataclass
class Limit:
    """`unit` follows a number in a sentence, and `scope` says what is counted."""

    name: str
    default: int
    unit: str
    scope: str
    highest: int = 1 << 62

    @property
    def variable(self) -> str:
        return f"CKPT_INSPECTOR_MAX_{self.name.upper()}"

    @cached_property
    def value(self) -> int:
        text = os.environ.get(self.variable, "").strip()
        return self.checked(int(text) if text.isdecimal() else text, self.variable) if text else self.default

    def checked(self, value: object, label: str) -> int:
        if type(value) is not int or not 0 < value <= self.highest:
            most = f" up to {self.highest:,}" if self.highest < 1 << 62 else ""
            raise OptionError(f"{label} must be a positive whole number{most}; it was {value!r}.")
        return value

    def check(self, count: int, file: str) -> None:
        if count > self.value:
            raise self.exceeded(file)

    def exceeded(self, file: str, lead: str = "") -> LimitError:
        return LimitError(
            file,
            f"{lead}it is over the limit of {self.value:,} {self.unit}, so it was not read, and may be sound. "
            f"If you trust it, raise the limit: ci.set_limits({self.name}=N), or {self.variable}=N in the environment.",
        )


HEADER_BYTES = Limit("header_bytes", 256 << 20, "bytes of header", "A JSON header, graph or index, or a state file")
GRAPH_BYTES = Limit("graph_bytes", 2 << 30, "bytes of graph", "A TensorFlow or ONNX graph, with the weights in it")
TENSORS = Limit("tensors", 1_000_000, "tensors", "One checkpoint")
NODES = Limit("nodes", 2_000_000, "nodes", "One graph")
RANK = Limit("rank", 32, "dimensions", "One tensor", highest=64)
NESTING = Limit("nesting", 64, "levels of nesting", "Graphs in graphs, HDF5 groups, GGUF arrays", highest=200)
PICKLE_OPERATIONS = Limit("pickle_operations", 5_000_000, "operations", "One pickle; an array takes about 25")
PICKLE_NESTING = Limit("pickle_nesting", 200, "levels of nesting", "One pickle; a layer takes three", highest=800)
PICKLE_PATHS = Limit("pickle_paths", 5_000_000, "paths", "The ways through a pickle's containers, which may be shared")
ARCHIVE_MEMBERS = Limit("archive_members", 100_000, "members", "A tar or zip around a checkpoint")
DECOMPRESSION_RATIO = Limit(
    "decompression_ratio", 200, "unpacked bytes for each stored one", "Compressed or repeated data, beyond 256 MiB"
)
HDF5_SECONDS = Limit(
    "hdf5_seconds",
    4,
    "seconds of processor time a step",
    "The HDF5 library, on one dataset, one name in a group, or 16 MiB of values",
)

ALL = {limit.name: limit for limit in list(globals().values()) if isinstance(limit, Limit)}


def check_unpacking(packed: int, unpacked: int, file: str) -> None:
    DECOMPRESSION_RATIO.check((unpacked - FREE_UNPACKED_BYTES) // max(packed, 1), file)


def set_limits(**values: int) -> dict[str, int]:
    """Change limits by name, for this process and those that it starts. Returns all of them as they were."""
    for name, value in values.items():
        if name not in ALL:
            raise OptionError(f"there is no limit {name!r}. {suggestion(name, ALL)}")
        ALL[name].checked(value, f"the limit {name}")
    before = {name: limit.value for name, limit in ALL.items()}
    for name, value in values.items():
        ALL[name].value = value
        os.environ[ALL[name].variable] = str(value)
    return before
