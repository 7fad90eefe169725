"""A Transformers, PEFT or Diffusers folder is one row, which stands for several files that look like checkpoints."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ..core.errors import SeveralCheckpointsError
from ..core.folder import Folder
from ..editing.state import State
from ..loading.model_folders import CONFIGS, INDEXES, entry_of
from ..models import layout
from ..models.companions import NOT_THE_MODELS, gather, is_named_like_weights
from ..models.contents import FolderContents
from .found import Found, Mirrored, Wanted, is_asked_for

OTHERS = "other-checkpoints"

M = TypeVar("M", bound=Mirrored)


def model_in(folder: Folder, names: Sequence[str], wanted: Wanted) -> Found | None:
    """Reads only configs. Its `members` are all the files that an export would carry."""
    if not any(name in CONFIGS for name in names) or (entry := _entry(folder, wanted)) is None:
        return None
    components = [each for index in INDEXES if index in names for each in layout.components_in(folder, index)]
    members = tuple(gather(folder, (), components).files)

    def is_own(name: str) -> bool:
        home, _, rest = name.partition("/")
        inner = rest if home in components else name
        is_weights = is_named_like_weights(inner, is_pipeline=entry in INDEXES)
        return is_weights or name == entry or layout.is_training_state(name)

    return Found(str(folder.path(entry)), entry, members=members, stands_for=(entry, *filter(is_own, members)))


def _entry(folder: Folder, wanted: Wanted) -> str | None:
    try:
        entry = entry_of(folder)
    except SeveralCheckpointsError:  # it has only variants, which are copies of each other
        entry = min(choice.entry for choice in layout.weights_in(folder).values())
    if entry is None or wanted is None or is_asked_for(entry, wanted):
        return entry
    if weights := next((name for name in sorted(wanted) if folder.has(name) and layout.choice_for(folder, name)), None):
        return weights
    return entry if any(name in wanted for name in CONFIGS) else None


def without_parts(found: Sequence[M]) -> list[M]:
    """Without what lies below a model's folder and belongs to it, such as the components of a pipeline.

    Any other checkpoint in there keeps its row. The folder's export carries that file as it is, so its own mended
    copy goes into a subfolder.
    """
    parts, carriers = set[str](), dict[str, M]()
    for model in (each for each in found if each.found.is_folder):
        parts.update(map(model.found.path_of, set(model.found.stands_for) - {model.found.entry}))
        carriers |= {model.found.path_of(name): model for name in model.found.members if name != model.found.entry}

    def moved(each: M) -> M:
        if (carrier := carriers.get(each.found.path)) is None:
            return each
        return replace(each, mirror=(*carrier.mirror, OTHERS, *each.mirror[len(carrier.mirror) :]))

    return [moved(each) for each in found if each.found.path not in parts]


def as_mirrored(state: State) -> State:
    """A mirrored tree loses nothing by what a folder's export leaves to other rows, or by hidden files."""
    if not isinstance(contents := state.contents, FolderContents):
        return state
    left_out = {name: reason for name, reason in contents.left_out.items() if reason not in NOT_THE_MODELS}
    return replace(state, contents=replace(contents, left_out=left_out))
