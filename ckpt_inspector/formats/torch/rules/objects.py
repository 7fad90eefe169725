"""What a safe torch.load refuses in a pickle: objects, code and some opcodes. And `drop-objects`."""

from collections.abc import Iterator

from ....core.findings import Finding, Fix
from ....core.losses import Loss
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import listed
from ..contents import TorchContents
from ..file import TorchFile
from ..globals import WEIGHTS_ONLY_SINCE, is_allowed, is_sometimes_allowed, runs_code
from ..removing import only_plain

# All that Unpickler.load in torch/_weights_only_unpickler.py knows.
_SAFE_OPCODES = {
    *("PROTO", "STOP", "MARK", "GLOBAL", "NEWOBJ", "REDUCE", "BUILD", "BINPERSID"),
    *("APPEND", "APPENDS", "SETITEM", "SETITEMS", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"),
    *("NONE", "NEWFALSE", "NEWTRUE", "EMPTY_TUPLE", "EMPTY_LIST", "EMPTY_DICT", "EMPTY_SET"),
    *("BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "SHORT_BINSTRING"),
    *("BINGET", "LONG_BINGET", "BINPUT", "LONG_BINPUT"),
}


def _refused_opcodes(file: TorchFile) -> list[str]:
    return sorted({name for pickle in file.pickles for name in pickle.opcodes} - _SAFE_OPCODES)


def _is_plain(file: TorchFile) -> bool:
    is_sound = file.packing in ("zip", "legacy") and not file.flaw
    is_accepted = all(map(is_allowed, file.asked_for)) and not _refused_opcodes(file)
    return is_sound and is_accepted and not file.has_binary_text and not file.has_foreign_references


@remedy(
    "drop-objects",
    "Keep only tensors and plain data",
    "Leaves out every object that a safe torch.load refuses, and writes the rest as torch.save does. A whole module "
    "becomes its state dict, another object such as a Namespace a dictionary of its fields, a path its text, and an "
    "enum its value.",
    "lossy",
    topic="Release and file",
)
def drop_objects_fix(contents: TorchContents) -> Edit[TorchContents]:
    if all(map(_is_plain, contents.files)):
        return Edit(contents)
    edited = contents.with_files(lambda rows: rows.file if _is_plain(rows.file) else only_plain(rows))
    changes = ["Kept the tensors and the plain data, as torch.load accepts them with weights_only=True."]
    refused = [str(name) for name in contents.asked_for if not is_allowed(name)]
    if any(rows.is_lightning for rows in contents.shards.values()) and any(
        part.kind == "object" and part.name.startswith("hyper_parameters.") for part in contents.parts()
    ):
        changes.append(
            "Objects among the hyperparameters are now dictionaries, or gone. Where __init__ needs the object, give it "
            "to load_from_checkpoint as a keyword."
        )
    if refused:
        return Edit(edited, changes, [Loss("object", "The classes and functions {}.", refused)])
    is_whole = edited.parts() == contents.parts() and edited.by_name.keys() == contents.by_name.keys()
    return Edit(edited, changes, safety="safe" if is_whole else None)


def propose(contents: TorchContents) -> Fix:
    """Where there is no object to leave out, it only writes the same values in another way."""
    if all(map(is_allowed, contents.asked_for)) and drop_objects_fix.edit(contents).safety == "safe":
        return drop_objects_fix.propose("Save it as torch.save does", "The values stay as they are.", "safe")
    return drop_objects_fix.propose()


def refuses_unsafe(question: Question) -> bool:
    return question.target is not None and question.target.version >= WEIGHTS_ONLY_SINCE


_REFUSED = Symptom(r"Weights only load failed|Unsupported global", "UnpicklingError: Weights only load failed.")


@check(
    "runs-code", "Loading a pickle calls whatever it names, which may be os.system.", _REFUSED, after=("wrong-loader",)
)
def _detect_code(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if names := tuple(str(name) for name in contents.asked_for if runs_code(name)):
        message = (
            f"The pickle of {contents.name} asks for {listed(names, 8)}, which can run any code. Nothing was run here. "
            "Do not load this file with weights_only=False."
        )
        is_run = question.target is not None and not refuses_unsafe(question)  # to what end, only running it tells
        yield Finding("runs-code", "error", message, names, (drop_objects_fix.propose(),), unchecked=is_run)


@check(
    "pickled-objects",
    "Since 2.6, torch.load accepts only tensors and plain data unless it is told to trust the file.",
    _REFUSED,
    Symptom(
        r"Can't get attribute '(?P<subject>\w+)' on <module",
        "AttributeError: Can't get attribute 'Net' on <module '__main__'>",
    ),
    Symptom(
        r"No module named '(?!torch'|numpy')(?P<subject>[\w.]+)'",
        "ModuleNotFoundError: No module named 'models'",
    ),
)
def _detect_objects(contents: TorchContents, question: Question) -> Iterator[Finding]:
    saved = (name for file in contents.files if file.packing not in ("script", "export") for name in file.asked_for)
    refused = [name for name in dict.fromkeys(saved) if not is_allowed(name) and not runs_code(name)]
    if not refused:
        return
    names = tuple(map(str, refused))
    message = (
        f"{contents.name} pickles {'a whole module, and needs' if contents.modules else 'objects of'} "
        f"{listed(names, 6)}. Since PyTorch 2.6, torch.load refuses those by default; before, it imports them, and so "
        "needs their code."
    )
    fails = refuses_unsafe(question) and not all(map(is_sometimes_allowed, refused))
    yield Finding("pickled-objects", "error" if fails else "warning", message, names, (drop_objects_fix.propose(),))


@check(
    "pickle-protocol",
    "Since 2.6, torch.load by default knows only the usual opcodes of pickle protocol 2.",
    Symptom(r"Unsupported operand \d+", "WeightsUnpickler error: Unsupported operand 149", ("torch-2.6",)),
)
def _detect_protocol(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if question.target and not refuses_unsafe(question):
        return
    files = [file for file in contents.files if file.packing in ("zip", "legacy") and _refused_opcodes(file)]
    if files:
        names, protocol = tuple(file.name for file in files), max(pickle.protocol for pickle in files[0].pickles)
        message = (
            f"The pickle of {listed(names)} is of protocol {protocol or '0 or 1'}, and has the opcodes "
            f"{listed(_refused_opcodes(files[0]))}. Since PyTorch 2.6, torch.load refuses those by default."
        )
        yield Finding(
            "pickle-protocol", "error" if question.target else "warning", message, names, (propose(contents),)
        )


@check(
    "python2-text",
    "Python 2 pickled text and bytes alike, and torch.load takes both for UTF-8.",
    Symptom(
        r"serialization\.py.*codec can't decode byte",
        "torch/serialization.py in _legacy_load UnicodeDecodeError: 'utf-8' codec can't decode byte 0xb3",
    ),
)
def _detect_binary_text(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if names := tuple(file.name for file in contents.files if file.has_binary_text):
        message = (
            f"Python 2 wrote {listed(names)}, with strings that are no UTF-8, as NumPy's values are. Under Python 3, "
            "torch.load needs encoding='latin1' for it."
        )
        fails = question.target is not None and question.target.version >= (1, 5)  # which ended with Python 2
        yield Finding("python2-text", "error" if fails else "warning", message, names, (drop_objects_fix.propose(),))
