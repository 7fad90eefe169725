"""`reshard`, for each model of a folder."""

import sys
from dataclasses import replace

from ...core.capabilities import HasHeaderMetadata, HasShardWriter, portable_form
from ...core.contents import Contents
from ...core.errors import FixRefusedError
from ...core.findings import Safety
from ...core.format import Format
from ...core.losses import Loss
from ...core.rules import Edit
from ...core.sizes import ByteSize
from ...core.text import listed
from ...rules.reshard import USUAL_SIZE, layout_change, require_whole, reshard_fix, shard_groups
from ...wire.shard_rules import offers
from .. import layout
from ..contents import FolderContents
from ..model import Model
from ..weight_files.rivals import hidden_by, rivals_of, with_same_values
from ..weight_files.spare import tied_copies
from .metadata import FORMAT_KEY, KNOWN_FORMATS


@reshard_fix.with_edit()
def _reshard(
    contents: FolderContents, *, max_size: ByteSize = USUAL_SIZE, keep_variant: bool = True
) -> Edit[FolderContents]:
    changes, losses = list[str](), list[Loss]()
    safety: Safety = "safe"
    for model in contents.models:
        variant = model.variant if keep_variant and model.library != "peft" else ""
        is_doubted = any(fix.safety != "safe" for fix in offers(model.weights))
        if variant != model.variant or is_doubted or hidden_by(contents, model):
            safety = "review"  # which weights are the model's was a choice
        try:
            edit = _resharded(contents, model, max_size, variant)
        except FixRefusedError as error:
            raise FixRefusedError(f"in {model.prefix}: {error}" if model.prefix else error) from None
        contents = edit.contents
        changes += edit.changes
        losses += (loss for loss in edit.losses if loss.names)
    return Edit(contents, changes, losses, safety)


def _resharded(contents: FolderContents, model: Model, max_size: int, variant: str) -> Edit[FolderContents]:
    require_whole(model.weights)
    usual = next(name for name in layout.WEIGHTS_OF[model.library] if name.endswith(".safetensors"))
    whole, copies = layout.with_variant(usual, variant), tied_copies(model)
    format, weights = _as_safetensors(contents, model, whole, set(copies))
    groups = shard_groups(weights.tensors, sys.maxsize if model.library == "peft" else max_size)
    assert isinstance(weights, HasShardWriter)
    weights = weights.in_shards(whole, groups, model.weights)
    assert isinstance(weights, HasHeaderMetadata)
    if any((entries or {}).get(FORMAT_KEY) not in KNOWN_FORMATS for entries in weights.header_metadata.values()):
        weights = weights.with_header_metadata({FORMAT_KEY: "pt"})

    rivals = [model.prefix + name for name in rivals_of(contents, model, variant)]
    result = with_same_values(contents, model, weights, format).without_companions(rivals)
    models = (replace(each, variant=variant) if each.prefix == model.prefix else each for each in result.models)
    superseded = {*result.superseded, *(model.prefix + name for name in model.weights.members)}
    result = replace(result, models=tuple(models), superseded=superseded)
    changes = [layout_change(weights, len(groups), model.prefix)]
    if model.library == "peft":
        changes.append("An adapter stays in one file whatever its size, since PEFT reads no shards.")
    if "transformers_weights" in model.config:
        result = result.with_keys(model.config_name, {}, [("transformers_weights",)])
        changes.append(f"Removed transformers_weights from {model.config_name}, since the weights have the usual name.")
    tied = [model.row_prefix + name for name in copies]
    losses = [
        Loss("tensor", "The names {}, which Transformers ties to the token embedding again when it loads.", tied),
        Loss("file", "The files {}, which the library could load in place of the new ones.", rivals),
    ]
    return Edit(result, changes, losses)


def _as_safetensors(contents: FolderContents, model: Model, name: str, spare: set[str]) -> tuple[Format, Contents]:
    if isinstance(model.weights, HasShardWriter):
        return model.format, model.weights
    [(format, converter)] = (
        (format, converter)
        for format in contents.formats
        for converter in format.converters
        if name.endswith(converter.suffixes)
    )
    source, _ = portable_form(model.weights)
    tensors = [tensor for tensor in source.tensors if tensor.name not in spare]
    if unfit := [f"{tensor.name} ({tensor.dtype})" for tensor in tensors if not converter.accepts(tensor.dtype or "")]:
        raise FixRefusedError(f"{converter.title} has no type for {listed(unfit)}.")
    return format, replace(converter.contents(name, tensors, source), members=model.weights.members)
