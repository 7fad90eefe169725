"""Tells when a folder, a config or a file of weights stands for a Transformers, PEFT or Diffusers folder."""

from dataclasses import replace

from ..core.errors import UnreadableError
from ..core.folder import Folder
from ..core.text import listed
from ..models import layout
from ..models.layout import ADAPTER_CONFIG, CONFIG, MODULE_LIST, PIPELINE_INDEX
from ..models.libraries import LIBRARIES
from ..models.reading import chosen, chosen_components, format_of
from ..models.training.state import OPTIMIZERS
from ..registry import FOLDER_FORMATS, WEIGHT_FORMATS
from ..wire.archive import Archive
from ..wire.documents import decode
from .origin import Origin

INDEXES = (PIPELINE_INDEX, MODULE_LIST)
CONFIGS = (CONFIG, ADAPTER_CONFIG, *INDEXES)


def entry_of(folder: Folder, config: str = "", variant: str = "") -> str | None:
    """The file that opens the model of a folder, or of one `config` in it: its weights, or one of `INDEXES`."""
    layout.ask_for_usual_names(folder, variant)

    def has_components(index_name: str) -> bool:
        is_meant = config in ("", index_name) and layout.holds(folder, index_name)
        return is_meant and bool(layout.component_weights(folder, index_name, variant))

    if has_components(PIPELINE_INDEX):
        return PIPELINE_INDEX
    named = [library for library, name in layout.CONFIG_OF.items() if name == config or config in ("", MODULE_LIST)]
    if choices := layout.weights_in(folder, named):
        return chosen(folder, choices, variant).entry
    return MODULE_LIST if has_components(MODULE_LIST) else None


def refuse_config_alone(folder: Folder, config: str = "") -> None:
    """For a folder, or one `config` in it, for which no weights were found."""
    if layout.holds(folder, PIPELINE_INDEX) and config in ("", PIPELINE_INDEX):
        chosen_components(folder, PIPELINE_INDEX, "")  # which raises, since none has weights
    if library := layout.library_of(folder, config):
        names = listed(layout.WEIGHTS_OF[library])
        raise UnreadableError(
            folder.path(),
            f"it has the {layout.CONFIG_OF[library]} of a {LIBRARIES[library].title} model, but no weights: "
            f"{names} are all absent. Copy or download the weights into it.",
        )


def cached_snapshot(folder: Folder) -> Folder:
    """Of a repository in Hugging Face's cache, the revision that refs/main names. Any other folder stays as it is."""
    subfolders = set(folder.subfolders())
    if "snapshots" not in subfolders or not subfolders & {"refs", "blobs"}:
        return folder
    snapshots = folder.enter("snapshots")
    main = decode(folder.open("refs/main").head(256)).strip() if folder.has("refs/main") else ""
    revisions = [main] if main in snapshots.subfolders() else snapshots.subfolders()
    return snapshots.enter(revisions[0]) if len(revisions) == 1 else snapshots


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


def implied_options(origin: Origin, given: str) -> dict[str, bool]:
    """Whoever names the weights' own file gets their rows, and not those of the optimizer beside it."""
    is_of_weights = origin.format in FOLDER_FORMATS.values() and (given == origin.entry or layout.by_name(given))
    return {"slots": False} if is_of_weights and any(layout.holds(origin.folder, name) for name in OPTIMIZERS) else {}


def of_its_variant(origin: Origin, variant: str) -> Origin:
    """A variant that is asked for counts, even where a file of another was named."""
    choice = layout.by_name(origin.entry)
    if not (variant and choice and choice.variant != variant and origin.format in FOLDER_FORMATS.values()):
        return origin
    layout.ask_for_usual_names(origin.folder, variant)
    entry = chosen(origin.folder, layout.choices(origin.folder, choice.library), variant).entry
    return replace(origin, format=FOLDER_FORMATS[format_of(WEIGHT_FORMATS, origin.folder, entry).name], entry=entry)
