"""What the safetensors library says of a file, and why."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding, Safety
from ...core.listing import Listing
from ...core.losses import Loss
from ...core.rules import Edit, Question, Symptom, check, remedy
from ...core.text import format_bytes, listed
from ...rules.rename import require_distinct
from .contents import SafetensorsContents
from .dtypes import BITS, LABELS
from .header import as_text, as_unicode

MAX_HEADER_BYTES = 100_000_000  # what the safetensors library accepts

_TOO_LARGE = Symptom(
    r"HeaderTooLarge|header too large",
    "SafetensorError: Error while deserializing header: HeaderTooLarge",
    means_other_format=True,
)
_INVALID_JSON = Symptom(
    r"invalid (JSON|UTF-8) in header|InvalidHeaderDeserialization",
    "SafetensorError: Error while deserializing header: invalid JSON in header: invalid type: integer `12`",
)
_VARIANT = Symptom(
    r"in header: unknown variant|InvalidHeaderDeserialization",
    "SafetensorError: Error while deserializing header: invalid JSON in header: unknown variant `Q4`",
)


@check("large-header", "The safetensors library refuses a header of over 100 MB.", _TOO_LARGE)
def _detect_large(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    for name, size in contents.header_bytes.items():
        if size > MAX_HEADER_BYTES:
            message = (
                f"{name} is intact, but its header takes {format_bytes(size)}, and the safetensors library stops at "
                "100 MB. Split its tensors over several files, by dropping a part of them for each export."
            )
            yield Finding("large-header", "error", message, (name,))


@check(
    "invalid-header",
    "The safetensors library takes only strict JSON in UTF-8, its own names for types, and metadata that is text.",
    _INVALID_JSON,
)
def _detect_invalid(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    for name, flaws in contents.flaws.items():
        message = f"The safetensors library refuses {name}, whose header {listed(flaws)}. Its tensors can be read."
        fix = rewrite_header_fix.propose("", "", _safety(contents))
        yield Finding("invalid-header", "error", message, (name,), (fix,))


@check("unknown-type", "The safetensors library refuses a type that it does not know.", _VARIANT)
def _detect_unknown(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    tensors = contents.tensors
    dtypes = tensors.columns.dtype if isinstance(tensors, Listing) else [tensor.dtype for tensor in tensors]
    if unknown := {dtype for dtype in set(dtypes) if dtype and dtype not in LABELS and dtype not in BITS}:
        names = tuple(tensor.name for tensor in tensors if tensor.dtype in unknown)
        message = (
            f"In {contents.name}, the type of {listed(names)} is {listed(sorted(unknown))}, which safetensors 0.8 "
            "refuses. Use the program that wrote it, or drop those tensors."
        )
        yield Finding("unknown-type", "error", message, names)


@remedy(
    "rewrite-header",
    "Rewrite the header",
    "Writes a header that the safetensors library takes: strict JSON, its own names for types, and metadata as text.",
    "safe",
    topic="Release and file",
)
def rewrite_header_fix(contents: SafetensorsContents) -> Edit[SafetensorsContents]:
    """The writer mends the JSON and the names of types by itself."""
    names = {t.name: as_unicode(t.name) for t in contents.tensors if t.name != as_unicode(t.name)}
    require_distinct(contents.by_name, names)
    shards = {name: as_text(metadata) for name, metadata in contents.shards.items()}
    mended = replace(contents.renamed(names) if names else contents, shards=shards, flaws={})
    changes = [
        f"Rewrote the header of {name}, which no longer {listed(flaws)}." for name, flaws in contents.flaws.items()
    ]
    changes += [f"Renamed {old} to {new}." for old, new in names.items()]
    garbled = [k for k, value in contents.metadata.items() if isinstance(value, str) and value != as_unicode(value)]
    losses = [Loss("metadata", "The bytes that are not UTF-8 in {}.", garbled)] if garbled else []
    return Edit(mended, changes, losses, _safety(contents))


def _safety(contents: SafetensorsContents) -> Safety:
    """Text that is not UTF-8 cannot stay as it is."""
    return "review" if any("UTF-8" in flaw for flaws in contents.flaws.values() for flaw in flaws) else "safe"


DAMAGE_SYMPTOMS = (
    _TOO_LARGE,
    _INVALID_JSON,
    Symptom(
        r"MetadataIncompleteBuffer|incomplete metadata|InvalidHeader|invalid header|"
        r"HeaderTooSmall|header too small|InvalidOffset|invalid offset for tensor|TensorInvalidInfo|"
        r"invalid shape, data type, or offset",
        "SafetensorError: Error while deserializing header: MetadataIncompleteBuffer",
    ),
)
