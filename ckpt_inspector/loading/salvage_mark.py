"""The file beside a salvaged export that says it is partial. Without it, what is left would look whole."""

import hashlib
import json
from dataclasses import replace

from ..core.contents import Contents, Output, Salvage
from ..core.errors import UnreadableError
from ..core.folder import Folder
from ..wire.documents import read_json

SUFFIX = ".salvaged"


def mark_output(contents: Contents, salvage: Salvage, entry: str) -> Output:
    """The mark for `contents`, whose first file is `entry`."""
    document = {"causes": salvage.causes, "lost": salvage.lost, "tensors": _fingerprint(contents)}
    return Output.of_bytes(entry + SUFFIX, json.dumps(document, indent=2).encode() + b"\n")


def with_mark(contents: Contents, folder: Folder) -> Contents:
    """A mark counts only for the tensors that it was written for, and not for a whole file that took their place."""
    names = set(folder.names()) if folder.is_listed else set()
    for name in (member + SUFFIX for member in contents.members):
        if name in names or ("/" in name and folder.is_listed and folder.has(name)):
            try:
                document = read_json(folder.open(name))
                salvage = Salvage(tuple(map(str, document["causes"])), tuple(map(str, document["lost"])))
                is_ours = document["tensors"] == _fingerprint(contents)
            except (UnreadableError, KeyError, TypeError):
                salvage, is_ours = Salvage((f"{name} would say why, and cannot be read.",), ()), True
            if is_ours:
                return replace(contents, salvage=salvage, members=(*contents.members, name))
    return contents


def _fingerprint(contents: Contents) -> str:
    outline = [sorted((row.name, row.shape) for row in contents.rows if row.stored), contents.graph is not None]
    return hashlib.sha256(json.dumps(outline).encode()).hexdigest()
