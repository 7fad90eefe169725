"""Files and tensors that PyTorch, or we, cannot read."""

from collections.abc import Iterator

from ....core.findings import Finding, Severity
from ....core.rules import Question, Symptom, check
from ....core.tensor import Encoded
from ....core.text import counted, listed
from ..contents import TorchContents
from ..coverage import GOES_BY_SUFFIX, LOADER_OF
from ..records import is_meta
from . import objects

_WRITERS = {"script": "TorchScript", "export": "a program of torch.export's"}


@check("unread-tensors", "Some tensors have no values, or a layout that is not decoded.")
def _detect_unread(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if contents.damage:
        return
    unread = [t for t in contents.tensors if not t.stored or type(t.data) is Encoded]
    on_meta = {t.name: None for t in unread if t.leaf and is_meta(t.leaf.value)}
    if on_meta:
        message = f"{contents.name} has no values for {listed(on_meta)}: they were saved from the meta device."
        yield Finding("unread-tensors", "warning", message, tuple(on_meta))
    if names := tuple(tensor.name for tensor in unread if tensor.name not in on_meta):
        message = (
            f"The values of {listed(names)} in {contents.name} were not read, and so not checked: their type or "
            "layout is not decoded. An export in the same format keeps them."
        )
        yield Finding("unread-tensors", "warning", message, names, unchecked=True)
    for file in (file for file in contents.files if file.unlisted_storages):
        message = (
            f"{file.name} has {counted(len(file.unlisted_storages), 'storage')} that no row of the table shows, such "
            "as a tensor's own attributes. They were not checked. An export in the same format keeps them."
        )
        yield Finding("unread-tensors", "warning", message, (file.name,), unchecked=True)


@check(
    "zip-format",
    "PyTorch 1.6 changed torch.save to a zip. Save with _use_new_zipfile_serialization=False for older releases.",
    Symptom(
        r"is a zip archive \(did you mean",
        "model.pt is a zip archive (did you mean to use torch.jit.load()?)",
        ("torch-1.5",),
    ),
)
def _detect_zip(contents: TorchContents, question: Question) -> Iterator[Finding]:
    target = question.target
    if target and target.version < (1, 6) and any(file.packing == "zip" for file in contents.files):
        message = (
            f"{contents.name} is in the zip format of PyTorch 1.6 and later, which {target} cannot be relied on to "
            "read."
        )
        yield Finding("zip-format", "error", message, (contents.name,))
    for file in (file for file in contents.files if file.flaw and not contents.damage):
        message = f"{file.name} {file.flaw}."
        yield Finding("zip-format", "error", message, (file.name,), (objects.propose(contents),))


@check(
    "tar-format",
    "Since 2.6, torch.load reads the tar files of PyTorch's first releases only with weights_only=False.",
    Symptom(
        r"files saved in the legacy \.tar format",
        "RuntimeError: Cannot use ``weights_only=True`` with files saved in the legacy .tar format.",
        ("torch-2.6",),
    ),
)
def _detect_tar(contents: TorchContents, question: Question) -> Iterator[Finding]:
    fails = objects.refuses_unsafe(question)
    if (fails or not question.target) and (names := tuple(f.name for f in contents.files if f.packing == "tar")):
        message = f"{listed(names)} is in PyTorch's first format, a tar, which torch.load refuses by default since 2.6."
        severity: Severity = "error" if fails else "warning"
        yield Finding("tar-format", severity, message, names, (objects.propose(contents),))


@check(
    "wrong-loader",
    "torch.save, torch.jit.save and torch.export.save each have a loader of their own.",
    Symptom(
        r"with TorchScript archives passed to",
        "RuntimeError: Cannot use ``weights_only=True`` with TorchScript archives passed to ``torch.load``.",
        ("torch-2.6",),
    ),
    Symptom(
        r"failed locating file constants\.pkl",
        "RuntimeError: PytorchStreamReader failed locating file constants.pkl: file not found",
        ("torch-2.6+jit",),
    ),
    Symptom(
        r"jit(?:[/\\]_serialization\.py|\.load\().{0,600}?failed finding central directory",
        "torch.jit.load(path) RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central "
        "directory",
        ("torch-2.6+jit",),
    ),
    Symptom(
        r"failed locating file data\.pkl",
        "RuntimeError: PytorchStreamReader failed locating file data.pkl: file not found",
        ("torch-2.6",),
    ),
)
def _detect_loader(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if question.target is None:
        return
    given = next(iter(question.target.flags), "")
    for file in contents.files:
        needed = LOADER_OF.get(file.packing, "")
        is_passed_on = needed == "jit" and not given and not objects.refuses_unsafe(question)
        if given != needed and not is_passed_on:
            right, wrong = (f"torch.{loader}.load" if loader else "torch.load" for loader in (needed, given))
            message = (
                f"{file.name} is {_WRITERS.get(file.packing, 'a file from torch.save')}, which {wrong} refuses. "
                f"Load it with {right}."
            )
            fixes = () if given else (objects.drop_objects_fix.propose(),)
            yield Finding("wrong-loader", "error", message, (file.name,), fixes, f"{right}({file.name!r})\n")
        elif not given and file.name.endswith(".safetensors") and question.target.version >= GOES_BY_SUFFIX:
            message = f"{file.name} is from torch.save, but torch.load goes by its suffix. Rename it to end in .pt."
            yield Finding("wrong-loader", "error", message, (file.name,))


DAMAGE_SYMPTOMS = (
    Symptom(
        r"PytorchStreamReader failed|unexpected EOF, expected \d+ more bytes|invalid load key|Ran out of input",
        "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory",
    ),
    Symptom(
        r"invalid load key|failed finding central directory|Invalid magic number; corrupt file|Unsupported operand \d+"
        r"|pickle data was truncated|Unable to load weights from (?:pytorch )?checkpoint file"
        r"|Expected hasRecord\(\"version\"\)|file in archive is not in a subdirectory",
        "UnpicklingError: invalid load key, '\\xa0'.",
        means_other_format=True,
    ),
)
