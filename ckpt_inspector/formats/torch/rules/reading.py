"""Files and tensors that PyTorch, or we, cannot read."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding
from ....core.rules import Check, Question, Symptom
from ....core.text import listed
from ....rules.damage import DAMAGED_FILE
from ..contents import TorchContents


def _detect_unread(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if not contents.damage and (names := tuple(tensor.name for tensor in contents.tensors if not tensor.stored)):
        message = (
            f"The values of {listed(names)} in {contents.name} were not read: they are on the meta device, or in a "
            "layout other than strided, COO and CSR. An export in the same format keeps them."
        )
        yield Finding("unread-tensors", "warning", message, names)


def _detect_zip(contents: TorchContents, question: Question) -> Iterator[Finding]:
    target = question.target
    if target and target.version < (1, 6) and contents.container.preamble is None:
        message = (
            f"{contents.name} is in the zip format of PyTorch 1.6 and later, which {target} cannot be relied on to "
            "read."
        )
        yield Finding("zip-format", "error", message, (contents.name,))


CHECKS = (
    replace(
        DAMAGED_FILE,
        symptoms=(
            Symptom(
                r"PytorchStreamReader failed|unexpected EOF, expected \d+ more bytes|invalid load key|Ran out of input",
                "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory",
            ),
        ),
    ),
    Check("unread-tensors", "Some tensors have no values, or a layout that is not decoded.", _detect_unread),
    Check(
        "zip-format",
        "PyTorch 1.6 changed torch.save to a zip. Save with _use_new_zipfile_serialization=False for older releases.",
        _detect_zip,
        (
            Symptom(
                r"is a zip archive \(did you mean",
                "model.pt is a zip archive (did you mean to use torch.jit.load()?)",
                ("torch-1.5",),
            ),
        ),
    ),
)
REMEDIES = ()
