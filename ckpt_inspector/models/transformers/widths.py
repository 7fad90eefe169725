"""The widths of the tensors against the config.

Architectures bend every convention somewhere. So a key is only said to be wrong when every axis that it should
measure has one other size, and an axis that merely differs from its peers is left unconfirmed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...core.tensor import Tensor
from .layers import is_main
from .layout import Fault, Layout
from .roles import Quantity, Role, role_in_layer, role_outside, split
from .sections import Key, Section, Size, side_of

_KEYS = {
    "hidden": ("hidden_size", "d_model", "n_embd", "dim"),
    "inner": ("intermediate_size", "ffn_dim", "d_ff", "n_inner", "ffn_hidden_size"),
    "heads": ("num_attention_heads", "attention_heads", "n_head", "n_heads", "num_heads"),
    "shared heads": ("num_key_value_heads", "num_kv_heads"),
    "head": ("head_dim", "d_kv"),
    "experts": ("num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"),
    "expert": ("moe_intermediate_size",),
    "positions": ("max_position_embeddings", "n_positions"),
    "types": ("type_vocab_size",),
    "buckets": ("relative_attention_num_buckets",),
}
# Those that one key gives. The first is needed for the heads.
_SIMPLE: tuple[Quantity, ...] = ("hidden", "inner", "expert", "experts", "types", "buckets")
_CONV1D = ("c_attn", "c_fc", "c_proj")
_EXPERT = re.compile(r"\.experts\.(\d{1,6})\.")
_MOST_SUBJECTS = 50


class Axis(NamedTuple):
    tensor: Tensor
    length: int
    is_witness: bool = True  # the norms and tables outside the layers may belong to other parts, of other widths


class Widths:
    """The axes of one model or half of one, by what they measure."""

    def __init__(self, section: Section, side: str) -> None:
        self.section, self.side = section, side
        self.axes: dict[Quantity, list[Axis]] = defaultdict(list)
        self.corrected: dict[Key, int] = {}  # so that one wrong key is not blamed on the next as well

    def add(self, tensor: Tensor, role: Role, parameter: str, *, in_layer: bool, is_transposed: bool = False) -> bool:
        quantities, shape = role.axes[:1] if parameter == "bias" else role.axes, tensor.shape or ()
        if len(shape) != len(quantities):
            return False
        for quantity, length in zip(quantities, shape[::-1] if is_transposed else shape, strict=True):
            self.axes[quantity].append(Axis(tensor, length, in_layer or quantity != "hidden"))
        return True

    def size(self, what: str) -> Size | None:
        names = list(_KEYS[what])
        if self.side:
            names[:0] = [f"{self.side}_{name}" for name in names]
        if what == "positions" and self.side:
            names.insert(0, "max_source_positions" if self.side == "encoder" else "max_target_positions")
        if what == "inner" and "n_inner" in self.section.values:
            names = ["n_inner"]
        if what == "inner" and "dim" in self.section.values:
            names.append("hidden_dim")
        size = self.section.size(*names)
        return size and size._replace(value=self.corrected.get(size.key, size.value))

    def value(self, what: str) -> int:
        size = self.size(what)
        return size.value if size else 0

    def expected(self, quantity: Quantity) -> int:
        """The length that the config gives such an axis, or 0 if it does not say."""
        heads = self.value("heads")
        head = self.value("head") or (self.value("hidden") // heads if heads else 0)
        shared = self.value("shared heads") or (1 if self.section.values.get("multi_query") is True else heads)
        match quantity:
            case "head":
                return head
            case "queries":
                return heads * head
            case "keys":
                return shared * head
            case "fused":
                return (heads + 2 * shared) * head
            case "twice inner":
                return 2 * self.value("inner")
            case "expert":
                return self.value("expert") or self.value("inner")
            case "inner" if not self.size("inner") and "n_embd" in self.section.values:
                return 4 * self.value("hidden")  # what a null n_inner means
        return self.value(quantity)

    def unconfirmed(self) -> Iterator[str]:
        for quantity, axes in self.axes.items():
            expected = self.expected(quantity)
            for axis in axes:
                if axis.length != expected + (self._offset(axis) if quantity == "positions" else 0):
                    yield axis.tensor.name

    def confirmed_keys(self) -> Iterator[Key]:
        for quantity in _SIMPLE:
            if (size := self.size(quantity)) and self._has(quantity, size.value):
                yield size.key

    def fits(self, section: Section) -> bool:
        """Whether another section has the width of these layers, which may then be its own."""
        other = section.size(*_KEYS["hidden"])
        return other is not None and other.value == self._usual("hidden") != self.value("hidden")

    def faults(self) -> list[Fault]:
        faults = list(self._faults())
        self.corrected.clear()
        return faults

    def _faults(self) -> Iterator[Fault]:
        for quantity in _SIMPLE:
            yield from self._simple(quantity)
        yield from self._positions()
        # Latent attention has other shapes under the same names, and a list gives each layer its own heads.
        values = self.section.values
        if "kv_lora_rank" not in values and not any("heads" in k and isinstance(v, list) for k, v in values.items()):
            yield from self._attention()

    def _simple(self, quantity: Quantity) -> Iterator[Fault]:
        size, found = self.size(quantity), self._usual(quantity)
        if size and found and not self._has(quantity, size.value) and not self._is_derived(quantity, size, found):
            yield self._fault(size, quantity, found)

    def _is_derived(self, quantity: Quantity, size: Size, found: int) -> bool:
        """Whether the length may follow from other keys, which the architecture prefers or combines with this one."""
        values = self.section.values
        if quantity == "hidden":
            return found == values.get("embed_dim")
        if quantity == "experts":
            return found - size.value in [value for name, value in values.items() if re.search("shared|zero", name)]
        if quantity not in ("inner", "expert"):
            return False
        others = [value for name, value in values.items() if re.search("intermediate|ffn|mlp|hidden_size", name)]
        scaled = any(values.get(name) for name in ("mlp_ratio", "ffn_dim_multiplier", "block_auto_adjust_ff_dim"))
        return scaled or (quantity == "inner" and found in others and size.key[-1] == "intermediate_size")

    def _positions(self) -> Iterator[Fault]:
        size, found = self.size("positions"), self._usual("positions")
        # Some keep two rows for padding, and an image's positions are its patches.
        if size and found and not 0 <= found - size.value <= 2 and "patch_size" not in self.section.values:
            fault = self._fault(size, "positions", found)
            yield fault._replace(keys={}) if self._offset(self.axes["positions"][0]) else fault

    def _offset(self, axis: Axis) -> int:
        size = self.size("positions")
        return 2 * bool(size and size.key[-1] == "max_position_embeddings" and "embed_positions" in axis.tensor.name)

    def _attention(self) -> Iterator[Fault]:
        heads, shared, head = self.size("heads"), self.size("shared heads"), self.size("head")
        queries, keys = self._usual("queries"), self._usual("keys")
        if not (heads and queries):
            return
        if not self._has("queries", self.expected("queries")):
            if not head:  # the class has a default for it, which the file does not tell
                return
            if shared and keys and keys != shared.value * head.value and keys * heads.value == queries * shared.value:
                yield self._fault(head, "queries", queries, heads)
            elif shared and keys == shared.value * head.value:
                yield self._fault(heads, "queries", queries, head)
            else:  # either may be the wrong one
                yield self._fault(heads, "queries", queries, head)._replace(keys={})
        elif shared and keys and not self._has("keys", self.expected("keys")):
            per_head = head or Size(("the width of a head",), self.expected("head"))
            yield self._fault(shared, "keys", keys, per_head)

    def _usual(self, quantity: Quantity) -> int:
        """The length of all such axes, or 0 if they differ."""
        lengths = {axis.length for axis in self.axes[quantity] if axis.is_witness}
        return lengths.pop() if len(lengths) == 1 else 0

    def _has(self, quantity: Quantity, length: int) -> bool:
        return any(axis.length == length for axis in self.axes[quantity] if axis.is_witness)

    def _fault(self, size: Size, quantity: Quantity, found: int, factor: Size | None = None) -> Fault:
        axes = sorted(self.axes[quantity], key=lambda axis: (not axis.is_witness, -len(axis.tensor.shape or ())))
        times = factor.value if factor else 1
        names = tuple(dict.fromkeys(axis.tensor.name for axis in axes))
        said = f"{size} and {factor}, which makes {size.value * times}" if factor else str(size)
        message = f"{said}, but the weights have {found}: {names[0]} is {list(axes[0].tensor.shape or ())}."
        keys = {} if not times or found % times else {size.key: found // times}
        self.corrected |= keys
        return Fault(f"{message} Loading stops at the wrong shape.", names[:_MOST_SUBJECTS], keys)


class Measured(NamedTuple):
    """`unknown` are the tensors that have no known role, or that are packed."""

    groups: list[Widths]
    unknown: list[str]


def measure(layout: Layout) -> Measured:
    groups: dict[tuple[Key, str], Widths] = {}
    unknown = []
    two_sided = {section.path for section in layout.root.walk() if _has_two_sides(layout, section)}

    def group(section: Section | None, name: str) -> Widths | None:
        if section is None:
            return None
        side = side_of(name) if section.path in two_sided else ""
        return groups.setdefault((section.path, side), Widths(section, side))

    for stack in layout.stacks:
        widths = group(stack.section, stack.name) if is_main(stack) else None
        for layer in stack.layers.values():
            for name, tensor in layer.items():
                module, parameter = split(name)
                role = role_in_layer(module) if parameter and not _is_packed(layout, tensor) else None
                if not (
                    widths
                    and role
                    and widths.add(tensor, role, parameter, in_layer=True, is_transposed=_is_transposed(name, layer))
                ):
                    unknown.append(tensor.name)
            if widths and (experts := {int(match[1]): t for n, t in layer.items() if (match := _EXPERT.search(n))}):
                widths.axes["experts"].append(Axis(experts[max(experts)], max(experts) + 1))
    for name, tensor in layout.outer.items():
        module, parameter = split(name)
        role = role_outside(module) if parameter and not _is_packed(layout, tensor) else None
        widths = group(layout.root.owner(name), name) if role else None
        if not (widths and role and widths.add(tensor, role, parameter, in_layer=False)):
            unknown.append(name)
    return Measured(list(groups.values()), unknown)


def wrong_widths(layout: Layout) -> Iterator[Fault]:
    """One fault for each key, though an encoder and a decoder may share it."""
    groups = measure(layout).groups
    settled = {key for widths in groups for key in widths.confirmed_keys()}
    for widths in groups:
        for fault in widths.faults():
            is_guess = layout.root.children and not widths.section.is_named_in(fault.subjects[0])
            if settled.isdisjoint(fault.keys) and not (is_guess and any(map(widths.fits, layout.root.walk()))):
                settled.update(fault.keys)
                yield fault


def _has_two_sides(layout: Layout, section: Section) -> bool:
    """BERT's layers are an `encoder` as well, but its embeddings have the same keys."""
    has_decoder = any(stack.section is section and side_of(stack.name) == "decoder" for stack in layout.stacks)
    return has_decoder or any(name.startswith("encoder_") and "hidden" not in name for name in section.values)


def _is_packed(layout: Layout, tensor: Tensor) -> bool:
    """Quantisers put several values into an integer, or a whole matrix into one column."""
    is_column = layout.is_quantised and len(tensor.shape or ()) == 2 and 1 in (tensor.shape or ())
    return is_column or not re.match(r"b?float(8|16|32|64)", tensor.dtype or "")


def _is_transposed(name: str, layer: Mapping[str, Tensor]) -> bool:
    """GPT-2's Conv1D is [in, out]. Others use its names for plain layers, so the bias decides."""
    module, parameter = split(name)
    bias = layer.get(f"{module}.bias") if parameter == "weight" and module.endswith(_CONV1D) else None
    return bias is not None and bias.shape != (layer[name].shape or ())[:1]
