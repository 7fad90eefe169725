"""What llama.cpp refuses of the container itself, and the fixes that lay the files out anew."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding, Fix
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.sizes import ByteSize
from ....core.text import counted, listed
from ....rules import reshard
from ....rules.drop import drop_fix
from ..contents import GgufContents
from ..demands import is_judged
from ..header import ALIGNMENT, alignment_of
from ..keys import NESTED
from ..part import GgufTensor
from .metadata import remove_metadata_fix, set_metadata_fix

_MOST_NAME_BYTES, _MOST_AXES = 63, 4


@remedy(
    "join-parts",
    "Join the parts",
    "Writes a split GGUF model as one file, whatever its size.",
    "safe",
    suits=lambda contents: len(contents.files) > 1,
    topic="Release and file",
)
def join_parts_fix(contents: GgufContents) -> Edit[GgufContents]:
    return _regrouped(contents, [list(contents.tensors)])


@reshard.reshard_fix.with_edit(explanation="Writes a GGUF model as one file if it fits, or else as numbered parts.")
def reshard_fix(
    contents: GgufContents, *, max_size: ByteSize = reshard.USUAL_SIZE, keep_variant: bool = True
) -> Edit[GgufContents]:
    groups, room = list[list[GgufTensor]](), 0
    for tensor in contents.tensors:
        if not groups or (tensor.nbytes or 0) > room:
            groups.append([])
            room = max_size
        groups[-1].append(tensor)
        room -= tensor.nbytes or 0
    return _regrouped(contents, groups)


def _regrouped(contents: GgufContents, groups: list[list[GgufTensor]]) -> Edit[GgufContents]:
    reshard.require_whole(contents)
    if len(groups) == len(contents.files) == 1:
        return Edit(contents)
    result = contents.in_files(groups)
    where = f"{len(groups):,} parts, of which llama.cpp opens " if len(groups) > 1 else ""
    return Edit(result, [f"Put {counted(len(result.tensors), 'tensor')} into {where}{result.name}."])


@remedy(
    "repack",
    "Repack the file",
    "Writes a GGUF file as version 3, with each key once, and the tensors in order with no gaps.",
    "safe",
    suits=lambda contents: bool(_packing_faults(contents)),
    topic="Release and file",
)
def repack_fix(contents: GgufContents) -> Edit[GgufContents]:
    if not (faults := _packing_faults(contents)):
        return Edit(contents)
    result = replace(contents, version=3, doubled_keys=(), misplaced=())
    losses = contents.export_losses()
    return Edit(result, [f"Repacked {contents.name}, which {listed(faults)}."], losses, "review" if losses else None)


def _packing_faults(contents: GgufContents) -> list[str]:
    faults = {
        "is of version 1": contents.version == 1,
        f"repeats {listed(contents.doubled_keys)}": contents.doubled_keys,
        f"has {listed(contents.misplaced)} out of order or behind a gap": contents.misplaced,
    }
    return [text for text, is_so in faults.items() if is_so]


@check(
    "refused-layout",
    "llama.cpp takes less than the format allows, and less than the gguf package reads.",
    Symptom(
        r"tensor '[^']+' has offset \d+, expected|duplicate (?:key|tensor name) '|tensor name \d+ is too long"
        r"|has invalid number of dimensions|has invalid GGUF type|alignment \d+ is not a power of 2"
        r"|GGUFv1 is no longer supported",
        "gguf_init_from_file_impl: tensor 'output.weight' has offset 4160, expected 4096",
        is_decisive=True,
    ),
)
def _detect_layout(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if not is_judged(contents, question):
        return

    def refused(fact: str, subjects: list[str], *fixes: Fix) -> Finding:
        message = f"{contents.name} {fact}, which llama.cpp refuses."
        return Finding("refused-layout", "error", message, tuple(subjects), fixes)

    if faults := _packing_faults(contents):
        fix = repack_fix.propose("", "", "review" if contents.doubled_keys else None)
        yield refused(listed(faults), [contents.name], fix)
    if names := [name for name in contents.doubled_names if name in contents.by_name]:
        yield refused(f"repeats the names of tensors, here {listed(names)}", names, drop_fix.propose(names=names))
    if names := [name for name in contents.by_name if len(name.encode(errors="replace")) > _MOST_NAME_BYTES]:
        yield refused(f"has names of over {_MOST_NAME_BYTES} bytes, {listed(names)}", names)
    if names := [tensor.name for tensor in contents.tensors if len(tensor.shape or ()) > _MOST_AXES]:
        yield refused(f"has over {_MOST_AXES} axes in {listed(names)}", names)
    if keys := [key for key, value in contents.all_keys.items() if value.type == NESTED]:
        yield refused(f"has nested arrays in {listed(keys)}", keys, remove_metadata_fix.propose(keys=keys))
    if odd := [size for size in map(alignment_of, contents.files.values()) if size.bit_count() != 1]:
        fix = set_metadata_fix.propose("Align to 32 bytes", key=ALIGNMENT, value=32)
        yield refused(f"is aligned to {odd[0]} bytes and not to a power of two", [ALIGNMENT], fix)
