"""What `match-config` does for a Diffusers model."""

import json

from ...core.errors import FixRefusedError
from ...core.rules import Edit
from ..contents import FolderContents
from ..model import Model
from .readings import Reading, is_comparable, readings


def disagreements(model: Model) -> list[Reading]:
    return [each for each in readings(model) if each.is_sure and not each.agrees] if is_comparable(model) else []


def can_match(found: list[Reading]) -> bool:
    """Half a match would leave a config that contradicts itself."""
    return not any(each.wording for each in found)


def match_diffusers(contents: FolderContents, model: Model) -> Edit[FolderContents]:
    found = disagreements(model)
    if not can_match(found):
        key = next(each.key for each in found if each.wording)
        raise FixRefusedError(f"the weights do not tell which value {key} in {model.config_name} needs.")
    if not found:
        return Edit(contents)
    changes = [
        f"Set {each.key} in {model.config_name} from {json.dumps(each.said)} to {json.dumps(each.value)}."
        for each in found
    ]
    return Edit(contents.with_keys(model.config_name, {(each.key,): each.value for each in found}), changes)
