"""Matching 10,000 names under a wrapper, renamed scopes, shifted counters, other separators and another order."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, measure

_SETUP = """\
import random, scipy.optimize
from ckpt_inspector.analysis.matching import match
kinds = {"weight": (64, 64), "bias": (64,)}
parts = [(layer, *kind) for layer in ("query", "key", "value", "out", "up") for kind in kinds.items()]
wanted = [(f"encoder.layer.{n}.{layer}.{kind}", shape) for n in range(1000) for layer, kind, shape in parts]
stored = [(f"module/%s/%s_{n + 3}/{layer}/{kind}", shape) for n in range(1000) for layer, kind, shape in parts]
truth = {old: new for (old, _), (new, _) in zip(stored, wanted)}
random.Random(0).shuffle(stored)
"""
_MOST_SECONDS = 30


def run(scratch: Path) -> Iterator[Row]:
    for label, scopes in {"Same scopes": ("encoder", "layer"), "Renamed scopes": ("backbone", "block")}.items():
        work = "pairs = match(stored, wanted); assert [truth[p.stored] == p.wanted for p in pairs] == [True] * 10_000"
        (ours,) = measure(Side(_SETUP % scopes, work, "len(pairs)", clock="process_time"), rounds=3)
        yield Row(label, f"{ours.seconds:.2f} s, {ours.peak_mib:,.0f} MiB", "", "seconds", ours.seconds < _MOST_SECONDS)
