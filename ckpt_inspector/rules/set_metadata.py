"""What `set-metadata` means in every format that has it. Where a key is kept, and in what type, is the format's."""

import json
import math
from typing import Annotated

from ..core.capabilities import HasHeaderMetadata, settable_key
from ..core.contents import Contents
from ..core.errors import FixRefusedError, OptionError
from ..core.findings import Fix
from ..core.losses import Loss
from ..core.options import Help, JsonValue
from ..core.rules import Edit, remedy
from ..core.text import listed

_MOST_ITEMS = 16  # of a list that is edited in a line of a form


@remedy(
    "set-metadata",
    "Set metadata",
    "Sets one key of the metadata. A safetensors header holds only text, so another value is stored there as its JSON.",
    "review",
    is_abstract=True,
    topic="Release and file",
)
def set_metadata_fix(
    contents: Contents,
    *,
    key: Annotated[
        str, Help("The key. In a model's folder, FILE:KEY is one of a JSON file, as config.json:use_cache.")
    ],
    value: Annotated[JsonValue, Help("Its new value.")],
) -> Edit:
    raise NotImplementedError


def with_header_key(weights: Contents, key: str, value: JsonValue, prefix: str = "") -> Edit:
    """With the key set in the header of every file. `prefix` goes before their names in the report."""
    if not isinstance(weights, HasHeaderMetadata):
        raise FixRefusedError(f"{prefix}{weights.name} has no header for metadata. Apply reshard first.")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    try:
        (key + text).encode()
    except UnicodeEncodeError:
        raise OptionError("the key and the value must be text that UTF-8 can hold.") from None
    before = {name: (entries or {}).get(key) for name, entries in weights.header_metadata.items()}
    if not (files := [prefix + name for name, old in before.items() if old != text]):
        return Edit(weights)
    is_replaced = any(old not in (None, text) for old in before.values())
    losses = [Loss("metadata", "The former value of {}.", [key])] if is_replaced else []
    return Edit(weights.with_header_metadata({key: text}), [f"Set {key} to {text!r} in {listed(files)}."], losses)


def proposal_for(contents: Contents, name: str) -> Fix | None:
    """The fix that sets a key of `ckpt.metadata`, filled in with its present value. None if that cannot be set."""
    value = contents.plain_values.get(name)
    items = value if isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS else [value]
    is_plain = all(isinstance(x, str | int | None) or (isinstance(x, float) and math.isfinite(x)) for x in items)
    key = settable_key(contents, name) if is_plain else None
    return None if key is None else set_metadata_fix.propose(key=key, value=value)
