"""A model that is newer than its runtime, and `retarget-version`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated
from weakref import WeakKeyDictionary

from ...core.errors import FixRefusedError, OptionError
from ...core.findings import Finding
from ...core.options import Help
from ...core.rules import Edit, Question, Symptom, check, remedy
from ...core.runnable import TryOn
from ...core.target import Target, Version, format_version
from ...core.text import listed
from ...wire.protobuf import copied
from .contents import OnnxContents
from .examining import domain_of, without_weights
from .lowering.model import Lowering
from .releases import NEWEST, OLDEST, ON_RECORD, RELEASES, RUNTIME, Release, opset_label, release_of
from .trying import ROUNDING, feeds_of, try_edit
from .view import input_spec

_IR_LIMIT = re.compile(r"(?:max supported IR version: |higher than the checker's \()(\d{1,4})")
_OPSET_LIMIT = re.compile(r"support for domain (\S{0,40}) is till opset (\d{1,4})")
_NO_KERNEL = re.compile(r"Could not find an implementation for (\w{1,60})\((\d{1,4})\)")
_UPGRADE = "# pip install --upgrade onnx onnxruntime\n"
_MOST_OBSTACLES = 12
_NARROW_ROUNDING = 1e-2  # of a model in float16

_known_obstacles: WeakKeyDictionary[OnnxContents, dict[Version, list[str]]] = WeakKeyDictionary()


@remedy(
    "retarget-version",
    "Convert for an older ONNX Runtime",
    "Lowers the IR version and opsets to those of a release. Newer operators are spelt out in older ones, with the "
    "same results up to rounding. Refuses, by name, what has no older form.",
    "safe",
    topic="Release and file",
)
def retarget_version_fix(
    contents: OnnxContents,
    *,
    version: Annotated[str, Help("The release to convert for, such as 1.15.", label="ONNX Runtime release")],
    data: TryOn = None,
) -> Edit[OnnxContents]:
    release = _named_release(version)
    if not release.refuses(contents.model):
        return Edit(contents)
    if unfit := _unfit(contents):
        raise FixRefusedError(unfit)
    lowering = Lowering(model := copied(contents.model), release, contents.files, contents.name)
    if lowering.obstacles:
        raise FixRefusedError(f"{release} has no form of {listed(lowering.obstacles, _MOST_OBSTACLES)}.")
    moved = {each.name for each in contents.model.graph.initializer} - {each.name for each in model.graph.initializer}
    lowered = replace(contents, model=model, tensors=tuple(t for t in contents.tensors if t.name not in moved))
    if (lacking := lowered.examination.without_kernel) and not contents.examination.without_kernel:
        raise FixRefusedError(f"once lowered it needs {listed(lacking)}, for which ONNX Runtime has no CPU kernel.")
    is_narrow = any(tensor.dtype in ("float16", "bfloat16") for tensor in contents.tensors) or any(
        input_spec(value)[2] == "float16" for value in contents.inputs
    )
    tolerance = _NARROW_ROUNDING if is_narrow else ROUNDING
    tried = try_edit(contents, lowered, tolerance=tolerance, feeds=feeds_of(contents, data))
    return Edit(lowered, [*lowering.changes, tried.sentence], carried=moved)


def _named_release(text: str) -> Release:
    found = re.fullmatch(r"(?:onnxruntime-)?1\.(\d{1,3})(?:\.\d{1,3})?", text.strip())
    if not found or not (release := RELEASES.get((1, int(found[1])))):
        raise OptionError(f"{text!r} is not one of the releases {ON_RECORD} of ONNX Runtime.")
    return release


def _unfit(contents: OnnxContents) -> str:
    """Why the model cannot be lowered at all. The rewriting relies on valid nodes."""
    if contents.is_partial:
        return "only a part of the model was read."
    found = contents.examination
    if found.fault or found.unknown:
        return f"the model is not valid as it is: {found.fault or listed(found.unknown) + ' does not exist.'}"
    return ""


def _obstacles(contents: OnnxContents, release: Release) -> list[str]:
    known = _known_obstacles.setdefault(contents, {})
    if release.version not in known:
        lowering = Lowering(without_weights(contents.model), release, contents.files, contents.name)
        known[release.version] = lowering.obstacles
    return known[release.version]


def _releases_that_say(contents: OnnxContents, error: str) -> list[Release]:
    """Those that can have raised the error, oldest first."""
    if found := _IR_LIMIT.search(error):
        return [each for each in RELEASES.values() if each.ir_version == int(found[1])]
    if found := _OPSET_LIMIT.search(error):
        domain = "" if found[1] == "ai.onnx" else found[1]
        return [each for each in RELEASES.values() if each.opsets.get(domain) == int(found[2])]
    if found := _NO_KERNEL.search(error):
        op, revision = found[1], int(found[2])
        lacks_the_type = any(each.startswith(f"{op} ") for each in contents.examination.without_kernel)
        if not lacks_the_type or f"{op}-{revision}" in NEWEST.absent_kernels:
            return [each for each in RELEASES.values() if each.without_kernel(contents.model).get(op) == revision]
    return []


def _too_new(contents: OnnxContents, release: Release, remark: str = "") -> Finding:
    if excess := release.excess(contents.model):
        limits = f"IR version {release.ir_version} and opset {release.opsets['']}"
        message = f"{contents.name} has {listed(excess)}, too new for {release}, which stops at {limits}."
    else:
        lacking = listed(f"{op}({revision})" for op, revision in release.without_kernel(contents.model).items())
        message = f"{contents.name} uses {lacking}. {release} accepts that opset, but has no such kernel."
    finding = Finding("older-runtime", "error", message + remark, (contents.name,))
    if unfit := _unfit(contents):
        return replace(finding, message=f"{finding.message} It cannot be lowered, since {unfit}")
    if obstacles := _obstacles(contents, release):
        message = (
            f"{finding.message} It cannot be lowered, since there is no older form of "
            f"{listed(obstacles, _MOST_OBSTACLES)}. {_upgrade(contents)}"
        )
        return replace(finding, message=message, snippet=_UPGRADE)
    fix = retarget_version_fix.propose(f"Convert for {release}", version=format_version(release.version))
    return replace(finding, fixes=(fix,))


def _upgrade(contents: OnnxContents) -> str:
    first = next((release for release in RELEASES.values() if not release.refuses(contents.model)), None)
    return (
        f"Upgrade to {first} or later, or export the model without that." if first else "Export it for an older opset."
    )


def _is_before_the_record(target: Target | None) -> bool:
    return target is not None and target.framework == RUNTIME.name and (1,) < target.version < OLDEST.version


@check(
    "older-runtime",
    "Each release of ONNX Runtime and of the onnx package knows IR versions and opsets only up to its own.",
    Symptom(
        r"Unsupported model IR version: (?P<subject>\d+)",
        "Unsupported model IR version: 10, max supported IR version: 9",
    ),
    Symptom(
        r"ir_version (?:\d+ )?is higher than the checker's|Unknown model file format version",
        "Your model ir_version 10 is higher than the checker's (9).",
    ),
    Symptom(
        r"Opset (?P<subject>\d+) is under development",
        "Opset 21 is under development and support for this is limited.",
    ),
    Symptom(_NO_KERNEL.pattern, "NOT_IMPLEMENTED : Could not find an implementation for Reshape(19) node"),
)
def _detect(contents: OnnxContents, question: Question) -> Iterator[Finding]:
    model, release = contents.model, release_of(question.target)
    if release and release.refuses(model):
        yield _too_new(contents, release)
    elif _is_before_the_record(question.target) and (excess := OLDEST.excess(model)):
        message = f"{contents.name} has {listed(excess)}, too new even for {OLDEST}. {_upgrade(contents)}"
        yield Finding("older-runtime", "error", message, (contents.name,), snippet=_UPGRADE)
    elif question.reported and (suspects := _releases_that_say(contents, question.error)):
        # The oldest is the safest guess. If it has no cure, a later one may be the one that is installed.
        refusing = [each for each in suspects if each.refuses(model)]
        remark = " The error does not tell the release exactly; a target does."
        curable = (each for each in refusing if not (_unfit(contents) or _obstacles(contents, each)))
        if refusing:
            yield _too_new(contents, next(curable, refusing[-1]), remark)
    elif question.reported and not _NO_KERNEL.search(question.error):
        opsets = listed(opset_label(domain_of(each), each.version) for each in model.opset_import)
        message = (
            f"{contents.name} has IR version {model.ir_version} and {opsets}, which is too new for the installed "
            f"release. Upgrade that. For ONNX Runtime {ON_RECORD}, choose the release as the target, to get a fix."
        )
        yield Finding("older-runtime", "warning", message, (contents.name,), snippet=_UPGRADE)
