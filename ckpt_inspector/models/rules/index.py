"""A model's index against its shards, as each library reads them, and `rebuild-index`."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.contents import Salvage
from ...core.errors import FixRefusedError
from ...core.findings import SAFETIES, Finding, Safety, Severity
from ...core.losses import Loss
from ...core.rules import Edit, Question, Symptom, check
from ...core.target import Target
from ...core.text import listed
from ...wire import shard_rules
from ...wire.shard_index import ShardSet, shard_set_of
from ..contents import FolderContents
from ..lifting import of_model
from ..model import Model
from ..weight_files.loaders import severity_for
from ..weight_files.rivals import hidden_by, with_same_values
from .weight_names import NO_WEIGHTS, switched


def _sharded(contents: FolderContents) -> Iterator[tuple[Model, ShardSet]]:
    """PEFT reads no shards at all, which `weights-name` reports."""
    models = (model for model in contents.models if model.library != "peft")
    return ((model, shards) for model in models if (shards := shard_set_of(model.weights)))


def _finding(model: Model, code: str, severity: Severity, message: str, *subjects: str) -> Finding:
    return of_model(model, Finding(code, severity, message, subjects, shard_rules.offers(model.weights)))


@check("absent-companion", "A library finds shards only through their index.", NO_WEIGHTS)
def _detect_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model, shards in _sharded(contents):
        if shards.is_absent:
            message = f"The index {shards.index_name} is absent, and {model.library.title()} finds no shard without it."
            yield _finding(model, "absent-companion", "error", message, shards.index_name)


@check(
    "index-metadata",
    'An index needs "metadata" beside its "weight_map".',
    Symptom(r"KeyError: 'metadata'", "KeyError: 'metadata'"),
)
def _detect_no_metadata(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model, shards in _sharded(contents):
        if shards.lacks_metadata:
            message = f'The index {shards.index_name} has no object "metadata", which {model.library.title()} demands.'
            yield _finding(model, "index-metadata", "error", message, shards.index_name)


@check(
    "stale-index",
    "An index must name the shard of every tensor. Transformers 4 goes by its list of tensors, and 5 by its files.",
    shard_rules.NO_SUCH_SHARD,
    Symptom(
        r"were not initialized from the model checkpoint|\| MISSING|out of meta tensor|called on meta tensors",
        "NotImplementedError: Cannot copy out of meta tensor; no data!",
    ),
)
def _detect_stale(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model, shards in _sharded(contents):
        for severity, message, subjects in _faults(model, shards, question.target):
            if severity == "error" or shards.omitted or not question.reported:  # a wrong shard raises none of these
                yield _finding(model, "stale-index", severity, message, shards.index_name, *subjects)


def _faults(model: Model, shards: ShardSet, target: Target | None) -> Iterator[tuple[Severity, str, list[str]]]:
    index = f"The index {shards.index_name}"
    if shards.index is None and shards.damage and not shard_rules.shard_damage(model.weights):
        yield "error", f"{index} cannot be read, but by their numbers all of its shards are here.", []
    if shards.gone:
        yield "error", shard_rules.outdated(shards), list(shards.gone)
    elif shards.unlisted:
        message = f"{index} does not name {listed(shards.unlisted)}, so {listed(shards.omitted)} would not be loaded."
        yield "error", message, list(shards.omitted)
    elif shards.omitted:
        effect = {
            "transformers": "Transformers 4 takes them for missing, and gives them random values; 5 loads them",
            "diffusers": "Diffusers loads them, though it reports them as missing",
        }[model.library]
        message = f"{index} omits {listed(shards.omitted)}, which the shards hold. {effect}."
        yield severity_for(model, target, ["transformers-4"]), message, list(shards.omitted)
    elif shards.misplaced:
        message = (
            f"{index} lists {listed(shards.misplaced)} for a shard that does not hold them. The model loads, but a "
            "program that looks a tensor up, as offloading to disk does, may not find it."
        )
        yield "warning", message, list(shards.misplaced)
    if shards.unheld:
        message = (
            f"{index} lists {listed(shards.unheld)}, which no shard holds. A model that needs them gets random values "
            "or none. Get the files of one save; rebuild the index only if the model does without them."
        )
        yield "error", message, list(shards.unheld)


@shard_rules.rebuild_index_fix.with_edit()
def _rebuild_index(contents: FolderContents) -> Edit[FolderContents]:
    changes, losses, safeties = list[str](), list[Loss](), list[Safety]()
    for model in contents.models:
        edit = _rebuilt(contents, model)
        contents = edit.contents
        changes += edit.changes
        losses += edit.losses
        safeties += [edit.safety] if edit.safety else []
    return Edit(contents, changes, losses, max(safeties, key=SAFETIES.index, default=None))


def _rebuilt(contents: FolderContents, model: Model) -> Edit[FolderContents]:
    # The index follows the shards: it comes into force where a single file hid them, and goes where there are none.
    hidden = hidden_by(contents, model)
    if hidden and (shard_set_of(hidden) or model.weights.members == (model.weights.name,)):
        return switched(contents, model, hidden.name)
    place = f"In {model.prefix}: " if model.prefix else ""
    try:
        edit = shard_rules.rebuild_index_fix.edit(model.weights)
    except FixRefusedError as error:
        raise FixRefusedError(f"{place}{error}") from None
    if not edit.changes:
        return Edit(contents)
    result = with_same_values(contents, model, replace(edit.contents, salvage=None))
    if partial := edit.contents.salvage:
        earlier = contents.salvage or Salvage((), ())
        lost = (*earlier.lost, *(model.row_prefix + name for name in partial.lost))
        result = replace(result, salvage=Salvage((*earlier.causes, *partial.causes), lost))
    losses = [Loss(loss.kind, loss.wording, map(model.in_folder, loss.names)) for loss in edit.losses]
    return Edit(result, [place + change for change in edit.changes], losses, edit.safety)
