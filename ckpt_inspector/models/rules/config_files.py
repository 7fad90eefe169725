"""Configs that a library cannot parse, and `recode-config`."""

import json
from collections.abc import Iterator

from ...core.errors import UnreadableError
from ...core.findings import Finding
from ...core.rules import Edit, Question, Symptom, check, remedy
from ...core.source import MemorySource, Source
from ...core.text import listed
from ...wire.documents import decode, encode, read_whole
from ...wire.impostors import genuine
from ..contents import FolderContents
from ..documents import parsed

# Besides the configs, loading cannot do without these.
_ALSO_PARSED = ("tokenizer_config.json", "tokenizer.json", "preprocessor_config.json", "scheduler_config.json")
_NOT_JSON = Symptom(
    r"config file at '.*' is not a valid JSON file",
    "OSError: It looks like the config file at 'model/config.json' is not a valid JSON file.",
)


def _configs(contents: FolderContents) -> list[str]:
    return [*filter(None, [contents.index_name]), *(model.config_name for model in contents.models)]


def _fault(contents: FolderContents, name: str) -> str:
    if name not in contents.companions:
        return "it is absent, or a link to nothing. Copy or download it again."
    source = contents.companions[name]
    try:
        document = parsed(genuine(source))
        text = decode(read_whole(source))
    except UnreadableError as error:
        return error.cause
    if not isinstance(document, list if name == "modules.json" else dict):
        return f"it holds {json.dumps(document)[:20]}, where a config's keys are expected. Copy or download it again."
    try:  # we read more leniently than the libraries do
        text.encode()
        json.loads(text)
    except UnicodeEncodeError as error:
        return f"line {text.count(chr(10), 0, error.start) + 1} is not UTF-8. Save the file as UTF-8."
    except json.JSONDecodeError as error:
        return f"line {error.lineno} has a tab or a line break inside a string. Write it as \\t or \\n."
    return ""


@check("unreadable-config", "A library builds the model from its config, which has to be a JSON object.", _NOT_JSON)
def _detect_unreadable(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for name in _configs(contents):
        if fault := _fault(contents, name):
            yield Finding("unreadable-config", "error", f"{name}: {fault}", (name,))


@check(
    "ignored-generation-config",
    "Transformers takes a generation_config.json that it cannot parse for an absent one, and gives no warning. The "
    "model loads, and generates without the file's stop tokens and sampling settings.",
)
def _detect_ignored(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        name = model.generation_name
        if model.library != "transformers" or name not in contents.companions:
            continue
        fault = _fault(contents, name)
        if not fault and _encoding(contents.companions[name]) != "utf-8":
            fault = "it has a byte order mark or is UTF-16. Save it as plain UTF-8."
        if fault:
            message = f"{name}: {fault} Until then, generate() goes without its stop tokens and sampling settings."
            yield Finding("ignored-generation-config", "warning", message, (name,))


def _encoding(source: Source) -> str:
    try:
        return json.detect_encoding(source.head(4))
    except UnreadableError:
        return "utf-8"


def _miscoded(contents: FolderContents) -> list[str]:
    configs = _configs(contents)
    names = (name for name in contents.companions if name in configs or name.rpartition("/")[2] in _ALSO_PARSED)
    return [n for n in names if _encoding(contents.companions[n]) != "utf-8" and contents.document(n) is not None]


@remedy(
    "recode-config",
    "Save the configs as UTF-8",
    "Writes a folder's configs as UTF-8 with no byte order mark. Their text stays as it is.",
    "safe",
    suits=lambda contents: bool(_miscoded(contents)),
    topic="Release and file",
)
def recode_config_fix(contents: FolderContents) -> Edit[FolderContents]:
    names = _miscoded(contents)
    for name in names:
        source = contents.companions[name]
        contents = contents.with_companion(name, MemorySource(source.name, encode(decode(read_whole(source)))))
    return Edit(contents, [f"Saved {name} as UTF-8 with no byte order mark." for name in names])


@check(
    "config-encoding",
    "The libraries read their JSON as plain UTF-8. Some editors on Windows add a byte order mark, or write UTF-16.",
    _NOT_JSON,
    Symptom(r"Unexpected UTF-8 BOM", "json.decoder.JSONDecodeError: Unexpected UTF-8 BOM (decode using utf-8-sig)"),
)
def _detect_encoding(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if names := _miscoded(contents):
        message = (
            f"The text of {listed(names)} has a byte order mark (BOM) or is UTF-16, so from_pretrained refuses it as "
            "no valid JSON. Save it as plain UTF-8."
        )
        yield Finding("config-encoding", "error", message, tuple(names), (recode_config_fix.propose(),))
