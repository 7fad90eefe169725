"""The one list of formats, and the checks and fixes of each. A new format is one folder, and one line here."""

from collections.abc import Mapping
from dataclasses import replace

from . import rules
from .core.conversion import TORCH_MODULE
from .core.format import Format
from .core.rules import Check, Remedy
from .formats import gguf, keras, mxnet, onnx, safetensors, tensorflow, torch, tvm
from .formats.onnx import pivot
from .formats.torch import distributed, zero
from .models.format import folder_format
from .models.rules.merge_adapter import merge_adapter_fix
from .rules.damage import damaged_file

FORMATS: tuple[Format, ...] = tuple(
    package.FORMAT for package in (mxnet, tensorflow, tvm, safetensors, torch, distributed, zero, onnx, keras, gguf)
)
# A model's folder is found by its config, and not by a probe. It has the name of the format that holds its weights.
WEIGHT_FORMATS = (safetensors.FORMAT, torch.FORMAT)
FOLDER_FORMATS: Mapping[str, Format] = {each.name: folder_format(each, WEIGHT_FORMATS) for each in WEIGHT_FORMATS}
ALL_FORMATS = (*FORMATS, *FOLDER_FORMATS.values())
# A whole model is translated through the first, and PyTorch source keeps its weights in the second.
PIVOT, STATE_DICTS = pivot, safetensors.FORMAT
FRAMEWORKS = (*{each.name: each for format in ALL_FORMATS for each in format.frameworks}.values(), TORCH_MODULE)
ERROR_READERS = tuple(reader for format in FORMATS for reader in format.error_readers)


def _with_readers(check: Check) -> Check:
    """Any checkpoint may be given to any loader, so what every format can read is a symptom of `unlike-model`."""
    if check.code != "unlike-model":
        return check
    return replace(check, symptoms=(*check.symptoms, *(each for reader in ERROR_READERS for each in reader.symptoms)))


GENERAL_CHECKS = tuple(map(_with_readers, rules.CHECKS))


def own_checks(format: Format) -> tuple[Check, ...]:
    """Those that it declares, and `damaged-file` with the errors that its frameworks give for that."""
    explanation = f"{damaged_file.explanation} {format.damage_remark}".strip()
    damaged = replace(damaged_file, explanation=explanation, symptoms=format.damage_symptoms, replaces_general=True)
    return (damaged, *format.checks) if format.damage_symptoms else format.checks


def checks_of(format: Format) -> list[Check]:
    """The general checks come first. One that replaces a general check takes its place."""
    checks = {check.code: check for check in rules.CHECKS}
    for check in own_checks(format):
        if check.code in checks and not check.replaces_general:
            raise ValueError(f"{format.name} declares the check {check.code} again, without `replaces_general`.")
        checks[check.code] = check
    return list(map(_with_readers, checks.values()))


def remedies_of(format: Format) -> Mapping[str, Remedy]:
    """The format's own come first."""
    remedies = {remedy.id: remedy for remedy in format.remedies}
    if format.name in FOLDER_FORMATS:  # a base model's weights need no config to take an adapter
        remedies.setdefault(merge_adapter_fix.id, merge_adapter_fix)
    for general in rules.REMEDIES:
        if general.id not in remedies:
            remedies[general.id] = general
        elif remedies[general.id].declaration is not general:
            raise ValueError(f"{format.name} declares the fix {general.id} again, in place of using `with_edit`.")
    return remedies
