"""The operators and settings of each MXNet release, as scripts/record_mxnet_operators.py found them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

from ...core.target import Version, parse_version

RECORDED: tuple[Version, ...] = ((1, 4), (1, 6), (1, 9), (2, 0))

_FIRST_WITH_DTYPE: dict[str, Version] = {
    "bool": (1, 6),
    "bfloat16": (1, 7),
    **dict.fromkeys(["int16", "uint16", "uint32", "uint64"], (2, 0)),
}

# Only builds with oneDNN, cuDNN, TensorRT or intgemm have these, so one build's lack of them proves nothing.
_BUILD_OPTION = re.compile(r"_sg_|CuDNN|_TensorRT|_trt_|_(contrib|npx)_intgemm_")

# Whatever fails these is refused, such as the np.int64(3) that NumPy 2 prints.
_SPELLINGS = {
    "bool": re.compile(r"true|false|0|1", re.IGNORECASE),
    "int": re.compile(r"[+-]?\d+L?"),
    "float": re.compile(r"[+-]?([\d.]+(e[+-]?\d+)?f?|inf(inity)?|nan)", re.IGNORECASE),
    "shape": re.compile(r"([\s\d()\[\],L+-]|None)*"),
}


@dataclass(frozen=True)
class Setting:
    kind: str  # bool, int, float, shape, choice or other
    default: str | None  # None if the setting is required
    choices: tuple[str, ...] = ()
    takes_none: bool = False

    @classmethod
    def parse(cls, text: str, release: Version) -> "Setting":
        kind, optional, default = text.partition("=")
        given = default if optional else None
        if kind.startswith("{"):
            return cls("choice", given, tuple(kind[1:-1].split(",")))
        takes_none = kind.endswith("?") or kind == "other" or (kind == "shape" and release > (1, 4))
        return cls(kind.rstrip("?"), given, takes_none=takes_none)

    def accepts(self, value: str) -> bool:
        if self.kind == "choice":
            return value.strip() in self.choices
        if value.strip() == "None":
            return self.takes_none
        return self.kind not in _SPELLINGS or bool(_SPELLINGS[self.kind].fullmatch(value.strip()))


@dataclass(frozen=True)
class Operator:
    name: str  # its own, if it was looked up by an alias
    settings: Mapping[str, Setting] | None  # None if it lets any setting through


@dataclass(frozen=True)
class Gap:
    """One reason why a release refuses a node. It is `certain` unless the release or the build was not recorded."""

    kind: Literal["operator", "setting", "value", "required"]
    op: str
    setting: str = ""
    value: str = ""
    certain: bool = True

    def __str__(self) -> str:
        if self.kind == "operator":
            return self.op
        return (
            f"{self.op} without {self.setting}" if self.kind == "required" else f"{self.op} {self.setting}={self.value}"
        )


@cache
def _table() -> dict[str, dict[Version, Any]]:
    stored = json.loads(files(__package__).joinpath("releases.json").read_bytes())
    return {
        name: {parse_version(release): facts for releases, facts in entry.items() for release in releases.split()}
        for name, entry in stored.items()
    }


def releases_with(op: str) -> list[Version]:
    return sorted(_table().get(op, ()))


@lru_cache(maxsize=4096)
def operator(op: str, release: Version) -> Operator | None:
    """An operator, by any of its names, in one of the `RECORDED` releases."""
    if release not in releases_with(op):
        return None
    facts = _table()[op][release]
    if isinstance(facts, str):
        return operator(facts, release)
    return Operator(op, None if facts is None else {key: Setting.parse(text, release) for key, text in facts.items()})


def history(op: str, key: str) -> dict[Version, Setting]:
    """A setting in each recorded release that has it, oldest first."""
    found = {release: known.settings or {} for release in RECORDED if (known := operator(op, release))}
    return {release: settings[key] for release, settings in found.items() if key in settings}


def witnesses(version: Version) -> tuple[Version, ...]:
    """The recorded releases that speak for a version: itself, or else its nearest neighbour on each side."""
    series = (*version, 0)[:2]
    if series in RECORDED:
        return (series,)
    return (*[known for known in RECORDED if known < series][-1:], *[known for known in RECORDED if known > series][:1])


def gaps(op: str, settings: Mapping[str, str], version: Version) -> list[Gap]:
    """What `version` refuses in a node, or may refuse."""
    verdicts = [list(_gaps_in(op, settings, release)) for release in witnesses(version)]
    found = dict.fromkeys(gap for verdict in verdicts for gap in verdict)
    return [replace(gap, certain=all(gap in v for v in verdicts) and _is_provable(gap, version)) for gap in found]


def has_dtype(dtype: str | None, version: Version) -> bool:
    return (*version, 0) >= _FIRST_WITH_DTYPE.get(dtype or "", ())


def is_annotation(key: str) -> bool:
    """Parsers skip keys like `__lr_mult__`."""
    return len(key) > 4 and key.startswith("__") and key.endswith("__")


def _gaps_in(op: str, settings: Mapping[str, str], release: Version) -> Iterator[Gap]:
    known = operator(op, release)
    if known is None:
        yield Gap("operator", op)
    elif known.settings is not None:
        for key, value in settings.items():
            if key not in known.settings:
                if not is_annotation(key):
                    yield Gap("setting", op, key, value)
            elif not known.settings[key].accepts(value):
                yield Gap("value", op, key, value)
        for key, setting in known.settings.items():
            if setting.default is None and key not in settings:
                yield Gap("required", op, key)


def _is_provable(gap: Gap, version: Version) -> bool:
    if gap.kind == "operator" and (not releases_with(gap.op) or _BUILD_OPTION.match(gap.op)):
        return False
    if version < RECORDED[0]:
        # An older release lacks what was added later, but may have had anything that was since removed.
        if gap.kind == "operator":
            return True
        return gap.kind != "required" and any(s.accepts(gap.value) for s in history(gap.op, gap.setting).values())
    return version[:2] <= RECORDED[-1]
