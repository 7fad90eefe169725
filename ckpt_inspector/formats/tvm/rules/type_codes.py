"""Type codes that the target reads as other types, and `tvm-type-codes`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....core.contents import Contents
from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import listed
from ..blob import BlobTensor, tensor_of
from ..params import ParamsContents
from ..targets import FIRST_KNOWN_NEW, LAST_KNOWN_OLD, RELAX_AND_FLOAT8_SINCE
from ..type_codes import CODES, Era, differs_by_era, dtype_name


@remedy(
    "tvm-type-codes",
    "Change the type codes",
    "Rewrites the codes of bool and float8 in a .params file for another TVM. The values stay as they are.",
    "review",
    topic="Release and file",
)
def tvm_type_codes_fix(
    contents: Contents[BlobTensor],
    *,
    to: Annotated[
        Era, Help("The codes of TVM 0.25 and later, or of 0.16 and earlier.", ("new", "old"), label="Write the codes")
    ] = "new",
    read_as: Annotated[
        Era | None,
        Help("The codes that the file has, where that is ambiguous.", ("old", "new"), label="Read the codes as"),
    ] = None,
) -> Edit[Contents[BlobTensor]]:
    if not isinstance(contents, ParamsContents):
        raise FixRefusedError("only a .params file can have either set of codes; a JSON file's dialect fixes them.")
    era = read_as or contents.era
    tensors, changes = [], []
    for tensor in contents.tensors:
        if blob := tensor.blob:
            dtype = dtype_name(blob.code, era)
            if differs_by_era(dtype) and dtype not in CODES[to]:
                raise FixRefusedError(f"{tensor.name} is {dtype}, which has no code among the {to} ones.")
            code = CODES[to].get(dtype, blob.code)
            if code != blob.code:
                changes.append(f"{tensor.name} ({dtype}) now has code {code[0]} with {code[1]} bits.")
            elif read_as and contents.is_era_guessed and differs_by_era(dtype):
                changes.append(f"{tensor.name} is read as {dtype}.")
            elif dtype != tensor.dtype:
                changes.append(f"{tensor.name} is read as {dtype}, not {tensor.dtype}.")
            tensor = tensor_of(tensor.name, replace(blob, code=code), to)
        tensors.append(tensor)
    return Edit(replace(contents, tensors=tuple(tensors), era=to, is_era_guessed=False), changes)


def _affected(contents: Contents[BlobTensor]) -> list[BlobTensor]:
    return [tensor for tensor in contents.tensors if differs_by_era(tensor.dtype)]


@check(
    "type-codes",
    "TVM renumbered bool and float8 between 0.16 and 0.25, and a .params file does not say which numbers it uses.",
    Symptom(r"dtype bool, expected float8|dtype uint1\b", "dtype bool, expected float8_e4m3fn", ("tvm-0.27",)),
    Symptom(r"[Uu]nknown type_code", "unknown type_code=6", ("tvm-0.9",)),
    after=("json-dialect",),
)
def _detect(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    target, affected = question.target, _affected(contents)
    if not isinstance(contents, ParamsContents) or not affected:
        return
    if contents.is_era_guessed and target and target.version >= RELAX_AND_FLOAT8_SINCE:
        return  # it loads there if that release wrote it, which ambiguous-type-codes asks
    names = tuple(tensor.name for tensor in affected)
    other: Era = "new" if contents.era == "old" else "old"
    is_old, is_new = (
        bool(target and target.version[:2] <= LAST_KNOWN_OLD),
        bool(target and target.version >= FIRST_KNOWN_NEW),
    )
    known = ("bool",) if target and target.version < RELAX_AND_FLOAT8_SINCE else CODES["old"]
    if is_old and (lacking := [f"{t.name} ({t.dtype})" for t in affected if t.dtype not in known]):
        message = f"{contents.name} holds {listed(lacking)}, and {target} has no such type."
        yield Finding("type-codes", "error", message, names)
    elif not (is_old if contents.era == "old" else is_new or target is None):
        message = (
            f"{contents.name} has TVM's {contents.era} type codes for "
            f"{listed(f'{t.name} ({t.dtype})' for t in affected)}. "
            f"{'TVM 0.25 and later load' if other == 'new' else 'TVM 0.16 and earlier load'} them as other types, or "
            "not at all."
        )
        fix = tvm_type_codes_fix.propose(f"Write the {other} type codes", to=other)
        yield Finding("type-codes", "error" if is_old or is_new else "warning", message, names, (fix,))


@check("ambiguous-type-codes", "Codes 6 and 7 mean one type up to TVM 0.16, and another from 0.25.")
def _detect_guess(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if isinstance(contents, ParamsContents) and contents.guessed:
        blobs = {tensor.name: tensor.blob for tensor in _affected(contents) if tensor.blob}
        readings = (f"{n} is {dtype_name(b.code, 'old')} or {dtype_name(b.code, 'new')}" for n, b in blobs.items())
        message = (
            f"{contents.name} has no version, and its type codes fit both TVM 0.16 and 0.25: {listed(readings)}. "
            f"It is shown with the {contents.era} codes. Say which TVM wrote it."
        )
        fixes = (
            tvm_type_codes_fix.propose("0.16 or earlier wrote it", read_as="old", to="old"),
            tvm_type_codes_fix.propose("0.25 or later wrote it", read_as="new", to="new"),
        )
        snippet = f"ckpt = ci.load({contents.name!r}, type_codes='old')  # or 'new'\n"
        yield Finding("ambiguous-type-codes", "warning", message, tuple(blobs), fixes, snippet, unchecked=True)
