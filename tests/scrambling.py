"""Ways in which the names of one model come to differ."""

import json
import re

from tests.support import FIXTURES

# The names and shapes of published models, by their Hugging Face ids.
MODELS = json.loads((FIXTURES / "names/models.json").read_text(encoding="utf-8"))


def wrapper(names, rng):
    prefix = rng.choice(["module.", "_orig_mod.", "state_dict.model.", "net0."])
    return [prefix + name for name in names]


def scopes(names, rng):
    words = sorted({word for name in names for word in re.findall(r"[A-Za-z]+", name.rpartition(".")[0])})
    for word in rng.sample(words, 2):
        names = [re.sub(rf"(?<![A-Za-z]){word}(?![A-Za-z])(?=.*\.)", f"my{word[::-1]}x", name) for name in names]
    return names


def counters(names, rng):
    shift = rng.choice([1, 2, 10])
    return [re.sub(r"\d+", lambda number: str(int(number[0]) + shift), name, count=1) for name in names]


def synonyms(names, rng):
    norm = {"weight": "gamma", "bias": "beta", "running_mean": "moving_mean", "running_var": "moving_variance"}
    parts = (name.rpartition(".") for name in names)
    return [
        f"{layer}.{(norm if re.search('bn|ln|[Nn]orm', layer) else {'weight': 'kernel'}).get(kind, kind)}"
        for layer, _, kind in parts
    ]


def separators(names, rng):
    separator = rng.choice("/_")
    return [name.replace(".", separator) for name in names]


def only_order(names, rng):
    layers = {layer: number for number, layer in enumerate(dict.fromkeys(name.rpartition(".")[0] for name in names))}
    return [f"{layers[name.rpartition('.')[0]]}.{name.rpartition('.')[2]}" for name in names]


WAYS = (synonyms, scopes, counters, wrapper, separators)
