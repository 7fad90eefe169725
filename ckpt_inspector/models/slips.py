"""Settings that no shape bears out, and that look mistyped. Only the class knows whether it takes them."""

import re
from collections.abc import Iterator

from ..core.text import listed

_NUMBER = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_TEXT_KEY = re.compile(r"^_|version|name|revision|token$")
_RATE_KEY = re.compile(r"(^|_)(dropout(_prob|_rate)?|pdrop)$")
_ACTIVATION_KEYS = ("act_fn", "hidden_act", "hidden_activation", "activation_function")
_ACTIVATION = re.compile(r"[a-z][a-z\d_-]*")


def slips(config: object) -> Iterator[str]:
    """A sentence for each kind, to follow the file's name."""
    settings = config if isinstance(config, dict) else {}
    texts = {key: value for key, value in settings.items() if isinstance(value, str) and not _TEXT_KEY.search(key)}
    found = {
        "a number in quotes": [key for key, value in texts.items() if _NUMBER.fullmatch(value)],
        "no rate from 0 to 1": [key for key in filter(_RATE_KEY.search, settings) if _is_no_rate(key, settings[key])],
        "not spelt as activations are": [
            key for key in _ACTIVATION_KEYS if key in texts and not _ACTIVATION.fullmatch(texts[key])
        ],
    }
    for fault, keys in found.items():
        if keys:
            yield f"the value of {listed(keys)} is {fault}. Whether its class takes that was not checked."


def _is_no_rate(key: str, value: object) -> bool:
    if value is None:
        return key != "classifier_dropout"  # which then takes the rate of the other layers
    return not (isinstance(value, int | float) and 0 <= value <= 1)
