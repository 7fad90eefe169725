"""The metadata that Transformers 4 demands of safetensors, and `set-metadata` for a folder's headers and configs."""

import json
from collections.abc import Iterator

from ...core.capabilities import header_metadata_of
from ...core.errors import FixRefusedError, OptionError
from ...core.findings import Finding
from ...core.losses import Loss
from ...core.options import JsonValue
from ...core.rules import Edit, Question, Symptom, check
from ...core.text import listed, suggestion
from ...rules.set_metadata import set_metadata_fix, with_header_key
from ..contents import FolderContents
from ..lifting import of_model
from ..training.settings import with_setting
from ..training.state import PROGRESS
from ..weight_files.loaders import loaders_of, severity_for
from ..weight_files.rivals import with_same_values

FORMAT_KEY = "format"
KNOWN_FORMATS = ("pt", "tf", "flax", "mlx")


@check(
    "metadata-format",
    "Transformers 4 refuses a safetensors file that has metadata, unless its key format names a framework.",
    Symptom(
        r"Incompatible safetensors file\. File metadata is not|safetensors archive passed at .* valid metadata",
        "ValueError: Incompatible safetensors file. File metadata is not ['pt', 'tf', 'flax', 'mlx'] but None",
        targets=("transformers-4",),
    ),
)
def _detect_format(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        headers = header_metadata_of(model.weights)
        said = {name: entries.get(FORMAT_KEY) for name, entries in headers.items() if entries is not None}
        refused = {name: format for name, format in said.items() if format not in KNOWN_FORMATS}
        if refused and "transformers-4" in loaders_of(model, question.target):
            format = next(iter(refused.values()))
            fault = "lacks the key format" if format is None else f"has the format {format!r}"
            message = f"The metadata of {listed(refused)} {fault}, and Transformers 4 refuses that. It should be 'pt'."
            is_safe = all(each in (None, "pt") for each in said.values())
            fix = set_metadata_fix.propose(
                "Set the format to pt", "", "safe" if is_safe else "review", key=FORMAT_KEY, value="pt"
            )
            severity = severity_for(model, question.target, ["transformers-4"])
            yield of_model(model, Finding("metadata-format", severity, message, tuple(refused), (fix,)))


@set_metadata_fix.with_edit()
def _set_metadata(contents: FolderContents, *, key: str, value: JsonValue) -> Edit[FolderContents]:
    stem, mark, path = key.partition(".json:")
    if mark:
        return _in_document(contents, f"{stem}.json", path, value)
    if isinstance(progress := contents.document(PROGRESS), dict) and key in progress:
        return _in_document(contents, PROGRESS, key, value)
    return with_setting(contents, key, value) or _in_headers(contents, key, value)


def _in_document(contents: FolderContents, name: str, path: str, value: JsonValue) -> Edit[FolderContents]:
    if name not in contents.companions:
        known = (each for each in contents.companions if each.endswith(".json"))
        raise OptionError(f"the folder has no {name} to set a key in. {suggestion(name, known)}")
    keys = tuple(path.split("."))
    if not all(keys):
        raise OptionError(
            f"{path!r} is no key. Give one, or several joined by dots, as in {name}:text_config.use_cache."
        )
    old = contents.document(name)
    for depth, key in enumerate(keys):
        if depth and old is not None and not isinstance(old, dict):
            raise FixRefusedError(f"{'.'.join(keys[:depth])} in {name} is no object, so it has no key {key!r}.")
        old = old.get(key) if isinstance(old, dict) else None
    result = contents.with_keys(name, {keys: value})
    was = "" if old is None else f", where it was {json.dumps(old)}"
    return Edit(result, [] if result is contents else [f"Set {path} to {json.dumps(value)} in {name}{was}."])


def _in_headers(contents: FolderContents, key: str, value: JsonValue) -> Edit[FolderContents]:
    models = [model for model in contents.models if header_metadata_of(model.weights)]
    if not models:
        example = f"{contents.models[0].config_name}:{key}"
        raise FixRefusedError(f"only safetensors have metadata, so apply reshard first. For the config, use {example}.")
    changes, losses = list[str](), list[Loss]()
    for model in models:
        edits = [with_header_key(model.weights, key, value, model.prefix)]
        if any(FORMAT_KEY not in (entries or {}) for entries in header_metadata_of(edits[0].contents).values()):
            edits.append(with_header_key(edits[0].contents, FORMAT_KEY, "pt", model.prefix))
        contents = with_same_values(contents, model, edits[-1].contents)
        changes += (change for edit in edits for change in edit.changes)
        losses += (loss for edit in edits for loss in edit.losses)
        if key in model.config and edits[0].changes:
            changes.append(f"The config's own {key} stays as it is. To set that, use {model.config_name}:{key}.")
    return Edit(contents, changes, losses)
