"""`dequantize`: FP8 weights and their scales become plain weights."""

import numpy as np

from ...analysis.fp8 import dequantised, factors
from ...core.dtypes import float_format, numpy_dtype
from ...core.errors import FixRefusedError
from ...core.losses import Loss
from ...core.rules import Edit
from ...core.tensor import Tensor
from ...core.text import counted, format_bytes, listed
from ...rules import dequantize as general
from ...rules.reshard import require_whole
from ..contents import FolderContents
from ..model import Model
from ..quantisation import Pair, Quantisation
from ..transformers.sections import Section

_TYPE_KEYS = ("dtype", "torch_dtype")


@general.dequantize_fix.with_edit(
    explanation="Multiplies all FP8 weights by their scales, which are for a block, a channel or a tensor, and stores "
    "them as plain weights. The config follows. Any other scheme is refused."
)
def dequantize_fix(
    contents: FolderContents, *, names: list[str] | None = None, match: str | None = None, dtype: str | None = None
) -> Edit[FolderContents]:
    if names is not None or match is not None:
        raise FixRefusedError("the config describes all FP8 weights together. Leave out `names` and `match`.")
    changes, losses = list[str](), list[Loss]()
    for model in contents.models:
        quantisation = Quantisation(model)
        if not (quantisation.declared or quantisation.pairs or quantisation.other_scheme or quantisation.unscaled):
            continue
        if reason := obstacle(quantisation):
            raise FixRefusedError(f"in {model.prefix}: {reason}" if model.prefix else reason)
        stated = (model.config[key] for key in _TYPE_KEYS if model.config.get(key) in general.TYPES)
        wanted = dtype or next(stated, "bfloat16")
        for step in (_with_plain_weights, _with_plain_config):
            edit = step(contents, quantisation, wanted)
            contents = edit.contents
            changes += edit.changes
            losses += edit.losses
    return Edit(contents, changes, losses)


def obstacle(quantisation: Quantisation) -> str:
    """Why the plain weights cannot be worked out, if they cannot."""
    if scheme := quantisation.other_scheme:
        return f"it is quantised with {scheme}, and only FP8 with scales is undone here. Use the library that made it."
    try:
        require_whole(quantisation.model.weights)
    except FixRefusedError as error:
        return str(error)
    if unscaled := quantisation.unscaled:
        return f"the FP8 weights {listed(unscaled)} have no scales. If they were stored without any, use cast."
    if misfits := [pair for pair in quantisation.pairs if pair.block is None]:
        return misfit(quantisation, misfits)
    if stray := quantisation.stray_scales:
        return f"the scales {listed(stray)} belong to no FP8 weight, so it is unknown whether they were applied."
    return ""


def misfit(quantisation: Quantisation, pairs: list[Pair]) -> str:
    weight, scale, _ = pairs[0]
    block = quantisation.block
    way = f"in blocks of {block[0]} x {block[1]}" if block else "as a whole or by channels"
    others = f" The same goes for {counted(len(pairs) - 1, 'other weight')}." if pairs[1:] else ""
    return (
        f"{scale.name} is {scale.dtype} of shape {list(scale.shape or ())}, which does not scale a weight of shape "
        f"{list(weight.shape or ())} {way}.{others} Check quantization_config.weight_block_size in the config."
    )


def _with_plain_weights(contents: FolderContents, quantisation: Quantisation, dtype: str) -> Edit[FolderContents]:
    model, pairs = quantisation.model, quantisation.pairs
    if not pairs:
        return Edit(contents)
    plain = {pair.weight.name: _plain(pair, dtype) for pair in pairs}
    if overflowing := [pair.weight.name for pair in pairs if _overflows(pair, plain[pair.weight.name])]:
        raise FixRefusedError(f"{listed(overflowing)} would overflow {dtype}. Choose another type.")
    scales = [pair.scale.name for pair in pairs] + quantisation.runtime_scales
    weights = model.weights.with_values(plain).without(set(scales))
    before, after = (format_bytes(sum(t.nbytes or 0 for t in each.tensors)) for each in (model.weights, weights))
    where = f" in {model.prefix}" if model.prefix else ""
    changes = [f"Dequantized {counted(len(pairs), 'FP8 weight')}{where} to {dtype}: {after} in place of {before}."]
    if not quantisation.declared and (block := quantisation.block):
        changes.append(f"No config states the blocks. By the shapes of the scales they are {block[0]} x {block[1]}.")
    losses = [Loss("tensor", "The scales {}, which plain weights do not need.", (model.row_prefix + n for n in scales))]
    if dtype != "float32":
        losses.append(Loss("precision", "Precision in {}.", (model.row_prefix + name for name in plain)))
    return Edit(contents.with_weights(model, weights), changes, losses)


def _plain(pair: Pair, dtype: str) -> Tensor:
    assert pair.block
    values = dequantised(pair.weight, pair.scale, pair.block, dtype)
    return Tensor(name=pair.weight.name, shape=pair.weight.shape, dtype=dtype, data=values)


def _overflows(pair: Pair, plain: Tensor) -> bool:
    """Only float16 has less range than the products. The scales alone nearly always rule an overflow out."""
    if plain.dtype != "float16":
        return False
    most = float(float_format(pair.weight.parts()[2]).max) * float(np.abs(factors(pair.scale)).max(initial=0))
    if most <= float(float_format("float16").max):
        return False
    return any(np.isinf(np.frombuffer(chunk, numpy_dtype("float16"))).any() for chunk in plain.dense().chunks())


def _with_plain_config(contents: FolderContents, quantisation: Quantisation, dtype: str) -> Edit[FolderContents]:
    model = quantisation.model
    types = _type_keys(model, dtype) if quantisation.pairs else {}
    if not (types or quantisation.declared):
        return Edit(contents)
    changes = [f"Removed {'.'.join(path)} from {model.config_name}." for path in quantisation.declared]
    changes += [f"Set {'.'.join(path)} to {dtype} in {model.config_name}." for path in types]
    return Edit(contents.with_keys(model.config_name, types, quantisation.declared), changes)


def _type_keys(model: Model, dtype: str) -> dict[tuple[str, ...], str]:
    """Transformers 5 casts the weights to these, so one that stayed would undo the choice."""
    if model.library != "transformers":
        return {}
    stated = {
        (*section.path, key): section.values[key]
        for section in Section((), model.config).walk()
        for key in _TYPE_KEYS
        if section.values.get(key) is not None
    }
    return {path: dtype for path, old in stated.items() if old != dtype} if stated else {("dtype",): dtype}
