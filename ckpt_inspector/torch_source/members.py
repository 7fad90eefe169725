"""What the module holds: layers, parameters and buffers. Only those that `forward` uses are declared."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..analysis.rearranging import transposed
from ..core.dtypes import is_float
from ..core.tensor import Shape, Tensor
from ..translation.emitting import Refusal
from .names import Names
from .values import Origin, Value, literal, torch_dtype

_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")
_MOST_SPELT = 6  # elements of a constant that is written in the source, and not in the state dict


class Arranged(NamedTuple):
    """A stored value as a layer wants it: transposed as a matrix, or with another shape."""

    value: Value
    is_transposed: bool = False
    shape: Shape | None = None

    @property
    def tensor(self) -> Tensor:
        if self.value.tensor is None:
            raise Refusal("has weights that are computed, and not stored")
        tensor = transposed(self.value.tensor, (1, 0)) if self.is_transposed else self.value.tensor
        return tensor if self.shape is None else replace(tensor, shape=self.shape)

    @property
    def layout(self) -> tuple[bool, Shape | None]:
        return self.is_transposed, self.tensor.shape

    def undone(self, code: str) -> str:
        """The value, given the code of its arranged form."""
        if self.is_transposed:
            return f"{code}.T"
        return code if self.tensor.shape == self.value.shape else f"{code}.reshape({literal(self.value.shape)})"


class Layer(NamedTuple):
    name: str
    call: str
    held: Mapping[str, Arranged | Tensor]


@dataclass
class Declared:
    lines: list[str] = field(default_factory=list)  # of __init__
    tensors: list[Tensor] = field(default_factory=list)  # the state dict
    code: dict[str, str] = field(default_factory=dict)  # for each placeholder
    ties: list[tuple[str, str]] = field(default_factory=list)


class Members:
    def __init__(self) -> None:
        self._members: dict[str, Layer | Value] = {}  # by placeholder
        self._layers: dict[object, str] = {}
        self._layouts: dict[str, object] = {}

    def stored(self, tensor: Tensor, origin: Origin) -> Value:
        value = Value(f"_m{len(self._members)}", tensor.dtype or "", tensor.shape, tensor, origin)
        self._members[value.code] = value
        return value

    def can_hold(self, arranged: Arranged) -> bool:
        """One parameter has one layout, so a weight that layers want in two cannot belong to both."""
        value = arranged.value
        if value.tensor is None:
            return False
        return value.origin == "derived" or self._layouts.get(value.code, arranged.layout) == arranged.layout

    def layer(self, layer: Layer) -> str:
        """A layer that is made twice from the same values is one layer, which is called twice."""
        arranged = [each for each in layer.held.values() if isinstance(each, Arranged)]
        if not all(map(self.can_hold, arranged)):
            raise Refusal("has weights that are computed, or that another layer holds in another layout")
        self._layouts.update((each.value.code, each.layout) for each in arranged)
        code = f"_m{len(self._members)}"
        is_shareable = any(each.value.origin != "derived" for each in arranged)
        key = layer.call, *((e.value.code, e.layout) if isinstance(e, Arranged) else e for e in layer.held.values())
        known = self._layers.setdefault(key, code) if is_shareable else code
        self._members.setdefault(known, layer)
        return known

    def declare(self, used: Collection[str], without_gradient: Collection[str]) -> Declared:
        """`without_gradient` names the weights that no output can train."""
        names, declared = Names.of_attributes(), Declared()
        members = {code: member for code, member in self._members.items() if code in used}
        owners: dict[str, str] = {}
        kinds: dict[str, str] = {}
        for code, layer in members.items():
            if isinstance(layer, Layer):
                kind = layer.call.partition("(")[0].removeprefix("nn.").lower()
                is_another_kind = kinds.setdefault(layer.name, kind) != kind  # as the PReLU in a convolution's scope
                name = names.fresh(f"{layer.name}_{kind}" if is_another_kind else layer.name, kind)
                declared.code[code] = f"self.{name}"
                _declare_layer(declared, name, layer, owners, without_gradient)
        for code, value in members.items():
            if isinstance(value, Value) and value.tensor and code not in declared.code:
                name = names.fresh(_hint(value, value.tensor), "weight" if value.is_trainable else "constant")
                declared.code[code] = f"self.{name}"
                _declare_tensor(declared, name, value, value.tensor, without_gradient)
        return declared


def _hint(value: Value, tensor: Tensor) -> str:
    """The names that a translation gives its constants say nothing."""
    if value.origin == "weight" or not tensor.name.lower().rpartition("/")[2].startswith(("constant", "sizes")):
        return tensor.name
    if value.array is not None and value.array.size == 1 and value.array.item() in (0, 1):
        return "one" if value.array.item() else "zero"
    return "constant" if is_float(value.dtype) else "indices"


def _is_fixed(value: Value) -> bool:
    """Some exporters store what was learnt in Constant nodes, and others fill one with ones in place of a weight."""
    if value.origin == "literal" and value.array is not None:
        return value.array.size > 1 and value.array.min() == value.array.max()
    return value.origin == "derived"


def _declare_layer(
    declared: Declared, name: str, layer: Layer, owners: dict[str, str], without_gradient: Collection[str]
) -> None:
    declared.lines.append(f"self.{name} = {layer.call}")
    for key, held in layer.held.items():
        path, tensor = f"{name}.{key}", held.tensor if isinstance(held, Arranged) else held
        declared.tensors.append(replace(tensor, name=path))
        if key in _STATISTICS:
            continue
        is_fixed = isinstance(held, Arranged) and _is_fixed(held.value)
        if is_fixed or tensor.name in without_gradient:
            declared.lines.append(f"self.{path}.requires_grad_(False)")
        if is_fixed or not isinstance(held, Arranged):
            continue
        owner = owners.setdefault(held.value.code, path)
        if owner == path:
            declared.code[held.value.code] = held.undone(f"self.{path}")
        else:
            declared.lines.append(f"self.{path} = self.{owner}")
            declared.ties.append((owner, path))


def _declare_tensor(
    declared: Declared, name: str, value: Value, tensor: Tensor, without_gradient: Collection[str]
) -> None:
    dtype = "" if value.dtype == "float32" else f", dtype={torch_dtype(value.dtype)}"
    if value.origin != "weight" and 0 < (tensor.size or 0) <= _MOST_SPELT:
        spelt = f"torch.tensor({literal(value.array)}{dtype})"
        declared.lines.append(f'self.register_buffer("{name}", {spelt}, persistent=False)')
        return
    zeros = f"torch.zeros({', '.join(map(str, value.shape or ())) or '()'}{dtype})"
    if value.is_trainable and tensor.name not in without_gradient:
        declared.lines.append(f"self.{name} = nn.Parameter({zeros})")
    else:
        declared.lines.append(f'self.register_buffer("{name}", {zeros})')
    declared.tensors.append(replace(tensor, name=name))
