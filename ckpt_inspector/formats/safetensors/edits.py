"""`reshard` and `set-metadata`, for weights that have no config."""

from dataclasses import replace

from ...core.options import JsonValue
from ...core.rules import Edit
from ...core.sizes import ByteSize
from ...rules.reshard import USUAL_SIZE, layout_change, require_whole, reshard_fix, shard_groups
from ...rules.set_metadata import set_metadata_fix, with_header_key
from ...wire.shard_index import whole_name, without_variant
from .contents import SafetensorsContents


@reshard_fix.with_edit()
def _reshard(
    contents: SafetensorsContents, *, max_size: ByteSize = USUAL_SIZE, keep_variant: bool = True
) -> Edit[SafetensorsContents]:
    require_whole(contents)
    whole = whole_name(contents.name).removesuffix(".safetensors") + ".safetensors"
    groups = shard_groups(contents.tensors, max_size)
    resharded = contents.in_shards(whole if keep_variant else without_variant(whole), groups, contents)
    return Edit(replace(resharded, superseded=frozenset(contents.members)), [layout_change(resharded, len(groups))])


@set_metadata_fix.with_edit()
def _set_metadata(contents: SafetensorsContents, *, key: str, value: JsonValue) -> Edit[SafetensorsContents]:
    edit = with_header_key(contents, key, value)
    if edit.changes and "format" not in edit.contents.metadata:
        remark = "The metadata has no key format, without which Transformers 4 refuses it. For PyTorch, set that to pt."
        return replace(edit, changes=[*edit.changes, remark])
    return edit
