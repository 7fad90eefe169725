"""Fitting a mixture of experts with 100,000 names to a model: opening both files, diagnosing, and applying the plan."""

import json
import struct
from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path

import numpy as np

from .harness import Row, Side, measure

LAYERS, EXPERTS, WIDTH, INNER = 61, 545, 4, 2
_MOST_SECONDS, _MOST_MIB = 10, 1024

# Each tensor is filled with a number of its own, so its first element says what it was made of.
_WORK = """\
checkpoint = ci.load({stored!r})
[finding] = (each for each in checkpoint.diagnose(like={model!r}) if each.code == "unlike-model")
fitted = checkpoint.apply(finding.fixes[0])
"""
_SETUP = """\
import ckpt_inspector as ci
def require_right(fitted):
    model = ci.load({model!r})
    assert {{n: t.shape for n, t in fitted.tensors.items()}} == {{n: t.shape for n, t in model.tensors.items()}}
    for name in list(model.tensors)[::97]:
        assert fitted.array(name).flat[0] == model.array(name).flat[0], name
"""

Tensors = Mapping[str, tuple[tuple[int, ...], int]]  # the shape, and the number that fills it


def mixtral() -> Tensors:
    layer: dict[str, tuple[int, ...]] = {f"self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qkvo"}
    layer |= {"input_layernorm": (WIDTH,), "post_attention_layernorm": (WIDTH,)}
    layer["block_sparse_moe.gate"] = (EXPERTS, WIDTH)
    expert = {"w1": (INNER, WIDTH), "w2": (WIDTH, INNER), "w3": (INNER, WIDTH)}
    layer |= {f"block_sparse_moe.experts.{n}.{name}": shape for n in range(EXPERTS) for name, shape in expert.items()}
    shapes = {f"model.layers.{n}.{name}.weight": shape for n in range(LAYERS) for name, shape in layer.items()}
    shapes |= {"model.embed_tokens.weight": (50, WIDTH), "model.norm.weight": (WIDTH,), "lm_head.weight": (50, WIDTH)}
    return {name: (shape, number) for number, (name, shape) in enumerate(shapes.items())}


def respelt(tensors: Tensors, **words: str) -> Tensors:
    return {".".join(words.get(word, word) for word in name.split(".")): each for name, each in tensors.items()}


def cases() -> Iterator[tuple[str, Tensors, Tensors]]:
    """Each with what is stored, and what the model wants."""
    stored = mixtral()
    yield "Under wrappers", {f"module._orig_mod.{name}": each for name, each in stored.items()}, stored
    other = respelt(stored, block_sparse_moe="mlp", w1="gate_proj", w2="down_proj", w3="up_proj")
    yield "Another library's names", stored, other
    yield "Unknown scopes", respelt(stored, layers="blocks", block_sparse_moe="ffn", experts="specialists"), stored
    yield "Every kernel transposed", {n: (s if "embed" in n else s[::-1], k) for n, (s, k) in other.items()}, other
    fused = {name: each for name, each in other.items() if ".up_proj." not in name}
    fused = {n: ((2 * INNER, WIDTH) if ".gate_proj." in n else shape, k) for n, (shape, k) in fused.items()}
    yield "Gate and up fused in every expert", stored, respelt(fused, gate_proj="gate_up_proj")


def written(path: Path, tensors: Tensors) -> str:
    """Sorted by name, as the safetensors library writes them."""
    header, offset, names = {}, 0, sorted(tensors)
    sizes = [prod(tensors[name][0]) for name in names]
    for name, size in zip(names, sizes, strict=True):
        header[name] = {
            "dtype": "F32",
            "shape": tensors[name][0],
            "data_offsets": [offset, offset := offset + 4 * size],
        }
    text = json.dumps(header).encode()
    values = np.repeat(np.array([tensors[name][1] for name in names], "<f4"), sizes)
    path.write_bytes(struct.pack("<Q", len(text)) + text + values.tobytes())
    return str(path)


def run(scratch: Path) -> Iterator[Row]:
    for label, stored, model in cases():
        paths = {
            "stored": written(scratch / "a.safetensors", stored),
            "model": written(scratch / "b.safetensors", model),
        }
        side = Side(_SETUP.format(**paths), _WORK.format(**paths), "require_right(fitted)", clock="process_time")
        (ours,) = measure(side, rounds=1)
        is_met = ours.seconds < _MOST_SECONDS and ours.peak_mib < _MOST_MIB
        yield Row(label, f"{ours.seconds:.1f} s, {ours.peak_mib:,.0f} MiB", "", "10 s and 1 GiB", is_met)
