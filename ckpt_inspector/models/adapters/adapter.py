"""An adapter's tensors, sorted by what their names mean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from ...core.contents import Contents
from ...core.tensor import Shape, Tensor
from ..contents import FolderContents
from ..model import Model
from ..wrappers import bare_names, is_wrapped
from .patterns import CostlyPatternError
from .settings import Settings

PREFIX = "base_model.model."

_PREFIXES = re.compile(r"(?:(?:module\.)*base_model\.model\.)*")
# Between the two groups, a live model has the adapter's name, such as "default".
_LIVE_NAMES = (
    re.compile(r"(\.lora_[AB])\.[^.]+(\.weight|\.bias)$"),
    re.compile(r"(\.lora_embedding_[AB])\.[^.]+()$"),
    re.compile(r"(\.lora_magnitude_vector)\.(?!weight$)[^.]+(?:\.weight)?()$"),
)
_LIVE_COPY = re.compile(r"\.modules_to_save(?:\.default|\.[^.]+(?=\.[^.]+$))?(?=\.)")
_PART = re.compile(r"(.+)\.lora_([AB]\.weight|B\.bias|embedding_[AB]|magnitude_vector(?:\.weight)?)")
_FIELDS = {"A.weight": "down", "embedding_A": "down", "B.weight": "up", "embedding_B": "up", "B.bias": "bias"}
_OWN_TO_A_METHOD = re.compile(r"\.(?:lora_|token_adapter\.|trainable_tokens_)")


@dataclass
class Layer:
    """The tensors that adapt one module: `down` is LoRA's A, `up` its B, and `magnitude` is DoRA's."""

    module: str
    is_embedding: bool = False
    down: Tensor | None = None
    up: Tensor | None = None
    bias: Tensor | None = None
    magnitude: Tensor | None = None

    @property
    def tensors(self) -> list[Tensor]:
        return [tensor for tensor in (self.down, self.up, self.bias, self.magnitude) if tensor]

    @cached_property
    def pair(self) -> "Pair | None":
        """None unless both halves are there, and their shapes go together."""
        if not (self.down and self.up and self.down.size and self.up.size):
            return None
        down, up = self.down.shape or (), self.up.shape or ()
        if len(down) < 2 or len(up) != len(down) or any(size != 1 for size in up[2:]):
            return None
        is_grouped = len(down) > 2 and down[0] != up[1] and down[0] % up[1] == 0
        if down[0] != up[1] and not is_grouped:
            return None
        return Pair(self.down, self.up, down[0], (up[0], *down[1:]), is_grouped)


@dataclass(frozen=True)
class Pair:
    """`shape` is that of the product B A: outputs, inputs, and a convolution's kernel."""

    down: Tensor
    up: Tensor
    rank: int
    shape: Shape
    is_grouped: bool


@dataclass(eq=False)
class Adapter:
    """Modules and `whole` tensors go by the names that they have in the base model."""

    model: Model
    layers: dict[str, Layer] = field(default_factory=dict)
    whole: dict[str, Tensor] = field(default_factory=dict)  # they replace the base's own
    idle: list[Tensor] = field(default_factory=list)  # copies that PEFT writes, and never computes with
    unknown: list[Tensor] = field(default_factory=list)
    misnamed: dict[str, str] = field(default_factory=dict)  # the name that PEFT would look for, by the stored one

    @property
    def name(self) -> str:
        return self.model.prefix + self.model.weights.name

    @property
    def method(self) -> str:
        return str(self.model.config.get("peft_type"))

    @property
    def is_lora(self) -> bool:
        return self.method == "LORA"

    @cached_property
    def settings(self) -> Settings:
        return Settings(self.model.config)

    @cached_property
    def fault_in_config(self) -> ValueError | CostlyPatternError | None:
        """Why there are no `settings`."""
        if not isinstance(self.model.config.get("peft_type"), str):
            return ValueError('peft_type must name the method, such as "LORA"')
        try:
            _ = self.is_lora and self.settings
        except (ValueError, CostlyPatternError) as error:
            return error
        return None

    def pairs(self) -> Iterator[tuple[Layer, Pair]]:
        return ((layer, layer.pair) for layer in self.layers.values() if layer.pair)


_READ = WeakKeyDictionary[FolderContents, list[Adapter]]()


def adapters_in(contents: Contents) -> list[Adapter]:
    """Those whose config could be read. Each check asks for them, so they are remembered."""
    if not isinstance(contents, FolderContents):
        return []
    if contents not in _READ:
        models = (model for model in contents.models if model.library == "peft")
        _READ[contents] = [
            read_adapter(each) for each in models if isinstance(contents.document(each.config_name), dict)
        ]
    return _READ[contents]


def read_adapter(model: Model) -> Adapter:
    adapter, tensors = Adapter(model), [row for row in model.weights.tensors if row.role != "optimizer"]
    unwrapped = bare_names(model).names if is_wrapped(model) else {}
    bare = {each.name: _PREFIXES.sub("", unwrapped.get(each.name, each.name), count=1) for each in tensors}
    if not adapter.is_lora:  # prompts have no prefix, so only one that is there can be judged
        proper = {name: PREFIX + key for name, key in bare.items() if PREFIX in name}
        adapter.misnamed = {old: new for old, new in proper.items() if old != new}
        return adapter
    keys = {name: _without_adapter_name(key) for name, key in bare.items()}
    stored, adapted = set(keys.values()), {found[1] for key in keys.values() if (found := _PART.fullmatch(key))}
    for tensor in tensors:
        key = keys[tensor.name]
        plain = _LIVE_COPY.sub("", key)
        if ".original_module." in key or (plain != key and plain in stored):
            adapter.idle.append(tensor)
            continue
        if part := _PART.fullmatch(key):
            layer = adapter.layers.setdefault(part[1], Layer(part[1]))
            layer.is_embedding |= part[2].startswith("embedding")
            setattr(layer, _FIELDS.get(part[2], "magnitude"), tensor)
        elif _OWN_TO_A_METHOD.search(key):
            adapter.unknown.append(tensor)
        else:
            adapter.whole[plain.replace(".base_layer.", ".")] = tensor
            module, _, leaf = plain.rpartition(".")
            module = module.removesuffix(".base_layer")  # where PEFT keeps an adapted layer's own tensors
            key = f"{module}.base_layer.{leaf}" if module in adapted else f"{module}.{leaf}".removeprefix(".")
        if tensor.name != PREFIX + key:
            adapter.misnamed[tensor.name] = PREFIX + key
    return adapter


def _without_adapter_name(key: str) -> str:
    for pattern in _LIVE_NAMES:
        key = pattern.sub(r"\1\2", key)
    return key
