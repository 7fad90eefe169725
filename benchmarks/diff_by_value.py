"""Pairing 10,000 tensors by value, through renames, transposes and casts, beside comparing them by name."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import ckpt_inspector as ci

from .harness import Row, Side, measure, no_longer

TENSORS = 10_000


def run(scratch: Path) -> Iterator[Row]:
    def saved(name: str, arrays: dict[str, np.ndarray]) -> str:
        return str(ci.load(arrays).export(scratch / f"{name}.safetensors").files[0])

    def side(other: str, by: str) -> Side:
        work = f"found = ci.diff({first!r}, {other!r}, by={by!r})"
        return Side(
            "import pandas, ckpt_inspector as ci", work, "list(found.status).count('same')", clock="process_time"
        )

    random = np.random.default_rng(0)
    weights = random.standard_normal((TENSORS, 16, 16), np.float32)  # one shape, so that shapes tell nothing
    first, copy = (saved(name, {f"dense_{n}/kernel": w for n, w in enumerate(weights)}) for name in ("first", "copy"))
    ported = {f"layers.{n}.weight": w for n, w in enumerate(weights[random.permutation(TENSORS)])}
    others = {
        "Renamed": saved("renamed", ported),
        "Renamed, transposed and cast": saved("cast", {name: w.T.astype("f2") for name, w in ported.items()}),
    }
    by_name, *by_value = measure(side(copy, "name"), *(side(path, "value") for path in others.values()))
    for label, measured in zip(others, by_value, strict=True):
        yield no_longer(label, measured, by_name, times=3)
