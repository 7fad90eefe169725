"""What MXNet says of a damaged file, and JSON that only MXNet refuses."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..contents import MXNetContents, remembered
from ..symbol_json import refused_structure
from ..targets import error_if


@remembered
def _refusals(contents: MXNetContents) -> list[str]:
    if (symbol := contents.symbol) is None:
        return []
    mended = [f"{symbol.misspelling} (which an export does not write)"] if symbol.misspelling else []
    return [*mended, *dict.fromkeys(refused_structure(symbol))]


@check(
    "json-spelling",
    "MXNet reads only plain UTF-8, with no \\u escapes, no keys of other tools, and every setting in quotes.",
    Symptom(r"unknown string escape|JSONReader: Unknown field", "MXNetError: unknown string escape \\u"),
)
def _detect_spelling(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if refusals := _refusals(contents):
        message = f"{contents.symbol_name} is valid JSON, but MXNet's reader refuses it. It has {listed(refusals)}."
        yield Finding("json-spelling", error_if(question.target is not None), message, (contents.symbol_name or "",))


DAMAGE_SYMPTOMS = (
    Symptom(r"Invalid NDArray file format", "Check failed: fi->Read(data): Invalid NDArray file format"),
    Symptom(r"pickle data was truncated|EOFError: Ran out of input", "UnpicklingError: pickle data was truncated"),
    Symptom(r"Failed to open archive", "Failed to open archive model-0000.params: failed finding central directory"),
    Symptom(r"json\.h.{0,200}?Error at Line \d+", "json.h:708: Error at Line 12, around ^``, Expect '\"'"),
)
