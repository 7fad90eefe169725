"""`cast` in a folder, where the config follows: Transformers 5 casts the weights to the type that it names."""

from collections import Counter
from dataclasses import replace

from ...core.dtypes import is_float
from ...core.rules import Edit
from ...rules import cast as general
from ..contents import FolderContents
from ..model import Model

_KEYS = ("dtype", "torch_dtype")


@general.cast_fix.with_edit()
def _cast(
    contents: FolderContents, *, names: list[str] | None = None, match: str | None = None, dtype: str
) -> Edit[FolderContents]:
    edit = general.cast_fix.edit(contents, names=names, match=match, dtype=dtype)
    result, changes = edit.contents, list(edit.changes)
    for old, new in zip(contents.models, edit.contents.models, strict=True):
        if new is not old and new.library == "transformers" and _main_type(new) == dtype:
            homes = [((), new.config), *(((key,), each) for key, each in new.config.items() if key.endswith("_config"))]
            keys = [
                (*home, key)
                for home, config in homes
                for key in _KEYS
                if isinstance(config, dict) and config.get(key) in general.FLOATS and config[key] != dtype
            ]
            result = result.with_keys(new.config_name, dict.fromkeys(keys, dtype)) if keys else result
            changes += (f"Set {'.'.join(key)} in {new.config_name} to {dtype}." for key in keys)
    return replace(edit, contents=result, changes=changes)


def _main_type(model: Model) -> str | None:
    """That of most of its floating-point numbers."""
    counts = Counter[str]()
    for tensor in model.weights.tensors:
        if tensor.dtype and is_float(tensor.dtype):
            counts[tensor.dtype] += tensor.size or 0
    return max(counts, key=counts.__getitem__, default=None)
