"""Tells when a folder, a config or a file of weights stands for a Transformers, PEFT or Diffusers folder."""

from dataclasses import replace

from ..core.folder import Folder
from ..models import layout
from ..models.layout import ADAPTER_CONFIG, CONFIG, MODULE_LIST, PIPELINE_INDEX
from ..models.reading import chosen, chosen_components, format_of
from ..registry import FOLDER_FORMATS, WEIGHT_FORMATS
from ..wire.archive import Archive
from .origin import Origin

INDEXES = (PIPELINE_INDEX, MODULE_LIST)
CONFIGS = (CONFIG, ADAPTER_CONFIG, *INDEXES)


def entry_of(folder: Folder, config: str = "", variant: str = "") -> str | None:
    """The file that opens the model of a folder, or of one `config` in it: its weights, or one of `INDEXES`."""
    names = folder.names()
    if PIPELINE_INDEX in names and config in ("", PIPELINE_INDEX) and layout.component_weights(folder, PIPELINE_INDEX):
        return PIPELINE_INDEX
    named = [library for library, name in layout.CONFIG_OF.items() if name == config or config in ("", MODULE_LIST)]
    if choices := layout.weights_in(folder, named):
        return chosen(folder, choices, variant).entry
    if MODULE_LIST in names and config in ("", MODULE_LIST) and layout.component_weights(folder, MODULE_LIST):
        return MODULE_LIST
    return None


def origin_of_index(folder: Folder, index_name: str, archive: Archive | None, variant: str = "") -> Origin:
    """Its format is named after that of the first component's weights."""
    prefix, choice = next(iter(chosen_components(folder, index_name, variant).items()))
    format = format_of(WEIGHT_FORMATS, folder, prefix + choice.entry)
    return Origin(FOLDER_FORMATS[format.name], folder, index_name, archive)


def with_its_folder(origin: Origin) -> Origin:
    """Weights that lie beside their library's config open with it, and with all their other companions."""
    if origin.format in WEIGHT_FORMATS and layout.choice_for(origin.folder, origin.entry):
        return replace(origin, format=FOLDER_FORMATS[origin.format.name])
    return origin
