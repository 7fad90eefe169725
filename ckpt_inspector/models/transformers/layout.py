"""One model's config and tensors, sorted as the checks need them. Only names and shapes are read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ...core.findings import Severity
from ...core.tensor import Tensor
from ..model import Model
from .sections import Key, Section
from .vocabulary import TokenTensor, token_tensors

_IN_A_LAYER = re.compile(r"(?P<stack>(?:^|.*?\.)(?:layers?|h|blocks?))\.(?P<index>\d{1,6})\.(?P<rest>.+)")
_IN_A_LIST = re.compile(r"(^|\.)\d+(\.|$)")
# Older releases saved these. They are computed from the config, and loading passes over them.
_STALE_BUFFER = re.compile(r"(^|\.)(position_ids|token_type_ids|inv_freq|masked_bias|(attn|attention)\.bias)$")


class Fault(NamedTuple):
    """What is wrong. `keys` are the values with which the config would follow the weights, if there are such."""

    message: str
    subjects: tuple[str, ...] = ()
    keys: Mapping[Key, Any] = {}
    severity: Severity = "error"


@dataclass(eq=False)
class Stack:
    """A list of layers, such as `model.layers`. Each has its tensors by the rest of their names."""

    name: str
    section: Section | None
    layers: dict[int, dict[str, Tensor]] = field(default_factory=dict)

    @cached_property
    def depth(self) -> int:
        return max(self.layers) + 1

    @cached_property
    def parameters(self) -> int:
        return sum(tensor.size or 0 for layer in self.layers.values() for tensor in layer.values())


class Layout:
    """`is_whole` is false if tensors may be in a file that could not be read, so that an absence proves nothing."""

    def __init__(self, config: Mapping[str, Any], tensors: Mapping[str, Tensor], is_whole: bool = True) -> None:
        self.config, self.root, self.is_whole = config, Section((), config), is_whole
        self.tensors = {name: tensor for name, tensor in tensors.items() if not _STALE_BUFFER.search(name)}
        self.outer: dict[str, Tensor] = {}  # those in no layer
        stacks: dict[str, Stack] = {}
        for name, tensor in self.tensors.items():
            match = _IN_A_LAYER.fullmatch(name)
            if not match or _IN_A_LIST.search(match["stack"]):
                self.outer[name] = tensor
                continue
            if match["stack"] not in stacks:
                stacks[match["stack"]] = Stack(match["stack"], self.root.owner(match["stack"]))
            stacks[match["stack"]].layers.setdefault(int(match["index"]), {})[match["rest"]] = tensor
        self.stacks = list(stacks.values())

    @cached_property
    def tokens(self) -> list[TokenTensor]:
        return token_tensors(self.config, self.outer.values())

    @cached_property
    def architecture(self) -> str:
        """The class that saved it, or "" if the config does not say."""
        names = self.config.get("architectures")
        return names[0] if isinstance(names, list) and names and isinstance(names[0], str) else ""

    @cached_property
    def is_conventional(self) -> bool:
        """False where keys may mean something else: in remote code, and in detectors, which have `num_queries`."""
        return not self.config.get("auto_map") and "num_queries" not in self.config

    @cached_property
    def is_quantised(self) -> bool:
        marks = ("quantization_config", "compression_config", "quantization")
        return any(section.values.get(mark) for section in self.root.walk() for mark in marks)


_LAYOUTS = WeakKeyDictionary[Model, Layout]()


def layout_of(model: Model) -> Layout:
    """Made once, since every check asks."""
    if model not in _LAYOUTS:
        weights = model.weights
        _LAYOUTS[model] = Layout(model.config, weights.by_name, is_whole=not weights.damage and not weights.missing)
    return _LAYOUTS[model]
