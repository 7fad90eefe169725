"""Operators, settings, file layouts and element types that the target release lacks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ....core.findings import Finding, Fix
from ....core.rules import Check, Question, Symptom, check
from ....core.target import Target, Version, format_version
from ....core.text import listed
from .. import legacy, releases
from ..contents import MXNetContents, remembered
from ..releases import Gap
from ..targets import error_if, uses_gluon, uses_module
from . import densify
from .np_shape import np_shape_fix
from .retarget_version import FIRST_WITH_NP_SHAPE, dtypes_lacking, propose

_ALL = 40  # offenders to name: enough for any real graph, and still a bounded message
_NEWEST_FIRST = ("mxnet-2.0", "mxnet-1.9", "mxnet-1.6", "mxnet-1.4")
_REFUSALS = {
    "unknown-operator": (("operator",), "operators that MXNet {} does not have"),
    "unknown-setting": (("setting",), "settings that MXNet {} does not know, and refuses even at their defaults"),
    "refused-value": (("value", "required"), "values that MXNet {} cannot read"),
}


@remembered
def _operators(contents: MXNetContents) -> dict[tuple[str, tuple[tuple[str, str], ...]], list[str]]:
    """The names of the nodes of each operator and settings, of which even a large graph has few."""
    alike: dict[tuple[str, tuple[tuple[str, str], ...]], list[str]] = {}
    for node in contents.symbol.walk() if contents.symbol else ():
        if not node.is_variable:
            alike.setdefault((node.op, tuple(node.settings.items())), []).append(node.name)
    return alike


@remembered
def _gaps(contents: MXNetContents, version: Version) -> dict[Gap, list[str]]:
    """Each gap with the names of its nodes."""
    # Only a loader that is newer than the graph translates the old spelling of hints. Any patch release may be.
    upgrades = ((contents.symbol and contents.symbol.version) or ()) <= (*version, 0, 0)[:3]
    found: dict[Gap, list[str]] = {}
    for (op, settings), names in _operators(contents).items():
        for gap in releases.gaps(op, dict(settings), version):
            if not (upgrades and legacy.is_hint(gap.setting)):
                found.setdefault(gap, []).extend(names)
    return found


def _error(
    code: str, message: str, subjects: tuple[str, ...], contents: MXNetContents, target: Target, *others: Fix
) -> Finding:
    fixes, refusal = propose(contents, target)
    return Finding(code, "error", f"{message} {refusal}".strip(), subjects, (*others, *fixes))


def _detect_refusals(code: str, contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (target := question.target) or not contents.symbol:
        return
    kinds, wording = _REFUSALS[code]
    found = _gaps(contents, target.version)
    if gaps := [gap for gap in found if gap.certain and gap.kind in kinds]:
        message = (
            f"{contents.symbol_name} has {wording.format(format_version(target.version))}: "
            f"{listed(map(str, gaps), _ALL)}."
        )
        nodes = tuple(dict.fromkeys(name for gap in gaps for name in found[gap]))
        others = densify.propose(contents) if Gap("operator", "_contrib_SparseEmbedding") in gaps else ()
        yield _error(code, message, nodes, contents, target, *others)


@check(
    "newer-layout",
    "MXNet 1.x cannot read the NumPy archives of 2.0, nor 1.4 the records written under npx.set_np().",
    Symptom(r"Invalid NDArray file format", "Invalid NDArray file format", _NEWEST_FIRST),
    after=("absent-states",),
)
def _detect_layout(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (target := question.target) or not contents.params:
        return
    layouts, version = {array.layout for array in contents.tensors}, format_version(target.version)
    if contents.params.container != "list" and target.version < (2,):
        message = f"{contents.name} is in the NumPy file format of MXNet 2.0, which MXNet {version} cannot read."
    elif "V3" in layouts and target.version < FIRST_WITH_NP_SHAPE:
        message = f"{contents.name} was saved under npx.set_np(), in records that MXNet {version} cannot read."
    else:
        yield from _refused_members(contents)
        return
    yield _error("newer-layout", message, (contents.name,), contents, target)


def _refused_members(contents: MXNetContents) -> Iterator[Finding]:
    arrays = [array for array in contents.tensors if array.layout == "npy"]
    if names := tuple(array.name for array in arrays if array.is_big_endian or array.dtype == "bfloat16"):
        message = (
            f"{contents.name} holds {listed(names)} as big-endian or bfloat16 .npy data, which MXNet 2.0 cannot "
            "load, though it writes the second. It does load them in the older layout."
        )
        fix = np_shape_fix.propose("Write the older layout", on=True)
        is_dense = all(array.stype == "default" for array in arrays)
        yield Finding("newer-layout", "error", message, names, (fix,) if is_dense else ())


def _refusal_check(code: str, explanation: str, *symptoms: tuple[str, str]) -> Check[MXNetContents]:
    known = tuple(Symptom(pattern, example, _NEWEST_FIRST) for pattern, example in symptoms)
    return Check(code, explanation, partial(_detect_refusals, code), known)


_UNREGISTERED = (
    r"(?:Operator|Cannot find Operator) (?P<subject>\S+) (?:is not registered|in registry)",
    "Check failed: op != nullptr: Operator BatchNorm_v1 is not registered",
)

_UNKNOWN_OPERATOR = _refusal_check(
    "unknown-operator", "The graph uses an operator that this release of MXNet lacks.", _UNREGISTERED
)
_UNKNOWN_SETTING = _refusal_check(
    "unknown-setting",
    "MXNet refuses a setting that it does not know, even at its default. Newer releases write such settings.",
    (r"Cannot find argument '(?P<subject>[^']*)'", "Cannot find argument 'layout', Possible Arguments:"),
)
_REFUSED_VALUE = _refusal_check(
    "refused-value",
    "A setting has a value or a spelling that this release of MXNet cannot read, or a required one is absent.",
    (r"Invalid Input: '(?P<subject>[^']*)', valid values are", "Invalid Input: 'gelu', valid values are: {'elu'}"),
    (
        r"Invalid Parameter format for (?P<subject>\w+) expect",
        "Invalid Parameter format for target_shape expect Shape(tuple) but value='None'",
    ),
    (
        r"Required parameter (?P<subject>\w+) of .{1,80}? is not presented",
        "Required parameter height of int is not presented",
    ),
)


@check("changed-operator", "An operator computes something else in this release of MXNet.")
def _detect_anchors(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if (target := question.target) and contents.symbol:
        written, calls = contents.symbol.version or (), _operators(contents).items()
        if names := [
            n for (op, s), ns in calls if legacy.anchors_change(op, dict(s), written, target.version) for n in ns
        ]:
            message = (
                f"In {contents.symbol_name}, {listed(names)} would give other anchors on {target}, with no error: "
                "before 1.5, MultiBoxPrior takes its first ratio as 1."
            )
            found = _error("changed-operator", message, tuple(names), contents, target)
            yield replace(found, severity=error_if(uses_gluon(target) or uses_module(target)))


@check(
    "unknown-dtype",
    "bool came in MXNet 1.6, bfloat16 in 1.7, and int16 and the wider unsigned integers in 2.0.",
    Symptom(r"Unknown type enum \d+", "Unknown type enum 7", _NEWEST_FIRST),
)
def _detect_dtypes(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if (target := question.target) and (lacking := dtypes_lacking(contents, target.version)):
        kinds = listed((f"{dtype} ({listed(names)})" for dtype, names in lacking.items()), _ALL)
        message = (
            f"{contents.name} has element types that MXNet {format_version(target.version)} lacks: {kinds}. "
            "No conversion keeps them; use a newer MXNet."
        )
        yield Finding("unknown-dtype", "error", message, tuple(name for names in lacking.values() for name in names))


@check(
    "unchecked-operator",
    "Some operators exist only in certain builds of MXNet, or come from a library that is loaded first.",
    Symptom(*_UNREGISTERED, _NEWEST_FIRST),
)
def _detect_unchecked(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not contents.symbol:
        return
    if foreign := {call: names for call, names in _operators(contents).items() if not releases.releases_with(call[0])}:
        message = (
            f"{contents.symbol_name} uses {listed(dict.fromkeys(op for op, _ in foreign), _ALL)}, which no "
            "standard CPU build of MXNet has. It loads only in a build that does (GPU, TensorRT, a fork), or "
            "after mx.library.load."
        )
        subjects = tuple(name for names in foreign.values() for name in names)
        yield Finding("unchecked-operator", "warning", message, subjects, unchecked=True)
    if not (target := question.target):
        return
    version = format_version(target.version)
    witnesses = listed(map(format_version, releases.witnesses(target.version)))
    found = _gaps(contents, target.version)
    if doubts := [gap for gap in found if not gap.certain and releases.releases_with(gap.op)]:
        message = (
            f"Not checked: whether your build of MXNet {version} accepts {listed(map(str, doubts), _ALL)} in "
            f"{contents.symbol_name}. Only the standard CPU build of {witnesses} is on record, and that leaves it open."
        )
        subjects = tuple(name for gap in doubts for name in found[gap])
        yield Finding("unchecked-operator", "warning", message, subjects, unchecked=True)
