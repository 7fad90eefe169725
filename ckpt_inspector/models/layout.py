"""What each library calls its files, and which of them it loads. This goes by names and configs, never by weights."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.errors import UnreadableError
from ..core.folder import Folder, is_clutter, stays_inside
from .documents import parsed
from .libraries import Library

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"
PIPELINE_INDEX = "model_index.json"
MODULE_LIST = "modules.json"  # of sentence-transformers

CONFIG_OF: Mapping[Library, str] = {"diffusers": CONFIG, "transformers": CONFIG, "peft": ADAPTER_CONFIG}

# In the order in which each library looks for them.
WEIGHTS_OF: Mapping[Library, Sequence[str]] = {
    "transformers": (
        *("model.safetensors", "model.safetensors.index.json"),
        *("pytorch_model.bin", "pytorch_model.bin.index.json"),
    ),
    "peft": ("adapter_model.safetensors", "adapter_model.bin"),
    "diffusers": (
        *("diffusion_pytorch_model.safetensors.index.json", "diffusion_pytorch_model.safetensors"),
        *("diffusion_pytorch_model.bin.index.json", "diffusion_pytorch_model.bin"),
    ),
}

# Other programs write a config.json too, beside weights of the same name. One of these keys tells ours.
_MARKS: Mapping[Library, Sequence[str]] = {
    "transformers": ("model_type", "architectures", "transformers_version", "transformers_weights"),
    "peft": ("peft_type", "base_model_name_or_path", "target_modules", "lora_alpha"),
    "diffusers": ("_class_name", "_diffusers_version"),
}
_SURE_MARKS: Mapping[Library, Sequence[set[str]]] = {
    "transformers": ({"transformers_version"}, {"model_type", "architectures"}),
    "peft": ({"peft_type"},),
    "diffusers": ({"_diffusers_version"},),
}
_TRAINING_STATE = re.compile(r"(optimizer|scheduler|scaler|training_args|rng_state|random_states)(_\d+)?\.\w+")
_SHARD = re.compile(r"-\d{5,}-of-\d{5,}")
_WEIGHTS = re.compile(
    r"(?P<stem>\w+)(\.(?P<early>[\w-]+))?\.(?P<kind>safetensors|bin)(?P<index>\.index(\.(?P<late>[\w-]+))?\.json)?"
)


class Choice(NamedTuple):
    """The file that opens one model's weights."""

    library: Library
    entry: str
    variant: str = ""


def with_variant(name: str, variant: str) -> str:
    start, _, suffix = name.rpartition(".")
    return f"{start}.{variant}.{suffix}" if variant else name


def by_name(name: str) -> Choice | None:
    """Whose weights a file holds, if it has the name of a library's weights, shard or index."""
    return next((Choice(library, name, variant) for library, _, variant in _readings(name)), None)


def _readings(name: str) -> Iterator[tuple[Library, int, str]]:
    """The library, how late it would come to this file, and the variant. A shard without an index comes last."""
    if match := _WEIGHTS.fullmatch(whole := _SHARD.sub("", name)):
        usual = f"{match['stem']}.{match['kind']}{'.index.json' if match['index'] else ''}"
        for library, names in WEIGHTS_OF.items():
            if usual in names:
                yield library, names.index(usual) + len(names) * (whole != name), match["early"] or match["late"] or ""


def holds(folder: Folder, name: str) -> bool:
    """Neither lists a folder of many files, nor costs a request where there is no listing."""
    return folder.has(name) if folder.is_listed else name in folder.names()


def config_of(folder: Folder, library: Library) -> Mapping[str, Any] | None:
    """None if the folder has no config of this library. One that cannot be read may be its, and is empty."""
    name = CONFIG_OF[library]
    if not folder.has(name):
        return None
    try:
        config = parsed(folder.open(name))
    except UnreadableError:
        return {}
    if not isinstance(config, dict):
        return {}
    return config if library == "peft" or any(key in config for key in _MARKS[library]) else None


def choices(folder: Folder, library: Library) -> dict[str, Choice]:
    """For each variant that the folder has, with "" for none, the weights that this library would load."""
    if not holds(folder, CONFIG_OF[library]) or (config := config_of(folder, library)) is None:
        return {}
    names, named = folder.names(), named_weights(config)
    return choices_among([*names, named] if named and folder.has(named) else names, library, config)


