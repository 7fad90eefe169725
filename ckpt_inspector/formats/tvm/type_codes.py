"""DLPack's type codes, which TVM renumbered between 0.16 and 0.25."""

import re
from collections.abc import Iterable
from typing import Literal

Era = Literal["old", "new"]
TypeCode = tuple[int, int]  # code and bits

_SHARED = {
    **{(code, bits): f"{kind}{bits}" for code, kind in enumerate(("int", "uint")) for bits in (4, 8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    (4, 16): "bfloat16",
    (5, 64): "complex64",
    (5, 128): "complex128",
}
_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
NAMES: dict[Era, dict[TypeCode, str]] = {
    "old": _SHARED | {(1, 1): "bool", (6, 8): "float8_e4m3fn", (7, 8): "float8_e5m2"},
    "new": _SHARED
    | {(6, 8): "bool", (15, 6): "float6_e2m3fn", (16, 6): "float6_e3m2fn", (17, 4): "float4_e2m1fn"}
    | {(code, 8): f"float8_{kind}" for code, kind in enumerate(_FLOAT8, 7)},
}
CODES = {era: {name: code for code, name in names.items()} for era, names in NAMES.items()}

_OLD_SPELLINGS = {"e4m3_float8": "float8_e4m3fn", "e5m2_float8": "float8_e5m2", "uint1": "bool"}


def dtype_name(code: TypeCode, era: Era) -> str:
    return NAMES[era].get(code) or f"code {code[0]}, {code[1]} bits"


def parse_dtype(text: str) -> tuple[str, int]:
    """`float32x4` gives today's name and the lanes."""
    parts = re.fullmatch(r"(.*?)(?:x(\d{1,5}))?", text, re.DOTALL)
    assert parts, "the pattern takes any text"
    return _OLD_SPELLINGS.get(parts[1], parts[1]), int(parts[2] or 1)


def differs_by_era(dtype: str | None) -> bool:
    return dtype is not None and CODES["old"].get(dtype) != CODES["new"].get(dtype)


def with_lanes(shape: Iterable[int], lanes: int) -> tuple[int, ...]:
    """The lanes of a vector type, as in `float32x4`, are one more axis."""
    return (*shape, lanes) if lanes > 1 else tuple(shape)
