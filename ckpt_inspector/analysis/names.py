"""A parameter's name, taken apart so that separators, counters and synonyms do not matter."""

import re
from typing import NamedTuple

_KIND = re.compile(r"(?:^|[._/])((?:running|moving)[._/](?:mean|var|variance)|num[._/]batches[._/]tracked|[^._/]*)$")
_TOKEN = re.compile(r"\d{1,18}|[^\W\d_]+")
_SYNONYMS = {
    **dict.fromkeys(("gamma", "kernel", "weights", "w", "scale", "embeddings"), "weight"),
    **dict.fromkeys(("beta", "biases", "b", "offset"), "bias"),
    **dict.fromkeys(("running_mean", "mean"), "moving_mean"),
    **dict.fromkeys(("running_var", "running_variance", "moving_variance", "var", "variance"), "moving_var"),
}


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
    def counters(self) -> tuple[tuple[int, ...], ...]:
        """The numbers before the first word, and after each. None counts as 0: `dense` comes before `dense_1`."""
        groups: list[list[int]] = [[]]
        for token in self.tokens:
            if token.isdecimal():
                groups[-1].append(int(token))
            else:
                groups.append([])
        return tuple(tuple(group or [0]) for group in groups)
