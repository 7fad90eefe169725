"""A tokenizer as its files make it up: a vocabulary, the tokens added to it, and the roles of the special ones."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import DamagedError, UnreadableError, UnsupportedError
from ...core.source import Source
from ...wire.impostors import genuine
from ..documents import parsed
from .vocabularies import READERS, Token, added_token, vocabulary_in

CONFIG = "tokenizer_config.json"
_ROLES, _ADDED = "special_tokens_map.json", "added_tokens.json"
_LISTS = ("additional_special_tokens", "extra_special_tokens")
_MADE_IF_ABSENT = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))


@dataclass(frozen=True)
class Tokenizer:
    """`tokens` are the added ones and the highest of the others, by id. `roles` has the config's key for a text."""

    home: str  # its subfolder, such as "tokenizer/"
    file: str  # the one to name in messages
    kind: str = ""
    tokens: Mapping[int, Token] = field(default_factory=dict)
    roles: Mapping[str, set[str]] = field(default_factory=dict)
    fault: UnreadableError | None = None  # why its ids are not known

    @property
    def size(self) -> int:
        """The rows that an embedding needs for it."""
        return max(self.tokens, default=-1) + 1


def tokenizer_in(files: Mapping[str, Source], home: str) -> Tokenizer | None:
    """Of the subfolder `home`, if that has any of a tokenizer's files."""
    if not any(home + name in files for name in (CONFIG, *READERS)):
        return None
    settings: dict[str, dict[str, Any]] = {}
    for name in (CONFIG, _ROLES, _ADDED):
        if name != CONFIG and "added_tokens_decoder" in settings[CONFIG]:
            settings[name] = {}  # the loader reads the older files only where the config does not list the tokens
            continue
        try:
            settings[name] = _settings(files[home + name]) if home + name in files else {}
        except UnreadableError as error:
            return Tokenizer(home, home + name, fault=error)
    roles: dict[str, set[str]] = {}
    for key, text in _roles(settings[CONFIG] | settings[_ROLES]):
        roles.setdefault(text, set()).add(key)

    name = next((name for name in READERS if home + name in files), "")
    if not name:
        cause = "no vocabulary of a known kind lies beside it. Unless the tokenizer works on bytes, one is missing."
        return Tokenizer(home, home + CONFIG, fault=UnsupportedError(home + CONFIG, cause))
    named = frozenset(text for text, keys in roles.items() if keys.intersection(_MADE_IF_ABSENT))
    vocabulary = vocabulary_in(name, files[home + name], named)
    if isinstance(vocabulary, UnreadableError):
        return Tokenizer(home, home + name, fault=vocabulary)

    tokens = {token.id: token for token in (*vocabulary.last, *vocabulary.added, *_added(settings))}
    if name == "tokenizer.json":  # it lists every token, so one that only the config names gets the next id
        absent = sorted(named - vocabulary.known - {token.text for token in tokens.values()})
        tokens |= {id: Token(id, text, True) for id, text in enumerate(absent, max(tokens, default=-1) + 1)}
    return Tokenizer(home, home + name, vocabulary.kind, tokens, roles)


def _settings(source: Source) -> dict[str, Any]:
    try:
        document = parsed(source)
    except DamagedError:
        genuine(source)  # a stand-in is named as such
        raise
    if not isinstance(document, dict):
        raise DamagedError(source.name, "it is JSON, but not an object of keys and values. Get the file again.")
    return document


def _added(settings: Mapping[str, dict[str, Any]]) -> Iterator[Token]:
    yield from (Token(id, text) for text, id in settings[_ADDED].items() if type(id) is int)
    decoder = settings[CONFIG].get("added_tokens_decoder")
    for id, entry in decoder.items() if isinstance(decoder, dict) else ():
        if re.fullmatch("[0-9]{1,18}", id) and (token := added_token(int(id), entry)):
            yield token


def _roles(config: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each special token's key and text. A token is written as its text, or as an object with that as `content`."""
    for key, value in config.items():
        if key in _LISTS and isinstance(value, dict):
            pairs = list(value.items())
        elif key in _LISTS and isinstance(value, list):
            pairs = [(key, item) for item in value]
        else:
            pairs = [(key, value)] if key.endswith("_token") else []
        for role, token in pairs:
            text = token.get("content") if isinstance(token, dict) else token
            if isinstance(text, str) and text:
                yield role, text
