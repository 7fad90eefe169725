"""What people call a checkpoint."""

import os
import re
from pathlib import Path, PurePath

from ..editing.state import State
from ..loading import file_names
from ..models.contents import FolderContents
from ..storage.url import is_url, shown

# The Hugging Face cache keeps a repository as models--owner--name, and each revision under its hash.
_IN_CACHE = re.compile(
    r"(?:^|/)(?:models|datasets|spaces)--(?P<repository>[^/]+)/(?:snapshots/[^/]+|blobs)(?P<rest>/.*|$)"
)


def title_of(state: State) -> str:
    """Its main file's name. All models' folders have the same few of those, so they go by their own."""
    if not isinstance(state.contents, FolderContents):
        return state.name
    origin = state.origin
    path = shown(origin.folder.path())
    path = path.rstrip("/") if is_url(path) else Path(os.path.abspath(path)).as_posix()  # noqa: PTH100 - keeps links
    if cached := _IN_CACHE.search(path):
        return cached["repository"].replace("--", "/") + cached["rest"]
    name = path.rpartition("/")[2]
    return (file_names.ARCHIVE.sub("", name) if origin.archive else name) or state.name


def is_in_hub_cache(folder: PurePath) -> bool:
    return _IN_CACHE.search(folder.as_posix()) is not None
