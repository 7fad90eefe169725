"""`resize` in a folder, where all that has a row for each token goes together, and the config follows."""

from collections.abc import Mapping
from dataclasses import replace

from ...core.errors import FixRefusedError
from ...core.losses import Loss
from ...core.options import pick
from ...core.rules import Edit
from ...core.text import listed
from ...rules import resize as general
from ..contents import FolderContents
from ..model import Model
from ..training.resizing import resize
from ..training.state import OPTIMIZERS
from ..transformers.sections import Size
from ..transformers.vocabulary import TokenTensor, token_tensors, vocabulary_keys
from .match_config import matched

_SCALES = ("weight_scale", "weight_scale_inv", "SCB", "weight.absmax", "scales")


@general.resize_fix.with_edit()
def resize_fix(
    contents: FolderContents, *, names: list[str], axis: int = 0, size: int, fill: str = "mean"
) -> Edit[FolderContents]:
    axes = dict.fromkeys(pick(contents.tensors, names, None), axis)
    vocabularies = {model.prefix: _vocabulary(model, axes) for model in contents.models}
    axes = {
        m.row_prefix + each.tensor.name: each.axis for m in contents.models for each in vocabularies[m.prefix]
    } | axes
    _require_unscaled(contents, axes)
    edit = resize(contents, axes, size, fill)
    if not edit.changes:
        return edit
    result, changes, losses = edit.contents, list(edit.changes), list(edit.losses)
    for old, new in zip(contents.models, edit.contents.models, strict=True):
        if new is not old and old.config:
            group = vocabularies[old.prefix]
            followed = _with_vocabulary(result, new, group, size) if group else _with_config(contents, old, result, new)
            result = followed.contents
            changes += followed.changes
            losses += followed.losses
    if states := [name for name in OPTIMIZERS if name in contents.companions and not contents.training.optimizer]:
        losses.append(Loss("behaviour", "The fit of {}, which keeps the old shapes: training cannot resume.", states))
    return replace(edit, contents=result, changes=changes, losses=losses)


def _telling_size(model: Model) -> int | None:
    """Its `vocab_size`, if no other size in the config is the same. An axis of that length is then one of tokens."""
    tokens = model.config.get("vocab_size")
    others = (value for key, value in model.config.items() if not key.endswith(("vocab_size", "_token_id")))
    return tokens if type(tokens) is int and tokens not in others else None


def _vocabulary(model: Model, axes: Mapping[str, int]) -> list[TokenTensor]:
    """Those that are being resized along their tokens, and the others that count the same tokens."""
    if model.library != "transformers":
        return []
    known = {each.tensor.name: each for each in token_tensors(model.config, model.weights.tensors)}
    named, tokens = [], _telling_size(model)
    for tensor in model.weights.tensors:
        axis, shape = axes.get(model.row_prefix + tensor.name), tensor.shape or ()
        if axis is None or not -len(shape) <= axis < len(shape):
            continue
        if tensor.name in known:
            named += [known[tensor.name]] * (known[tensor.name].axis == axis % len(shape))
        elif shape[axis] == tokens:
            known[tensor.name] = TokenTensor(tensor, "embedding", axis, Size(("vocab_size",), shape[axis]))
            named.append(known[tensor.name])
    counts = {(each.tokens, each.size and each.size.key) for each in named}
    return [each for each in known.values() if (each.tokens, each.size and each.size.key) in counts]


def _require_unscaled(contents: FolderContents, axes: Mapping[str, int]) -> None:
    modules = {name.removesuffix("weight"): name for name in axes}
    if scaled := [name for module, name in modules.items() if any(module + s in contents.by_name for s in _SCALES)]:
        raise FixRefusedError(f"the scales of the quantised {listed(scaled)} cannot follow. Apply dequantize first.")


def _with_vocabulary(contents: FolderContents, model: Model, group: list[TokenTensor], size: int) -> Edit:
    """A key follows once all that it counts have the new size. Until then, the checks say what is left."""
    now = token_tensors(model.config, model.weights.tensors)
    behind = {each.size.key for each in now if each.size and each.tokens != size}
    sizes = [each.size for each in group if each.size and each.size.key not in behind and each.size.value != size]
    old = {key: each.value for each in sizes for key in vocabulary_keys(model.config, each)}
    changes = [f"Set {'.'.join(key)} in {model.config_name} from {value:,} to {size:,}." for key, value in old.items()]
    if not any(each.size for each in group):
        changes.append(f"Left {model.config_name} as it is: none of its keys is known to count these tokens.")
    tokens = _telling_size(model) if ("vocab_size",) in old else None
    left = [model.row_prefix + tensor.name for tensor in model.weights.tensors if tokens in (tensor.shape or ())]
    wording = f"Perhaps the fit of {{}}, still {tokens} long. If that is one entry for each token, resize it too."
    losses = [Loss("behaviour", wording, left)] if left else []
    return Edit(contents.with_keys(model.config_name, dict.fromkeys(old, size)) if old else contents, changes, losses)


def _with_config(before: FolderContents, old: Model, after: FolderContents, new: Model) -> Edit:
    """Only a config that fitted before follows, so that nothing else is decided on the way."""
    try:
        return Edit(after) if matched(before, old).changes else matched(after, new)
    except FixRefusedError as error:
        return Edit(after, [f"Left {new.config_name} as it is: {error}"])
