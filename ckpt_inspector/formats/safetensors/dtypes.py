"""The element types of safetensors 0.8."""

import re

# By the header's label, those that are decoded.
DTYPES = {
    **{
        f"{letter}{bits}": f"{kind}{bits}" for letter, kind in (("I", "int"), ("U", "uint")) for bits in (8, 16, 32, 64)
    },
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E8M0": "float8_e8m0fnu",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
}
# F4 as PyTorch has it: an element is a byte of two values, so the last axis is half as long as the header says.
PAIRS = "float4_e2m1fn_x2"
LABELS = {dtype: label for label, dtype in DTYPES.items()} | {PAIRS: "F4"}
BITS = {
    label: int(digits[0]) if (digits := re.search(r"\d+", label)) else 8
    for label in (*DTYPES, "F4", "F6_E2M3", "F6_E3M2")
}
