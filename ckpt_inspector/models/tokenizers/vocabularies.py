"""Reads the file that lists a tokenizer's tokens. It can have 30 MB, so it is parsed once and little of it is kept."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ...core.errors import DamagedError, UnreadableError, UnsupportedError
from ...core.source import Source
from ...wire.documents import read_json, read_whole
from ...wire.impostors import genuine
from ...wire.protobuf import Schema

_MOST_KEPT = 16
_SENTENCEPIECE = Schema("sentencepiece", {"Model": "1 pieces Piece*", "Piece": "1 text bytes"})
_FIRST_PIECE = b"\n"  # the tag of field 1


class Token(NamedTuple):
    id: int
    text: str
    is_special: bool = False


class Vocabulary(NamedTuple):
    """`last` are the highest of its own tokens. `known` are those that it was asked about, and has."""

    kind: str
    last: list[Token]
    added: list[Token]
    known: frozenset[str]


class _Listed(NamedTuple):
    kind: str
    tokens: Iterable[tuple[int, str]]
    added: list[Token]


_READ = WeakKeyDictionary[Source, dict[frozenset[str], Vocabulary | UnreadableError]]()


def vocabulary_in(name: str, source: Source, asked: frozenset[str]) -> Vocabulary | UnreadableError:
    """`name` is one of `READERS`. An `UnsupportedError` is of a kind that is not understood."""
    answers = _READ.setdefault(source, {})
    if asked not in answers:
        try:
            kind, tokens, added = READERS[name](genuine(source))
            pairs = list(tokens)
            last = [Token(*pair) for pair in sorted(pairs, reverse=True)[:_MOST_KEPT]]  # one pass, since ids ascend
            answers[asked] = Vocabulary(kind, last, added, asked.intersection(text for _, text in pairs))
        except UnreadableError as error:
            # A new error, since the traceback of this one holds the whole file.
            answers[asked] = type(error)(error.file, error.cause)
    return answers[asked]


def added_token(id: object, entry: object) -> Token | None:
    """From `added_tokens` or `added_tokens_decoder`."""
    if type(id) is int and isinstance(entry, dict) and isinstance(entry.get("content"), str):
        return Token(id, entry["content"], entry.get("special") is True)
    return None


def _by_text(vocabulary: Any) -> Iterable[tuple[int, str]] | None:
    is_flat = isinstance(vocabulary, dict) and set(map(type, vocabulary.values())) <= {int}
    return zip(vocabulary.values(), vocabulary, strict=True) if is_flat else None


def _by_position(vocabulary: Any) -> Iterable[tuple[int, str]] | None:
    is_scored = isinstance(vocabulary, list) and all(isinstance(pair, list) and pair for pair in vocabulary)
    return enumerate(str(pair[0]) for pair in vocabulary) if is_scored else None


def _tokenizer_json(source: Source) -> _Listed:
    document = read_json(source)
    if not isinstance(document, dict) or not isinstance(model := document.get("model"), dict):
        raise DamagedError(source.name, "it is JSON, but has no `model` and so is no tokenizer. Get the file again.")
    tokens = _by_text(model.get("vocab")) or _by_position(model.get("vocab"))
    entries = document.get("added_tokens") or []
    added = [added_token(isinstance(e, dict) and e.get("id"), e) for e in entries] if type(entries) is list else [None]
    if tokens is None or None in added:
        raise UnsupportedError.variant(source.name, "a tokenizer whose tokens are listed like this")
    kind = model.get("type") if isinstance(model.get("type"), str) else "BPE" if "merges" in model else ""
    return _Listed(kind or "", tokens, list(filter(None, added)))


def _vocab_json(source: Source) -> _Listed:
    if json.detect_encoding(source.head(4)) != "utf-8":
        raise DamagedError(source.name, "it has a byte order mark or is UTF-16. Save it as plain UTF-8.")
    if (tokens := _by_text(read_json(source))) is None:
        raise UnsupportedError.variant(source.name, "a vocabulary that is not one mapping of tokens to ids")
    return _Listed("", tokens, [])


def _vocab_txt(source: Source) -> _Listed:
    # As bytes, since only these end a line for the loader, and a token may be any other line separator.
    return _Listed("", enumerate(line.decode(errors="replace") for line in read_whole(source).splitlines()), [])


def _sentencepiece(source: Source) -> _Listed:
    if source.head(1) != _FIRST_PIECE:
        raise UnsupportedError.variant(source.name, "a tokenizer's model that is not SentencePiece's")
    pieces = _SENTENCEPIECE.parse("Model", read_whole(source), source.name).pieces
    return _Listed("SentencePiece", enumerate(piece.text.decode(errors="replace") for piece in pieces), [])


# The first that a folder has gives the ids.
READERS: Mapping[str, Callable[[Source], _Listed]] = {
    "tokenizer.json": _tokenizer_json,
    "vocab.json": _vocab_json,
    "vocab.txt": _vocab_txt,
    **dict.fromkeys(("tokenizer.model", "spiece.model", "spm.model"), _sentencepiece),
    **dict.fromkeys(("sentencepiece.bpe.model", "sentencepiece.model"), _sentencepiece),
}
