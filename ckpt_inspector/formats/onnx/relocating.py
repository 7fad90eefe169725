"""External data that lies under another name than the model asks for, and `relocate`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ...core.errors import FixRefusedError
from ...core.findings import Finding
from ...core.folder import ListedFolder
from ...core.options import Help
from ...core.rules import Edit, Question, check, remedy
from ...core.text import listed
from ...wire.hollow import held_in
from ...wire.protobuf import copied
from .contents import OnnxContents
from .reader import with_data
from .rules import ABSENT_DATA
from .tensors import all_tensors, external

_MOST_OFFERS = 4
_NOTE = "Nothing in the model proves that these are its weights: those of a like model would fit too."


@remedy(
    "relocate",
    "Point the model at its data",
    "Where a file of external data is absent, names the file beside the model that fits its tensors.",
    "review",
    topic="Release and file",
)
def relocate_fix(
    contents: OnnxContents,
    *,
    file: Annotated[str | None, Help("The file that holds the data, where several fit.")] = None,
) -> Edit[OnnxContents]:
    places = filter(None, map(external, all_tensors(contents.model)))
    absent = dict.fromkeys(name for place in places if (name := place.get("location", "")) not in contents.files)
    if not absent:
        return Edit(contents)
    moves = {old: _choice(contents, old, file) for old in absent}
    if len(set(moves.values())) < len(moves):
        raise FixRefusedError(f"the same file fits several of {listed(moves)}. Give them back their names.")
    if file is not None and file not in moves.values():
        raise FixRefusedError(f"{file} does not fit the tensors of {listed(moves)}.")
    model = copied(contents.model)
    for proto in all_tensors(model):
        if new := moves.get((external(proto) or {}).get("location", "")):
            next(entry for entry in proto.external_data if entry.key == "location").value = new
    files = {**contents.files, **{new: contents.strays[old][new] for old, new in moves.items()}}
    found = with_data(model, held_in(files), ListedFolder(".", files), contents.name, contents.name)
    if found.damage:
        raise FixRefusedError(str(found.damage[0]))
    moved = replace(contents, model=model, files=found.files, tensors=found.tensors, members=found.members)
    changes = [f"The model now reads its external data from {new}, not {old}." for old, new in moves.items()]
    return Edit(replace(moved, damage=(), strays={}), changes)


def _choice(contents: OnnxContents, old: str, chosen: str | None) -> str:
    fitting = list(contents.strays.get(old, ()))
    if not fitting or contents.is_cut:
        raise FixRefusedError(f"no file beside the model fits the tensors of {old}. Copy that file there.")
    if chosen in fitting:
        return chosen
    if len(fitting) > 1:
        raise FixRefusedError(f"{listed(fitting)} all fit the tensors of {old}. Choose one with the option file.")
    return fitting[0]


@check(
    "renamed-data",
    "A model names the files of its external data, so renaming or moving those breaks it.",
    replace(ABSENT_DATA, is_decisive=True),
)
def _detect(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    if not (strays := contents.strays):
        return
    fitting = list(dict.fromkeys(name for names in strays.values() for name in names))
    message = (
        f"{contents.name} asks for its external data in {listed(strays)}, which is not in its folder. "
        f"What is there, and has the size that its tensors need, is {listed(fitting)}."
    )
    if len(strays) == 1 and len(fitting) > 1:
        fixes = tuple(relocate_fix.propose(f"Use {name}", _NOTE, file=name) for name in fitting[:_MOST_OFFERS])
    else:
        fixes = (relocate_fix.propose("", _NOTE),)
    yield Finding("renamed-data", "error", message, tuple(strays), fixes)
