"""The lines of a folder's summary, from its configs."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..core.errors import UnreadableError
from ..core.source import Source
from ..core.text import counted, listed
from ..wire.documents import decode
from .layout import MODULE_LIST, PIPELINE_INDEX
from .model import Model
from .tokenizers.tokenizer import tokenizer_in

_KINDS = {"transformers": "Transformers model", "peft": "PEFT adapter", "diffusers": "Diffusers model"}
_SIZES = {  # with the keys that configs have for each
    "layers": ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "encoder_layers"),
    "width": ("hidden_size", "n_embd", "d_model", "dim"),
    "heads": ("num_attention_heads", "n_head", "n_heads", "num_heads", "encoder_attention_heads"),
    "vocabulary": ("vocab_size",),
    "context": ("max_position_embeddings", "n_positions"),
    "sample size": ("sample_size",),
    "input channels": ("in_channels",),
    "rank": ("r",),
    "alpha": ("lora_alpha",),
}
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt")
_CARD_HEAD_BYTES = 4096
_CARD_BASE = re.compile(r"^base_model:\s*(?:- *)?['\"]?([\w.-]+/[\w.-]+)", re.MULTILINE)


def folder_facts(
    models: Sequence[Model], index_name: str, companions: Mapping[str, Source], documents: Mapping[str, Any]
) -> dict[str, str]:
    """`documents` has the JSON of the index and of each tokenizer's config."""
    first = models[0]
    if index_name == PIPELINE_INDEX:
        config = _as_object(documents.get(index_name))
        parts = (f"{model.prefix.rstrip('/')} ({_architecture(model.config) or 'unknown'})" for model in models)
        facts = {"Folder": "Diffusers pipeline", "Architecture": _architecture(config), "Components": listed(parts, 12)}
    else:
        config = first.config
        kind = "sentence-transformers model" if MODULE_LIST in companions else _KINDS[first.library]
        facts = {"Folder": kind, "Architecture": _architecture(config), "Sizes": _sizes(config)}
    facts["Tokenizer"] = _tokenizers(companions, documents)
    facts["Base model"] = (
        _text(config, "base_model_name_or_path") or _base_on_card(companions) or _text(config, "_name_or_path")
    )
    facts["Variant"] = listed(dict.fromkeys(model.variant for model in models if model.variant))
    return {label: text for label, text in facts.items() if text}


def _as_object(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(config: Mapping[str, Any], key: str) -> str:
    value = config.get(key)
    return listed(each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))


def _architecture(config: Mapping[str, Any]) -> str:
    name = _text(config, "architectures") or _text(config, "_class_name") or _text(config, "peft_type")
    kind = _text(config, "model_type") or _text(config, "task_type")
    return f"{name} ({kind})" if name and kind else name or kind


def _sizes(config: Mapping[str, Any]) -> str:
    """Of a model with several towers, those of its language model."""
    known = {**_as_object(config.get("text_config")), **config}
    sizes = {label: next((known[k] for k in keys if type(known.get(k)) is int), None) for label, keys in _SIZES.items()}
    if "Classification" in _text(config, "architectures"):  # any other model has labels that it does not use
        sizes["labels"] = len(_as_object(config.get("id2label"))) or None
    return ", ".join(f"{label} {size:,}" for label, size in sizes.items() if size is not None)


def _tokenizers(companions: Mapping[str, Source], documents: Mapping[str, Any]) -> str:
    found: dict[str, str] = {}
    for wanted in _TOKENIZER_FILES:
        for name in companions:
            home = name.removesuffix(wanted)
            if name.rpartition("/")[2] == wanted and home not in found:
                kind = _text(_as_object(documents.get(f"{home}tokenizer_config.json")), "tokenizer_class")
                found[home] = f"{kind} ({name})" if kind else name
                if (tokenizer := tokenizer_in(companions, home)) and not tokenizer.fault:
                    found[home] += f" with {counted(tokenizer.size, 'token')}"
    return found.get("") or listed(found.values())


def _base_on_card(companions: Mapping[str, Source]) -> str:
    """A model card names it in the block at its top."""
    with suppress(UnreadableError):
        text = decode(companions["README.md"].head(_CARD_HEAD_BYTES)) if "README.md" in companions else ""
        if text.startswith("---") and (named := _CARD_BASE.search(text[3:].partition("\n---")[0])):
            return named[1]
    return ""
