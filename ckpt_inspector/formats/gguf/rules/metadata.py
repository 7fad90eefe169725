"""The keys that llama.cpp misses or refuses, and the fixes that set and remove keys."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding, Fix, Safety
from ....core.losses import Loss
from ....core.options import Help, JsonValue
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed, suggestion
from ....rules import set_metadata
from ..contents import SPLIT_KEYS, GgufContents
from ..demands import is_judged, is_model, read_keys, required_keys, type_of
from ..header import ALIGNMENT
from ..keys import Value, typed
from ..sizes import sizes_by_tensors

_KEY = re.compile(r"[!-~]{1,65535}")
_MOST_SHOWN = 80
# What a model's config.json usually calls a key.
_IN_CONFIG = {
    "context_length": "max_position_embeddings",
    "feed_forward_length": "intermediate_size",
    "attention.layer_norm_rms_epsilon": "rms_norm_eps",
    "attention.layer_norm_epsilon": "layer_norm_eps",
    "attention.sliding_window": "sliding_window",
}


@set_metadata.set_metadata_fix.with_edit(
    explanation="Sets one key of a GGUF file, in the type that llama.cpp reads it in, or else that it had."
)
def set_metadata_fix(contents: GgufContents, *, key: str, value: JsonValue) -> Edit[GgufContents]:
    _require_editable(key)
    if not _KEY.fullmatch(key) and key not in contents.all_keys:
        raise OptionError(f"a key is made of ASCII with no blanks, as general.name is; it was {key!r:.80}.")
    old, known = contents.all_keys.get(key), type_of(key, contents.architecture)
    kept = known or (old.type if old else None)
    if kept == "array[]":
        raise FixRefusedError(f"{key} holds nested arrays, which cannot be set. Apply remove-metadata first.")
    new = typed(key, value, kept and kept.removesuffix("[]"))
    # An architecture's size may be one number, or one for each layer.
    if kept and kept.endswith("[]") != new.is_array and not key.startswith(f"{contents.architecture}."):
        raise OptionError(f"{key} has the type {kept}, so its value must {'not ' * new.is_array}be a list.")
    if key == ALIGNMENT and new.data.bit_count() != 1:
        raise OptionError(f"{key} must be a power of two, such as 32.")
    if new == contents.keys.get(key):
        return Edit(contents)
    is_retyped = old is not None and old.data == new.data
    losses = [Loss("metadata", "The former value of {}.", [key])] if old and not is_retyped else []
    changes = [f"Set {key} to {_shown(new)}, as {new.type}."]
    if not old and not known and (hint := suggestion(key, contents.all_keys)):
        changes.append(f"The key is new. {hint}")
    is_safe = is_retyped and key in contents.keys
    return Edit(contents.with_key(key, new), changes, losses, "safe" if is_safe else None)


@remedy("remove-metadata", "Remove metadata", "Removes keys from a GGUF header.", "lossy", topic="Release and file")
def remove_metadata_fix(
    contents: GgufContents, *, keys: Annotated[list[str], Help("The keys to remove.")]
) -> Edit[GgufContents]:
    for key in keys:
        _require_editable(key)
        if key not in contents.all_keys:
            raise OptionError(f"there is no key {key!r}. {suggestion(key, contents.all_keys)}")
    files = {name: {key: old[key] for key in old if key not in keys} for name, old in contents.files.items()}
    return Edit(replace(contents, files=files), [f"Removed {listed(keys)}."] if keys else [])


def _require_editable(key: str) -> None:
    if key in SPLIT_KEYS:
        raise FixRefusedError(f"{key} follows from the files. To change those, apply join-parts or reshard.")


def _shown(value: Value) -> str:
    text = f"{value.data:.7g}" if value.type == "float32" else repr(value.data)
    if len(text) <= _MOST_SHOWN:
        return text
    return counted(len(value.data), "item" if value.is_array else "character")


@check(
    "missing-key",
    "llama.cpp takes a model's sizes and tokenizer from keys in the header, and has no default for some.",
    Symptom(
        r"key not found in model: (?P<subject>[\w.-]*\w)",
        "error loading model hyperparameters: key not found in model: llama.context_length",
    ),
    Symptom(
        r"cannot find tokenizer (?:vocab|merges) in model file",
        "error loading model vocabulary: cannot find tokenizer merges in model file",
    ),
)
def _detect_missing(contents: GgufContents, question: Question) -> Iterator[Finding]:
    wanted = required_keys(contents) if is_judged(contents, question) and is_model(contents) else []
    if question.subject.partition(".")[0] in (contents.architecture, "general", "tokenizer"):
        wanted = [question.subject]  # another build may want other keys
    for key in (key for key in wanted if key not in contents.keys):
        value = contents.metadata.get(key, sizes_by_tensors(contents).get(key))
        if key in contents.metadata:
            hint = "A later part has it, where llama.cpp does not look."
        elif value is not None:
            hint = f"The tensors give {value}."
        elif name := _IN_CONFIG.get(key.partition(".")[2]):
            hint = f"Take the value from the original model's config.json, where it is usually {name}."
        else:
            hint = "Take the value from the original model, or convert that again."
        fix = set_metadata_fix.propose(f"Set {key}", key=key, value=value)
        yield Finding(
            "missing-key", "error", f"{contents.name} lacks {key}, which llama.cpp needs. {hint}", (key,), (fix,)
        )


@check(
    "key-type",
    "llama.cpp reads each key in one type, and converts none.",
    Symptom(
        r"key (?P<subject>[\w.-]+) has wrong type \w+ but expected type",
        "key llama.context_length has wrong type i32 but expected type u32",
    ),
    Symptom(
        r"GGML_ASSERT\(type_to_gguf_type<T>::value == type\)", "GGML_ASSERT(type_to_gguf_type<T>::value == type) failed"
    ),
)
def _detect_mistyped(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if not is_judged(contents, question) or not is_model(contents):
        return
    for key in read_keys(contents.architecture):
        value, wanted = contents.keys.get(key), type_of(key, contents.architecture)
        # Arrays are read with more leniency, and many sizes may be given for each layer.
        if value and wanted and value.type != wanted and not value.is_array and not wanted.endswith("[]"):
            message = f"{contents.name} has {key} as {value.type}, and llama.cpp reads it only as {wanted}."
            yield Finding("key-type", "error", message, (key,), (_retyping(key, value, wanted),))


def _retyping(key: str, value: Value, wanted: str) -> Fix:
    try:
        data = typed(key, value.data, wanted).data
    except OptionError:
        data = None
    safety: Safety = "safe" if data == value.data else "review"
    return set_metadata_fix.propose(f"Store it as {wanted}", "", safety, key=key, value=data)
