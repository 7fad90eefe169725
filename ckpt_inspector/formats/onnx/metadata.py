"""`set-metadata`, for a model's own fields and its metadata_props."""

import json
from dataclasses import replace

from ...core.errors import FixRefusedError, OptionError
from ...core.losses import Loss
from ...core.options import JsonValue
from ...core.rules import Edit
from ...rules.set_metadata import set_metadata_fix
from ...wire.protobuf import copied, remove_from
from .contents import OnnxContents

_TEXT_FIELDS = ("producer_name", "producer_version", "domain", "doc_string")
_OF_THE_GRAPH = "graph."


@set_metadata_fix.with_edit(
    explanation="Sets one key of the metadata. ONNX holds only text, so another value is stored as its JSON."
)
def set_onnx_metadata(contents: OnnxContents, *, key: str, value: JsonValue) -> Edit[OnnxContents]:
    """The keys are those of `ckpt.metadata`. A new one goes into the model's metadata_props."""
    if key in ("ir_version", "opset_import"):
        raise FixRefusedError(f"{key} decides what the graph means. Lower it with retarget-version.")
    new = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    try:
        (key + new).encode()
    except UnicodeEncodeError:
        raise OptionError("the key and the value must be text that UTF-8 can hold.") from None
    old = contents.plain_values.get(key)
    if old is not None and str(old) == new:
        return Edit(contents)
    model, inner = copied(contents.model), key.removeprefix(_OF_THE_GRAPH)
    is_listed = any(entry.key == key for entry in model.metadata_props)
    if key == "model_version" and not is_listed:
        if not (new.isascii() and new.isdigit() and len(new) < 20 and int(new) < 1 << 63):
            raise OptionError("model_version must be a whole number from 0 up, within 64 bits.")
        model.model_version = int(new)
    elif key in _TEXT_FIELDS and not is_listed:
        setattr(model, key, new)
    else:
        is_the_graphs = not is_listed and inner != key and any(e.key == inner for e in model.graph.metadata_props)
        entries, name = (model.graph.metadata_props, inner) if is_the_graphs else (model.metadata_props, key)
        remove_from(entries, lambda entry: entry.key == name)
        entries.add(key=name, value=new)
    losses = [] if old is None else [Loss("metadata", "The former value of {}.", [key])]
    return Edit(replace(contents, model=model), [f"Set {key} to {new!r}."], losses)
