"""The part of a file that lies under a prefix, as one flat state dict."""

import re
from collections.abc import Collection

from ...wire.pickle.records import Call, Dict
from .file import TorchFile
from .objects import Entries, attributes, by_text
from .records import ORDERED_DICT
from .tree import Node

# The entries of a state dict that are no tensors, and that load_state_dict asks for as they are.
_OWN_STATE = re.compile(r"(?:^|\.)(?:_extra_state|_packed_params\.(?:_packed_params|dtype)|_packed_params)$")


def extracted(file: TorchFile, prefix: str, names: Collection[str]) -> TorchFile:
    pairs: Entries = []
    versions: dict[str, object] = {}
    pending = [file.tree]
    while pending:
        node = pending.pop()
        if node.is_transient or not (node.name.startswith(prefix) or prefix.startswith(node.home)):
            continue
        if node.kind == "tensor" or _OWN_STATE.search(node.label):
            if node.name in names if node.kind == "tensor" else node.name.startswith(prefix):
                pairs.append((node.name.removeprefix(prefix), node.value))
            continue
        pending += reversed(node.children)
        for layer, notes in _versions(node).items():
            if (home := f"{node.home}{layer}." if layer else node.home).startswith(prefix):
                versions[home.removeprefix(prefix).removesuffix(".")] = notes
    state = Dict([("_metadata", Call(ORDERED_DICT, (), entries=list(versions.items())))]) if versions else None
    return file.as_saved(Call(ORDERED_DICT, (), entries=pairs, state=state))


def _versions(node: Node) -> dict[str, object]:
    """By layer. Without its version, a layer takes its entries for those of an old release."""
    if node.kind == "module":
        return {str(layer): notes for layer, notes in node.versions}
    return dict(by_text(attributes(node.value).get("_metadata")))
