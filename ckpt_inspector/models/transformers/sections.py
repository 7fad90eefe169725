"""A config and those nested in it, and which of them describes a tensor."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

Key = tuple[str, ...]

_MAX_DEPTH = 4
_NOT_MODELS = ("quantization_config", "compression_config", "generation_config", "attn_config", "ffn_config")
# The config's word for a tower, by the other words that tensors use for it.
_TOWERS = {
    **dict.fromkeys(("visual", "image", "img", "vit", "video"), "vision"),
    **dict.fromkeys(("language", "llm"), "text"),
    "speech": "audio",
}
_OTHER_TOWERS = frozenset({"vision", "audio"})


class Size(NamedTuple):
    """A number in the config."""

    key: Key
    value: int

    def __str__(self) -> str:
        return f"{'.'.join(self.key)} = {self.value}"


@dataclass(frozen=True, eq=False)
class Section:
    """The config of one model: the whole file, or such a part of it as `text_config`."""

    path: Key
    values: Mapping[str, Any]

    def size(self, *names: str) -> Size | None:
        """The first of these keys that holds a positive whole number."""
        for name in names:
            if type(value := self.values.get(name)) is int and value > 0:
                return Size((*self.path, name), value)
        return None

    @cached_property
    def children(self) -> list["Section"]:
        return [
            Section((*self.path, name), value)
            for name, value in self.values.items()
            if isinstance(value, Mapping) and len(self.path) < _MAX_DEPTH and name not in _NOT_MODELS
            if "model_type" in value or _is_model(name, value)
        ]

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def owner(self, name: str) -> "Section | None":
        """The section that describes this tensor or module. None for a tower whose section cannot be told."""
        if not self.children:
            return self
        words = _words(name)
        named = [child for child in self.children if child._tower and set(child._tower) <= set(words)]
        if named:
            # The outermost module decides: `vision_model.encoder` is no part of `encoder`.
            return min(named, key=lambda child: (words.index(child._tower[0]), -len(child._tower))).owner(name)
        if _OTHER_TOWERS.intersection(words).difference(self._tower):
            return None
        for towers in (["text"], ["decoder"], ["vlm"], ["thinker"]):
            if main := next((child for child in self.children if child._tower == towers), None):
                return main.owner(name)
        return self

    def is_named_in(self, name: str) -> bool:
        """Whether a tensor's name points here. If not, `owner` took this section for want of a better one."""
        return bool(self._tower) and set(self._tower) <= set(_words(name))

    @cached_property
    def _tower(self) -> list[str]:
        return [word for word in _words(self.path[-1]) if word != "config"] if self.path else []


def side_of(name: str) -> str:
    """The half that a tensor is in, "encoder" or "decoder", as the prefix of such keys as `decoder_layers`."""
    return next((part for part in name.split(".") if part in ("encoder", "decoder")), "")


def _is_model(name: str, values: Mapping[str, Any]) -> bool:
    """Other programs keep their settings under such names too, but have no sizes."""
    has_sizes = any(type(value) is int for value in values.values())
    return name in ("text_config", "encoder", "decoder") or (name.endswith("_config") and has_sizes)


def _words(name: str) -> list[str]:
    return [_TOWERS.get(word, word) for word in re.split(r"[._]", name.lower())]
