"""The keys that llama.cpp reads. Those of each architecture are as scripts/record_llama_cpp_keys.py found them."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from ...core.rules import Question
from .contents import GgufContents
from .header import ALIGNMENT

TOKENIZER, TOKENS, MERGES = "tokenizer.ggml.model", "tokenizer.ggml.tokens", "tokenizer.ggml.merges"
SPECIAL_TOKENS = tuple(
    f"tokenizer.ggml.{role}_token_id"
    for role in ("bos", "eos", "eot", "eom", "unknown", "seperator", "padding", "mask")
)  # "seperator" is the format's own spelling
_COMMON_TYPES = {
    **dict.fromkeys(["general.architecture", "general.name", TOKENIZER, "tokenizer.ggml.pre"], "string"),
    **dict.fromkeys([ALIGNMENT, *SPECIAL_TOKENS], "uint32"),
    **dict.fromkeys([f"tokenizer.ggml.add_{what}" for what in ("bos_token", "eos_token", "space_prefix")], "bool"),
    **dict.fromkeys([TOKENS, MERGES], "string[]"),
    "tokenizer.ggml.scores": "float32[]",
    "tokenizer.ggml.token_type": "int32[]",
}


@cache
def _table() -> Any:
    return json.loads(files(__package__).joinpath("architectures.json").read_bytes())


def recorded_build() -> int:
    return int(_table()["build"])


def is_recorded(architecture: str) -> bool:
    return architecture in _table()["required"]


def is_judged(contents: GgufContents, question: Question) -> bool:
    """Other programs keep tensors in GGUF too, so llama.cpp's demands count only where it is meant."""
    return bool(question.target or question.reported or (TOKENIZER in contents.keys and is_model(contents)))


def is_model(contents: GgufContents) -> bool:
    """An adapter, a projector or a bare vocabulary is loaded by another call, which wants other keys."""
    is_whole = bool(contents.tensors) and not contents.lacks_parts
    return is_whole and contents.metadata.get("general.type", "model") == "model" and contents.architecture != "clip"


def type_of(key: str, architecture: str) -> str | None:
    """The type in which llama.cpp reads this key, if that is known."""
    return _COMMON_TYPES.get(key) or _table()["types"].get(key.removeprefix(f"{architecture}."))


def required_keys(contents: GgufContents) -> list[str]:
    if not is_recorded(contents.architecture):
        return [] if contents.architecture else ["general.architecture"]
    tokenizer = contents.metadata.get(TOKENIZER)
    vocabulary = [] if tokenizer in (None, "no_vocab", "none") else [TOKENS]
    if tokenizer == "gpt2" and contents.metadata.get("tokenizer.ggml.pre") != "kimi-k2":
        vocabulary.append(MERGES)
    return [*_recorded("required", contents.architecture), TOKENIZER, *vocabulary]


def read_keys(architecture: str) -> list[str]:
    own = [*_recorded("required", architecture), *_recorded("optional", architecture)]
    common = [f"{architecture}.{key}" for key in _table()["optional"]["*"].split()]
    return list(dict.fromkeys([*_COMMON_TYPES, *own, *common]))


def _recorded(section: str, architecture: str) -> list[str]:
    return [f"{architecture}.{key}" for key in _table()[section].get(architecture, "").split()]
