"""Settings that no shape bears out, and that their class may refuse.

Each is a sentence to follow the file's name. None is an error: other releases declare other things, and enforce fewer.
"""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.text import listed
from .declarations import Family, declarations, release_of

Settings = Mapping[str, Any]

_NUMBER = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_TEXT_KEY = re.compile(r"^_|version|name|revision|token$")
_ACTIVATION_KEYS = ("act_fn", "hidden_act", "hidden_activation", "activation_function")
_ACTIVATION = re.compile(r"[a-z][a-z\d_-]*")
_RATE_KEY = re.compile(r"(^|_)(dropout(_prob|_rate)?|pdrop)$")
_ROPE_KEYS = ("rope_parameters", "rope_scaling")
_ROPE_NEEDS = {
    **dict.fromkeys(("linear", "dynamic", "yarn"), ("factor",)),
    "longrope": ("short_factor", "long_factor"),
    "llama3": ("factor", "low_freq_factor", "high_freq_factor"),
}


def slips(document: object, family: Family, class_name: object = None) -> Iterator[str]:
    settings = document if isinstance(document, dict) else {}
    faults = [*_misfits(settings, family, class_name), *_lacking_rope_keys(settings), *_too_few_beams(settings)]
    return (f"{fault}. Whether yours takes that was not checked." for fault in faults)


def _misfits(settings: Settings, family: Family, class_name: object) -> Iterator[str]:
    values = dict(settings)
    for home, section in settings.items():
        if isinstance(section, dict):
            values |= {f"{home}.{key}": value for key, value in section.items()}
    wanted = {key: "a rate from 0 to 1" for key in filter(_RATE_KEY.search, settings) if _is_no_rate(key, values[key])}
    for declaration in declarations(family, class_name):
        if declaration.key in values and (words := declaration.wanted_instead_of(values[declaration.key])):
            wanted.setdefault(declaration.key, words)
    for key, words in _odd_texts(settings):
        wanted.setdefault(key, words)
    for key, words in wanted.items():
        shown = textwrap.shorten(json.dumps(values[key]), 60)
        yield f"the value of {key} is {shown}, where {release_of(family)} expects {words}"


def _odd_texts(settings: Settings) -> Iterator[tuple[str, str]]:
    """Classes also read keys that they do not declare, such as those of older releases."""
    for key, value in settings.items():
        if not isinstance(value, str) or _TEXT_KEY.search(key):
            continue
        if _NUMBER.fullmatch(value):
            yield key, "numbers without quotes"
        elif key in _ACTIVATION_KEYS and not _ACTIVATION.fullmatch(value):
            yield key, "activations as one word in lower case"


def _is_no_rate(key: str, value: object) -> bool:
    if value is None:
        return key != "classifier_dropout"  # which then takes the rate of the other layers
    return not (isinstance(value, int | float) and 0 <= value <= 1)


def _lacking_rope_keys(settings: Settings) -> Iterator[str]:
    for home in _ROPE_KEYS:
        if isinstance(rope := settings.get(home), dict):
            kind = str(rope.get("rope_type", rope.get("type")))
            if lacking := [key for key in _ROPE_NEEDS.get(kind, ()) if key not in rope]:
                yield f"{home} lacks {listed(lacking)}, which {release_of('config')} needs for {kind}"


def _too_few_beams(settings: Settings) -> Iterator[str]:
    sequences, beams = settings.get("num_return_sequences"), settings.get("num_beams") or 1
    if type(sequences) is type(beams) is int and sequences > beams and (beams > 1 or not settings.get("do_sample")):
        yield f"num_return_sequences is above num_beams, and {release_of('generation')} takes that only to sample"
