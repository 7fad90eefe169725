"""The checkpoint of a real architecture in disguise, with the truth about what the model must be given.

Every disguise leaves a trace in names or shapes. Values that are swapped under unchanged names leave none.
"""

import json
import random
import re
from functools import cache
from typing import NamedTuple

import numpy as np

from tests import scrambling
from tests.support import FIXTURES

# From the state dicts of small models of Transformers, Diffusers and torch.nn, and from timm's ResNet-18, narrowed.
ARCHITECTURES = json.loads((FIXTURES / "names/architectures.json").read_text(encoding="utf-8")) | {
    "resnet": {
        name: [size // 16 if size >= 64 else size for size in shape]
        for name, shape in scrambling.MODELS["timm/resnet18.a1_in1k"].items()
    }
}
AVERAGE = 0.5  # what a moving average's values differ by
MISLEADING = ("swapped_layers", "reversed_counters", "only_order")  # names or order may then point the wrong way
_HEAD = re.compile(r"^(fc|classifier|lm_head|conv_out)\.")
_TABLE = re.compile(r"embeddings\.|embed_tokens|wte|wpe")
_SEPARATE = (("q_proj", "k_proj", "v_proj"), ("query", "key", "value"), ("to_q", "to_k", "to_v"))


class Case(NamedTuple):
    """`truth` is what the model must get. `lost` are those of its tensors that `stored` has nothing for."""

    label: str
    stored: dict
    truth: dict
    lost: set


@cache
def weights(architecture):
    """No number occurs twice."""
    arrays, start = {}, 1
    for name, shape in ARCHITECTURES[architecture].items():
        count = int(np.prod(shape))
        arrays[name], start = np.arange(start, start + count, dtype="float32").reshape(shape), start + count
    return arrays


def _renaming(way):
    def disguise(arrays, rng):
        return dict(zip(way(list(arrays), rng), arrays.values(), strict=True))

    disguise.__name__ = way.__name__
    return disguise


def fused(arrays, rng):
    result = dict(arrays)
    for name in arrays:
        for parts in (each for each in _SEPARATE if f".{each[0]}." in name):
            joined = np.concatenate([result.pop(name.replace(parts[0], part)) for part in parts])
            result[name.replace(parts[0], "qkv")] = joined
    return result


def separate(arrays, rng):
    result = {}
    for name, array in arrays.items():
        if found := re.fullmatch(r"(.*)\.(?:in_proj_|c_attn\.)(weight|bias)", name):
            parts = np.split(array.T if "c_attn" in name else array, 3)
            result |= {f"{found[1]}.{role}_proj.{found[2]}": part for role, part in zip("qkv", parts, strict=True)}
        else:
            result[name] = array
    return result


def outputs_last(arrays, rng):
    """The square kernels too."""
    axes = {2: (1, 0), 4: (2, 3, 1, 0)}
    return {name: a if _TABLE.search(name) else a.transpose(axes.get(a.ndim)) for name, a in arrays.items()}


def like_keras(arrays, rng):
    names = scrambling.synonyms(list(arrays), rng)
    names = [re.sub(r"kernel$", "embeddings", name) if _TABLE.search(name) else name for name in names]
    return dict(zip((name.replace(".", "/") for name in names), outputs_last(arrays, rng).values(), strict=True))


def reversed_counters(arrays, rng):
    """The layers are numbered from the last, with numbers that the model does not have."""
    return {re.sub(r"\d+", lambda n: str(30 - int(n[0])), name, count=1): array for name, array in arrays.items()}


def swapped_layers(arrays, rng):
    """Two layers of the same shapes change places, under names that tell nothing."""
    layers = {}
    for name, array in arrays.items():
        layers.setdefault(name.rpartition(".")[0], {})[name.rpartition(".")[2]] = array
    twins = {}
    for layer, own in layers.items():
        twins.setdefault(tuple((kind, array.shape) for kind, array in own.items()), []).append(layer)
    first, second = rng.sample(rng.choice([each for each in twins.values() if len(each) > 1] or [list(layers)]), 2)
    new = {first: f"{second}_b", second: f"{first}_b"}
    order = [{first: second, second: first}.get(layer, layer) for layer in layers]
    return {f"{new.get(layer, layer)}.{kind}": array for layer in order for kind, array in layers[layer].items()}


def inner_wrappers(arrays, rng):
    wrapper = rng.choice(["_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"])
    return {re.sub(r"(?<=\d)\.(?=.*\.)", f".{wrapper}.", name, count=1): array for name, array in arrays.items()}


def average_twin(arrays, rng):
    own, other = rng.choice([("model.", "ema."), ("model.", "model_ema.module."), ("", "ema_model."), ("net.", "swa.")])
    both = [(own, 0), (other, AVERAGE)]
    rng.shuffle(both)
    return {prefix + name: array + np.float32(shift) for prefix, shift in both for name, array in arrays.items()}


def reordered(arrays, rng):
    return {name: arrays[name] for name in rng.choice([sorted(arrays), rng.sample(list(arrays), len(arrays))])}


# In the order in which they can be put on top of each other, each with its chance. Of one stage, at most one is used.
_STAGES = (
    (0.2, (fused, separate)),
    (0.15, (swapped_layers,)),
    (0.2, (outputs_last, like_keras)),
    (0.2, (_renaming(scrambling.counters), reversed_counters)),
    (0.15, tuple(map(_renaming, (scrambling.scopes, scrambling.only_order, scrambling.separators)))),
    (0.3, (inner_wrappers,)),
    (0.6, (_renaming(scrambling.wrapper),)),
    (0.15, (average_twin,)),
    (0.5, (reordered,)),
)


def case(seed):
    rng = random.Random(seed)
    architecture = rng.choice(sorted(ARCHITECTURES))
    stored, truth, lost, used = weights(architecture), weights(architecture), set(), []
    if rng.random() < 0.15 and (lost := set(filter(_HEAD.match, truth))):
        stored = stored | {name: -np.concatenate([truth[name], truth[name][:1]]) for name in lost}
        used.append("another_head")
    for chance, ways in _STAGES:
        if rng.random() < chance:
            way = rng.choice(ways)
            needs_dots = way.__name__ in ("scopes", "only_order")
            if not (needs_dots and "like_keras" in used):
                stored = way(stored, rng)
                used.append(way.__name__)
    if rng.random() < 0.2:  # it is the model that is wrapped
        truth, lost = {f"module.{name}": array for name, array in truth.items()}, {f"module.{name}" for name in lost}
        used.append("wrapped_model")
    return Case(f"seed {seed}, {architecture}: {', '.join(used)}", stored, truth, lost)
