"""The fix `match-config`. Each library has its own way to make a config follow the weights."""

from collections.abc import Callable

from ...core.losses import Loss
from ...core.rules import Edit, remedy
from ..adapters.mending import match_adapter
from ..contents import FolderContents
from ..diffusers.matching import match_diffusers
from ..libraries import Library
from ..model import Model
from ..transformers.matching import match_transformers

_MATCHERS: dict[Library, Callable[[FolderContents, Model], Edit[FolderContents]]] = {
    "transformers": match_transformers,
    "peft": match_adapter,
    "diffusers": match_diffusers,
}


def matched(contents: FolderContents, model: Model) -> Edit[FolderContents]:
    """With this one model's config following its weights."""
    can_follow = model.config and model.library in _MATCHERS
    return _MATCHERS[model.library](contents, model) if can_follow else Edit(contents)


@remedy(
    "match-config",
    "Make the config follow the weights",
    "Sets each key of the config that the weights contradict, and those that depend on it, such as the labels' names. "
    "The rest of the file stays as it is. It takes the weights to be right, and cannot restore a setting that changes "
    "no shape.",
    "review",
    topic="Release and file",
)
def match_config(contents: FolderContents) -> Edit[FolderContents]:
    changes, losses, is_lossy = list[str](), list[Loss](), False
    for index in range(len(contents.models)):
        edit = matched(contents, contents.models[index])
        contents, is_lossy = edit.contents, is_lossy or edit.safety == "lossy"
        changes += edit.changes
        losses += edit.losses
    return Edit(contents, changes, losses, "lossy" if is_lossy else None)
