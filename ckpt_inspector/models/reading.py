"""Reads a model's folder: each model's weights with their own format, and the list of all other files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core.damage import Attempts
from ..core.errors import OptionError, SeveralCheckpointsError, UnreadableError
from ..core.folder import Folder
from ..core.format import HEAD_BYTES, Format
from ..core.text import listed
from ..wire.impostors import genuine
from . import layout
from .companions import gather
from .contents import FolderContents
from .documents import parsed
from .layout import MODULE_LIST, PIPELINE_INDEX, Choice
from .model import Model
from .prefixes import joined_rows
from .training.reading import read_state
from .training.state import TrainingState
from .weight_files.spare import without_spare_entries


def read(
    formats: Sequence[Format], folder: Folder, entry: str, variant: str = "", slots: bool = True, **options: Any
) -> FolderContents:
    """`entry` is a file of the weights, or the index that names the models' subfolders. `options` are the weights'."""
    index_name = entry if entry in (PIPELINE_INDEX, MODULE_LIST) else ""
    models, damage = list[Model](), list[UnreadableError]()
    if index_name:
        chosen = chosen_components(folder, index_name, variant)
        folder.expect(prefix + choice.entry for prefix, choice in chosen.items())
    else:
        chosen = {"": layout.by_name(entry) or Choice(layout.library_of(folder) or "transformers", entry)}
    for prefix, choice in chosen.items():
        try:
            models.append(_read_model(formats, folder, prefix, choice, options))
        except UnreadableError as error:
            damage.append(error)
    if not models:
        raise damage[0]
    if index_name == PIPELINE_INDEX or len(chosen) > 1:
        models = [replace(model, row_prefix=model.prefix) for model in models]
    weights = [model.prefix + name for model in models for name in model.weights.members]
    lists = [name for name in (PIPELINE_INDEX, MODULE_LIST) if name in folder.names()]
    components = [component for name in lists for component in layout.components_in(folder, name)]
    entries = [prefix + choice.entry for prefix, choice in chosen.items()]
    model_type = None if index_name else models[0].config.get("model_type")
    found = gather(folder, {*weights, *entries}, components, model_type)
    state = TrainingState()
    if not index_name:
        state = read_state(folder, found.files, models[0], lambda name: format_of(formats, folder, name))
    return FolderContents(
        name=index_name or models[0].weights.name,
        members=tuple(sorted([*weights, *found.files], key=lambda name: name != index_name)),
        tensors=joined_rows([(model.row_prefix, model.weights.tensors) for model in models]),
        damage=(*damage, *(error for model in models for error in model.weights.damage)),
        models=tuple(models),
        companions=found.files,
        formats=formats,
        index_name=index_name,
        asked_variant=variant,
        left_out=found.left_out,
        training=state,
        lists_slots=slots,
    )


def chosen_components(folder: Folder, index_name: str, variant: str) -> dict[str, Choice]:
    """The weights of each component, by its prefix. As in Diffusers, a variant applies where a component has it."""
    found = layout.component_weights(folder, index_name, variant)
    if not found:
        cause = "none of the components that it names has its weights here. Copy the whole folder."
        raise UnreadableError(folder.path(index_name), cause)
    if variant and not any(variant in choices for choices in found.values()):
        raise _no_such_variant(folder, variant, {name for choices in found.values() for name in choices})
    return {
        f"{name}/": choices.get(variant) or chosen(folder.enter(name), choices, "") for name, choices in found.items()
    }


def chosen(folder: Folder, choices: Mapping[str, Choice], variant: str) -> Choice:
    """The weights of this variant. With none asked for, a folder that has only one variant means that."""
    if variant in choices:
        return choices[variant]
    if variant:
        raise _no_such_variant(folder, variant, set(choices))
    if len(choices) > 1:
        message = f"its weights come only in variants. Open it with variant= one of {listed(sorted(choices))}."
        raise SeveralCheckpointsError(
            f"{folder.path()}: {message}", tuple(folder.path(c.entry) for c in choices.values())
        )
    return next(iter(choices.values()))


def _no_such_variant(folder: Folder, variant: str, known: set[str]) -> OptionError:
    has = listed(sorted(known - {""})) or "none"
    return OptionError(f"{folder.path()}: there are no weights of the variant {variant!r}. It has {has}.")


def format_of(formats: Sequence[Format], folder: Folder, name: str) -> Format:
    """By the file's content or, where that is damaged, by its name."""
    source = genuine(folder.open(name))
    head = source.head(HEAD_BYTES)

    def fit(format: Format) -> tuple[int, bool]:
        return format.probe(source, head), any(ending in name for ending in format.files.endings("weights"))

    return max(formats, key=fit)


def _read_model(
    formats: Sequence[Format], folder: Folder, prefix: str, choice: Choice, options: Mapping[str, Any]
) -> Model:
    home = folder.enter(prefix.rstrip("/")) if prefix else folder
    format, config_name = format_of(formats, home, choice.entry), layout.CONFIG_OF[choice.library]
    config = Attempts()(lambda name: parsed(home.open(name)), config_name)
    model = Model(
        library=choice.library,
        format=format,
        weights=format.read(home, choice.entry, **options),
        config_name=prefix + config_name,
        config=config if isinstance(config, dict) else {},
        prefix=prefix,
        variant=choice.variant,
    )
    return without_spare_entries(model)
