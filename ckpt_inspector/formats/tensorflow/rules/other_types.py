"""A tensor that is restored in another type than it is stored in, and `cast` beside a graph."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....core.dtypes import is_float
from ....core.findings import Finding, Fix, Safety
from ....core.rules import Edit, Question, Symptom, check
from ....core.text import listed
from ....rules import cast as general
from ..bundles.bundle_store import type_name
from ..contents import TFContents
from ..graphs import saver
from ..schema import dtype_code

_TYPES = r"; expected dtype (\w+) does not equal (?:original|restored) dtype (\w+)"
_SPELLINGS = {"float": "float32", "double": "float64", "half": "float16"}


@general.cast_fix.with_edit()
def cast_fix(contents: TFContents, *, names: list[str] | None = None, match: str | None = None, dtype: str) -> Edit:
    """Tensors that are named may differ from their variables, where the graph has a Saver to convert them."""
    file, code = contents.graph_file, dtype_code(dtype)
    is_restored = names and contents.requested.keys() >= set(names) and match is None
    if not (file and code and is_restored) or file.meta.HasField("object_graph_def") or len(file.metas) > 1:
        return general.cast_fix.edit(contents, names=names, match=match, dtype=dtype)
    edit = general.cast_fix.edit(replace(contents, graph_file=None), names=names, dtype=dtype)
    if not edit.changes:
        return Edit(contents)
    keys = {key for key in names or () if type_name(contents.requested[key]) != dtype}
    if not keys:
        return replace(edit, contents=replace(edit.contents, graph_file=file))
    return replace(
        edit,
        contents=replace(edit.contents, graph_file=file.edited(lambda meta: saver.retype(meta, keys, code))),
        changes=[*edit.changes, f"The variables of {file.name} keep their type, and its Saver converts."],
        safety=file.safety_of_edit(edit.safety or "review"),
    )


def _casts(names: list[str], stored: str, wanted: str) -> tuple[Fix, ...]:
    is_integer = general.is_integer_type(stored) and wanted in general.INTEGERS
    if not (is_integer or (is_float(stored) and wanted in general.FLOATS)):
        return ()
    safety: Safety = "review" if is_integer or wanted == "float64" else "lossy"
    return (cast_fix.propose(f"Cast to {wanted}", "", safety, names=names, dtype=wanted),)


@check(
    "variable-type",
    "A stored tensor must have the type that is restored: TensorFlow converts nothing.",
    Symptom(
        r"tensor_name = (?P<subject>\S+); expected dtype",
        "InvalidArgumentError: tensor_name = step; expected dtype int64 does not equal original dtype int32",
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    if reported := _reported(contents, question.error):
        yield from reported
        return
    wrong: dict[tuple[str, str], list[str]] = {}
    for key, code in contents.requested.items():
        if (row := contents.by_name.get(key)) and row.stored and row.dtype != type_name(code):
            wrong.setdefault((str(row.dtype), str(type_name(code))), []).append(key)
    for (stored, wanted), keys in wrong.items():
        details = listed(f"{key} is {stored}, and is restored as {wanted}" for key in keys)
        message = f"{contents.name} does not fit its graph's Saver, which converts nothing: {details}."
        yield Finding("variable-type", "error", message, tuple(keys), _casts(keys, stored, wanted))


def _reported(contents: TFContents, error: str) -> list[Finding]:
    """The program's own variables, of which the error names one or all."""
    named: dict[tuple[str, str], dict[str, None]] = {}
    for key, wanted, _ in re.findall(rf"tensor_name = (\S+){_TYPES}", error):
        wanted = _SPELLINGS.get(wanted, wanted)
        if (row := contents.by_name.get(key)) and row.stored and row.dtype != wanted:
            named.setdefault((str(row.dtype), wanted), {})[key] = None
    findings = []
    for (stored, wanted), keys in named.items():
        message = (
            f"{contents.name} holds {listed(keys)} as {stored}, and the program restores {wanted}. TensorFlow converts "
            "nothing: cast the file, or make the variable in the stored type."
        )
        fixes = _casts(list(keys), stored, wanted)
        alike = [t.name for t in contents.tensors if t.stored and t.dtype == stored]
        if is_float(stored) and len(alike) > len(keys) and (every := _casts(alike, stored, wanted)):
            # Old releases name only the first, and a model mostly has one type throughout.
            whole = replace(every[0], label=f"Cast every {stored} tensor to {wanted}")
            fixes = (whole, *fixes) if len(keys) == 1 and contents.tensor(next(iter(keys))).shape else (*fixes, whole)
        findings.append(Finding("variable-type", "error", message, tuple(keys), fixes))
    return findings
