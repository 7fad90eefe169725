"""Python objects in the pickle, which need their classes or would run code, and `drop-objects`."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.rules import Check, Edit, Question, Remedy, Symptom
from ....core.text import listed
from ..container import Container
from ..contents import TorchContents
from ..globals import globals_in, is_allowed, runs_code

_WEIGHTS_ONLY_SINCE = (2, 6)


def _drop_objects(contents: TorchContents) -> Edit[TorchContents]:
    refused = [str(name) for name in contents.asked_for if not is_allowed(name)]
    if not refused:
        return Edit(contents)
    if contents.container.is_script:
        raise FixRefusedError("TorchScript needs its objects. Convert its tensors to another format instead.")
    # A tensor's own call can hide an object too, so such a tensor is written anew from its values.
    tainted = [t for t in contents.tensors if not all(map(is_allowed, globals_in(t.record)))]
    plain = contents.filled({t.name: t for t in tainted if t.stored}).without({t.name for t in tainted if not t.stored})
    # A fresh zip, since the other pickles of a legacy file would be copied unread.
    edited = replace(
        plain,
        container=Container(contents.container.storages),
        asked_for=tuple(filter(is_allowed, contents.asked_for)),
        only_plain=True,
        protocol=2,
    )
    changes = ["Kept the tensors and the plain data, which torch.load accepts with weights_only=True."]
    changes += ["The file is now in the zip format of PyTorch 1.6."] * (contents.container.preamble is not None)
    return Edit(edited, changes, [f"The objects of {listed(refused, 12)}."])


def _detect_code(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if names := tuple(str(name) for name in contents.asked_for if runs_code(name)):
        message = (
            f"The pickle of {contents.name} asks for {listed(names, 8)}, which can run any code. Nothing was run here. "
            "Do not load this file with weights_only=False."
        )
        yield Finding("runs-code", "error", message, names, (DROP_OBJECTS.propose(),))


def _detect_objects(contents: TorchContents, question: Question) -> Iterator[Finding]:
    names = tuple(str(name) for name in contents.asked_for if not is_allowed(name) and not runs_code(name))
    if not names or contents.container.is_script:
        return
    target = question.target
    message = (
        f"{contents.name} pickles {'a whole module, and needs' if contents.modules else 'objects of'} "
        f"{listed(names, 6)}. Since PyTorch 2.6, torch.load refuses those by default; before, it imports them, and so "
        "needs their code."
    )
    fails = target is not None and target.version >= _WEIGHTS_ONLY_SINCE
    yield Finding("pickled-objects", "error" if fails else "warning", message, names, (DROP_OBJECTS.propose(),))


_REFUSED = Symptom(r"Weights only load failed|Unsupported global", "UnpicklingError: Weights only load failed.")
DROP_OBJECTS = Remedy(
    "drop-objects",
    "Keep only tensors and plain data",
    "Leaves out every object that a safe torch.load refuses. A whole module becomes its state dict.",
    "lossy",
    _drop_objects,
)
CHECKS = (
    Check("runs-code", "Loading a pickle calls whatever it names, which may be os.system.", _detect_code, (_REFUSED,)),
    Check(
        "pickled-objects",
        "Since 2.6, torch.load accepts only tensors and plain data unless it is told to trust the file.",
        _detect_objects,
        (
            _REFUSED,
            Symptom(
                r"Can't get attribute '(?P<subject>\w+)' on <module",
                "AttributeError: Can't get attribute 'Net' on <module '__main__'>",
            ),
            Symptom(
                r"in (?:find_class|_load).*No module named '(?P<subject>[\w.]+)'",
                "in find_class ModuleNotFoundError: No module named 'models'",
            ),
        ),
    ),
)
REMEDIES = (DROP_OBJECTS,)
