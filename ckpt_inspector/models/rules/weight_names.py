"""Weights that a library does not come to: under another name, or behind other weights. And `use-weights`."""

from collections.abc import Iterator
from typing import Annotated

from ...core.contents import Contents
from ...core.errors import OptionError
from ...core.findings import Finding, Fix, Severity
from ...core.losses import Loss
from ...core.options import Help
from ...core.rules import Edit, Question, Symptom, check, remedy
from ...core.text import listed, suggestion
from ...rules.reshard import reshard_fix
from ...wire import shard_rules
from ...wire.shard_index import shard_set_of
from .. import layout
from ..contents import FolderContents
from ..lifting import of_model
from ..model import Model
from ..weight_files.rivals import difference, hidden_by, rivals_of, sampled_difference, with_other_weights

NO_WEIGHTS = Symptom(
    r"Error no file named|does not appear to have a file named (model|pytorch_model|diffusion_pytorch_model)\.",
    "OSError: Error no file named model.safetensors, or pytorch_model.bin, found in directory model.",
)


@check("weights-name", "A library looks for weights under a few fixed names, and PEFT reads no shards.", NO_WEIGHTS)
def _detect_name(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        name, shards = model.weights.name, shard_set_of(model.weights)
        variant = "" if model.library == "peft" else model.variant  # PEFT knows of none
        usual = [layout.with_variant(each, variant) for each in layout.WEIGHTS_OF[model.library]]
        former = [each.replace(".index.", f".{model.variant}.index.") for each in layout.WEIGHTS_OF["diffusers"]]
        named = model.config.get("transformers_weights") if model.library == "transformers" else None
        if named is not None and named != name and f"{model.prefix}{named}" not in contents.companions:
            message = f"transformers_weights in the config is {named!r}, and there is no such file. There is {name}."
        elif model.library == "peft" and shards:
            message = f"The adapter is in shards, and PEFT reads only a single {usual[0]}."
        elif (
            name in (*usual, named)
            or (model.library == "diffusers" and name in former)
            or (shards and shards.is_absent)
        ):
            continue
        else:
            message = f"{model.library.title()} does not look for weights in {name}, but only in {listed(usual)}."
        fix = reshard_fix.propose("Write them under the usual name", "", "review")
        yield of_model(model, Finding("weights-name", "error", message, (name,), (fix,)))


@check("only-variant", "A variant, such as fp16, is loaded only if it is asked for by name.", NO_WEIGHTS)
def _detect_variant(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        if model.variant and model.library != "peft" and not rivals_of(contents, model, ""):
            message = (
                f"The weights come only as a variant, in {model.weights.name}. from_pretrained finds none unless it is "
                f"given variant={model.variant!r}."
            )
            fix = reshard_fix.propose("Write them without the variant", "", "review", keep_variant=False)
            severity: Severity = "warning" if model.variant == contents.asked_variant else "error"
            yield of_model(model, Finding("only-variant", severity, message, (model.weights.name,), (fix,)))


@check(
    "hidden-weights",
    "Of a single file and shards, Transformers loads the file and Diffusers the shards, whichever was saved last.",
    shard_rules.NO_SUCH_SHARD,
)
def _detect_hidden(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        if (hidden := hidden_by(contents, model)) is None:
            continue
        files, lead, use, keep = _standoff(model, hidden)
        if hidden.damage:
            message = f"{lead} Those weights are not whole, so they are likely what is left of an older save."
            yield Finding("hidden-weights", "warning", message, files, (keep,))
        elif model.weights.damage:
            message = f"{lead} Only the latter is whole, so the index is likely what is left of an older save."
            yield Finding("hidden-weights", "error", message, files, (use,))
        elif unlike := difference(model.weights, hidden):
            yield _different_saves("hidden-weights", model, hidden, unlike)
        else:
            message = f"{lead} Their shapes agree, but they may be from different saves. Keep one."
            yield Finding("hidden-weights", "warning", message, files, (keep, use), unchecked=True)


@check(
    "hidden-values",
    "A single file and shards of the same shapes may be from different saves, and only one of them is loaded.",
    reads_values=True,
)
def _detect_hidden_values(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        hidden = hidden_by(contents, model)
        if hidden is None or hidden.damage or model.weights.damage or difference(model.weights, hidden):
            continue
        if unlike := sampled_difference(model.weights, hidden):
            yield _different_saves("hidden-values", model, hidden, unlike)


def _standoff(model: Model, hidden: Contents) -> tuple[tuple[str, str], str, Fix, Fix]:
    """The two files, a sentence on them, and the fixes that use the hidden one and that keep the loaded one."""
    loaded, other = model.prefix + model.weights.name, model.prefix + hidden.name
    use = use_weights_fix.propose(f"Use {hidden.name}", f"Leaves out {loaded}.", file=other)
    keep = use_weights_fix.propose(f"Keep {model.weights.name}", f"Leaves out {other}.", file=loaded)
    return (loaded, other), f"{model.library.title()} loads {loaded}, and never comes to {other}.", use, keep


def _different_saves(code: str, model: Model, hidden: Contents, unlike: str) -> Finding:
    files, lead, use, keep = _standoff(model, hidden)
    message = f"{lead} They are from different saves: {unlike}. If {files[1]} is the newer, it is silently lost."
    rebuild = shard_rules.rebuild_index_fix.propose(use.label, use.note, "lossy")
    return Finding(code, "error", message, files, (rebuild if shard_set_of(hidden) else use, keep))


@remedy(
    "use-weights",
    "Choose the weights",
    "Of several files that a library could load for one model, keeps one and leaves out the others.",
    "lossy",
    topic="Release and file",
    suits=lambda contents: any(rivals_of(contents, model, model.variant) for model in contents.models),
)
def use_weights_fix(
    contents: FolderContents, *, file: Annotated[str, Help("The file or the index to keep, named from the folder.")]
) -> Edit[FolderContents]:
    known = []
    for model in contents.models:
        rivals = [model.prefix + name for name in rivals_of(contents, model, model.variant)]
        if file in rivals:
            return switched(contents, model, file.removeprefix(model.prefix))
        if file == model.prefix + model.weights.name:
            changes = [f"Kept {file}, and left out {listed(rivals)}."] if rivals else []
            return Edit(contents.without_companions(rivals), changes)
        known += [model.prefix + model.weights.name, *rivals]
    raise OptionError(f"there are no weights in {file!r}. {suggestion(file, known)}")


def switched(contents: FolderContents, model: Model, name: str) -> Edit[FolderContents]:
    result, gone = with_other_weights(contents, model, name)
    loss = Loss("file", "The files {}, which the library would load in place of the chosen weights.", gone)
    return Edit(result, [f"Took the weights of {model.prefix}{name}, and left out {listed(gone)}."], [loss], "lossy")
