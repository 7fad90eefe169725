"""A parameter's name, taken apart so that separators, counters and synonyms do not matter."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

_KIND = re.compile(r"(?:^|[._/])((?:running|moving)[._/](?:mean|var|variance)|num[._/]batches[._/]tracked|[^._/]*)$")
_TOKEN = re.compile(r"\d{1,18}|[^\W\d_]+")
_KERNEL = re.compile(r"(?<![^._/])(?:kernel|weights|w)(?::0)?$", re.IGNORECASE)
_PIECE = re.compile(r"[^._/]*[._/]|[^._/]+")  # with its separator
_COUNTER = re.compile(r"_?\d+")
_SYNONYMS = {
    **dict.fromkeys(("gamma", "kernel", "weights", "w", "scale", "embeddings"), "weight"),
    **dict.fromkeys(("beta", "biases", "b", "offset"), "bias"),
    **dict.fromkeys(("running_mean", "mean"), "moving_mean"),
    **dict.fromkeys(("running_var", "running_variance", "moving_variance", "var", "variance"), "moving_var"),
}
# The spellings of each part of a transformer's block, the longer first. Only their names tell these parts apart.
_ROLES = (
    "input layernorm|attn norm|attention norm",
    "post attention layernorm|ffn norm",
    "o|wo|out|output|proj attn",
    "q|wq|query",
    "k|wk|key",
    "v|wv|value",
    "gate|w 1",
    "down|w 2",
    "up|w 3",
    "attn|attention",
    "mlp|ffn|feed forward",
)
_ROLE = re.compile("|".join(rf"\b({spellings})\b" for spellings in _ROLES))


class Name(NamedTuple):
    """`tokens` are the words and numbers of the layer. `kind` is the last part, such as `bias`, in one spelling."""

    tokens: tuple[str, ...]
    kind: str
    spelt_kind: str

    @classmethod
    def parse(cls, text: str) -> "Name":
        text = text.removesuffix(":0")
        last = _KIND.search(text)
        assert last, "the pattern takes an empty end"
        kind = re.sub(r"[./]", "_", last[1].lower())
        if kind.isdecimal():  # a position, and no kind
            return cls(tuple(_TOKEN.findall(text.lower())), "", "")
        return cls(tuple(_TOKEN.findall(text[: last.start()].lower())), _SYNONYMS.get(kind, kind), kind)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(token for token in self.tokens if not token.isdecimal())

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(int(token) for token in self.tokens if token.isdecimal())

    @property
    def roles(self) -> frozenset[int]:
        """The parts of a transformer's block that it names, each as a number."""
        return frozenset(found.lastindex or 0 for found in _ROLE.finditer(" ".join(self.tokens)))

    @property
    def counters(self) -> tuple[tuple[int, ...], ...]:
        """The numbers before the first word, and after each. None counts as 0: `dense` comes before `dense_1`."""
        groups: list[list[int]] = [[]]
        for token in self.tokens:
            if token.isdecimal():
                groups[-1].append(int(token))
            else:
                groups.append([])
        return tuple(tuple(group or [0]) for group in groups)


def is_kernel(name: str) -> bool:
    """Whether a weight is called as in the frameworks that put its output axis last."""
    return bool(_KERNEL.search(name))


def differ_in_prefix(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether one prefix is put before every name, taken off, or renumbered, as from `net1_` to `net0_`."""
    prefixes, has_layer = set(), False
    for pair in pairs:
        old, new = (_PIECE.findall(name) for name in pair)
        shared = len(os.path.commonprefix([old[::-1], new[::-1]]))  # noqa: RUF071
        prefixes.add(("".join(old[: len(old) - shared]), "".join(new[: len(new) - shared])))
        has_layer = has_layer or shared > 1
        if len(prefixes) > 1:
            break
    if len(prefixes) != 1:
        return False
    before, after = prefixes.pop()
    # Without a layer's name after it, the counter is that of the layer itself: `head2.weight` is not `head1.weight`.
    return not (before and after) or (has_layer and _COUNTER.sub("", before) == _COUNTER.sub("", after))
