"""What the safetensors library says of a file, and why."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding
from ...core.rules import Check, Question, Symptom
from ...core.text import format_bytes
from ...rules.damage import DAMAGED_FILE
from ...wire import shard_index
from .contents import SafetensorsContents
from .shard import MAX_HEADER_BYTES

_TOO_LARGE = Symptom(
    r"HeaderTooLarge|header too large", "SafetensorError: Error while deserializing header: HeaderTooLarge"
)


def _detect_large(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    for name, size in contents.header_bytes.items():
        if size > MAX_HEADER_BYTES:
            message = (
                f"{name} is intact, but its header takes {format_bytes(size)}, and the safetensors library stops at "
                "100 MB. Split its tensors over several files, by dropping a part of them for each export."
            )
            yield Finding("large-header", "error", message, (name,))


CHECKS = (
    replace(
        DAMAGED_FILE,
        symptoms=(
            _TOO_LARGE,
            Symptom(
                r"MetadataIncompleteBuffer|incomplete metadata|InvalidHeader|invalid header|"
                r"HeaderTooSmall|header too small",
                "SafetensorError: Error while deserializing header: MetadataIncompleteBuffer",
            ),
        ),
    ),
    Check("large-header", "The safetensors library refuses a header of over 100 MB.", _detect_large, (_TOO_LARGE,)),
    *shard_index.CHECKS,
)