def choices_among(names: Collection[str], library: Library, config: Mapping[str, Any]) -> dict[str, Choice]:
    if library == "transformers" and (named := named_weights(config)) and named in names:
        return {"": Choice(library, named)}
    readings = ((rank, name, variant) for name in names for whose, rank, variant in _readings(name) if whose == library)
    return {variant: Choice(library, name, variant) for _, name, variant in sorted(readings, reverse=True)}


def named_weights(config: Mapping[str, Any]) -> str | None:
    """The file that a Transformers config names, which then wins over all others."""
    name = config.get("transformers_weights")
    return name if isinstance(name, str) and name.endswith((".safetensors", ".json")) and stays_inside(name) else None


def weights_in(folder: Folder, libraries: Sequence[Library] = tuple(CONFIG_OF)) -> dict[str, Choice]:
    """The `choices` of the first library that has any. A whole model goes before an adapter that lies beside it."""
    return next(filter(None, (choices(folder, library) for library in libraries)), {})


def library_of(folder: Folder, only: str = "") -> Library | None:
    """The library that surely wrote a config here, or `only` that one. With no weights to go by, more is asked."""
    for library, name in CONFIG_OF.items():
        config = config_of(folder, library) if only in ("", name) and holds(folder, name) else None
        if config and any(config.keys() >= keys for keys in _SURE_MARKS[library]):
            return library
    return None


def choice_for(folder: Folder, entry: str) -> Choice | None:
    """What this very file is to a library, if the folder has that library's config.

    Weights of some other name count if the config names them, or if it has no others.
    """
    if choice := by_name(entry):
        return None if config_of(folder, choice.library) is None else choice
    if is_training_state(entry):
        return None
    if own := weights_in(folder):
        first = next(iter(own.values()))
        is_named = _SHARD.sub("", entry) == first.entry.removesuffix(".index.json") or entry == first.entry
        return Choice(first.library, entry) if is_named else None
    return Choice(library, entry) if (library := library_of(folder)) else None


def is_training_state(name: str) -> bool:
    return bool(_TRAINING_STATE.fullmatch(name))


def components(index_name: str, index: Any) -> list[str]:
    """The subfolders that a pipeline's index or a list of modules names. No name leads anywhere else."""
    if index_name == MODULE_LIST:
        names = [each.get("path") for each in index if isinstance(each, dict)] if isinstance(index, list) else []
    else:
        entries = index.items() if isinstance(index, dict) else ()
        names = [name for name, value in entries if isinstance(value, list) and len(value) == 2 and value[0]]
    plain = (name for name in names if isinstance(name, str) and name and not re.search(r"[/\\]", name))
    return list(dict.fromkeys(name for name in plain if stays_inside(name) and not is_clutter(name)))


def components_in(folder: Folder, index_name: str) -> list[str]:
    """Where the index cannot be read, every subfolder may be one."""
    try:
        index = parsed(folder.open(index_name))
    except UnreadableError:
        index = None
    if isinstance(index, list if index_name == MODULE_LIST else dict):
        return components(index_name, index)
    return [name for name in folder.subfolders() if not is_clutter(name)]


def component_weights(folder: Folder, index_name: str, variant: str = "") -> dict[str, dict[str, Choice]]:
    """The `choices` of each component that has weights, by its subfolder."""
    names = components_in(folder, index_name)
    for name in names:
        ask_for_usual_names(folder.enter(name), variant)
    find = _weights_of_a_component if index_name == PIPELINE_INDEX else lambda inner: choices(inner, "transformers")
    return {name: found for name in names if (found := find(folder.enter(name)))}


def _weights_of_a_component(folder: Folder) -> dict[str, Choice]:
    """The index vouches for it, whatever has become of its config."""
    libraries: Sequence[Library] = ("diffusers", "transformers")
    by_names = (choices_among(folder.names(), library, {}) for library in libraries)
    return weights_in(folder, libraries) or next(filter(None, by_names), {})


def ask_for_usual_names(folder: Folder, variant: str = "") -> None:
    """Where there is no listing, only asking finds a model's files."""
    if not folder.is_listed:
        folder.look_for(dict.fromkeys(CONFIG_OF.values()))
        present = [library for library, name in CONFIG_OF.items() if folder.has(name)]
        names = [name for library in present for name in WEIGHTS_OF[library]]
        folder.look_for([*names, *(with_variant(name, variant) for name in names)])
