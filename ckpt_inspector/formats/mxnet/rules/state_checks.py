"""Optimizer states that do not fit their weights or the target."""

import re
from collections.abc import Iterator

from ....core.findings import Finding, Fix, Severity
from ....core.rules import Question, Symptom, check
from ....core.shapes import format_shape
from ....core.tensor import Tensor
from ....core.text import counted, format_bytes, listed
from ..complaints import shape_in
from ..contents import MXNetContents
from ..ndarray import NDArray
from ..states.model import leaves
from ..states.numbering import Numbering
from ..targets import error_if, uses_module, uses_np_shape
from . import create_state, np_shape, retarget_version, sparsify, strip_optimizer

_LARGE_BYTES = 16 << 20
_AT_UPDATE = r"Incompatible attr in node at [2-9]-th input: expected \[([\d,]*)\], got \[([\d,]*)\]"


def _pairs(contents: MXNetContents) -> Iterator[tuple[NDArray, Tensor]]:
    for slot in contents.slots:
        if slot.slot and (weight := contents.parameters.rows.get(slot.slot.parameter_name or "")):
            yield slot, weight


def _start_again(contents: MXNetContents, question: Question) -> tuple[Fix, ...]:
    return (*create_state.propose(contents, question), *strip_optimizer.propose(contents))


def _dtype_fits(contents: MXNetContents, slot: NDArray, weight: Tensor) -> bool:
    assert contents.states and slot.slot
    if weight.dtype != "float16":
        return weight.dtype in (None, slot.dtype)
    if optimizer := contents.states.optimizer:
        return slot.dtype == ("float32" if optimizer.attributes.get("multi_precision") else "float16")
    has_room_for_master = len(list(leaves(contents.states.trees[slot.slot.parameter]))) > 1
    return slot.dtype == "float16" or (slot.dtype == "float32" and has_room_for_master)


@check(
    "state-mismatch",
    "Optimizer state is loaded unchecked, and an update fails if it is not of its weight's shape and type.",
    Symptom(
        r"Incompatible attr in node \S* ?at [2-9]\d*-th input",
        "Incompatible attr in node  at 2-th input: expected [4], got [3]",
    ),
    after=("unwanted-tags",),
)
def _detect_mismatch(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    stypes = create_state.loaded_stypes(contents) if contents.states else {}
    faults: dict[str, dict[str, str]] = {"shape": {}, "dtype": {}, "stype": {}}
    for slot, weight in _pairs(contents):
        stype = stypes.get(weight.name, slot.stype)
        for aspect, own, wanted, fits in (
            ("shape", slot.shape, weight.shape, weight.shape in (None, slot.shape)),
            ("dtype", slot.dtype, weight.dtype, _dtype_fits(contents, slot, weight)),
            ("stype", slot.stype, stype, slot.stype in ("default", stype)),
        ):
            if not fits:
                faults[aspect][slot.name] = f"{slot.name} is {own} while {weight.name} is {wanted}"
    for aspect, found in faults.items():
        if found:
            severity: Severity = "warning" if aspect == "stype" else "error"
            outcome = "Updates fall back to dense copies or fail" if aspect == "stype" else "The first update fails"
            message = (
                f"In {contents.states_name}, the {aspect} of {counted(len(found), 'slot')} does not suit the weight: "
                f"{listed(found.values(), 3)}. {outcome}; inference is not affected."
            )
            yield Finding("state-mismatch", severity, message, tuple(found), _start_again(contents, question))


@check(
    "other-states",
    "load_states compares nothing, so the states of another model fail only at the first update.",
    Symptom(_AT_UPDATE, "Incompatible attr in node  at 2-th input: expected [5,4], got [2,4]"),
)
def _detect_other_model(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (found := re.search(_AT_UPDATE, question.error)):
        return
    wanted, stored = shape_in(found[1]), shape_in(found[2])
    slots = tuple(slot.name for slot in contents.slots if slot.shape == stored)
    if slots and all(weight.shape in (None, slot.shape) for slot, weight in _pairs(contents)):
        message = (
            f"The update is of a weight of {format_shape(wanted)}, and {contents.states_name} has state of "
            f"{format_shape(stored)} under its number ({listed(slots, 3)}). The model has other layers than the one "
            "that was saved, or its Trainer was given other parameters. Train on without these states."
        )
        yield Finding("other-states", "error", message, slots, strip_optimizer.propose(contents))


@check("state-coverage", "A .states file has one entry for each parameter that was trained.")
def _detect_coverage(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    states, numbering = contents.states, contents.numbering
    if states is None or contents.damage or not contents.parameters.names:
        return
    parameters, owners = contents.parameters, {key: numbering.parameter(key) for key in states.trees}
    is_sure = numbering.scheme not in (None, "fixed") or bool(states.optimizer and states.optimizer.names)
    unknown = [key for key, name in owners.items() if name is None and not is_sure]
    orphans = {key for key, name in owners.items() if name not in parameters.rows} - set(unknown)
    if unknown:
        message = (
            f"The parameters of {counted(len(unknown), 'key')} of {contents.states_name} are unknown: no order that "
            "the files give fits their shapes. The states may be another model's, or the Trainer numbered a part of "
            "this one, or names that save_parameters does not store."
        )
        yield Finding("state-coverage", "warning", message, (contents.states_name or "",))
    if orphans:
        message = (
            f"{contents.states_name} has state under {listed(repr(key) for key in owners if key in orphans)}, "
            "for which there is no parameter. MXNet loads it and never uses it."
        )
        subjects = tuple(slot.name for slot in contents.slots if slot.slot and slot.slot.parameter in orphans)
        yield Finding("state-coverage", "warning", message, subjects, _start_again(contents, question))
    if numbering.has_rival:
        message = (
            f"The owners of the slots in {contents.states_name} are a guess: they are those of a Trainer that was "
            "given all parameters by name. The order of a list of parameters fits their shapes too."
        )
        yield Finding("state-coverage", "info", message, (contents.states_name or "",))
        return
    covered = set(owners.values())
    names = parameters.names if covered & set(parameters.names) else parameters.in_file
    missing = tuple(name for name in names if parameters.rows[name].role == "weight" and name not in covered)
    if missing and not unknown:
        message = (
            f"{contents.states_name} has no state for {listed(missing)}. That is right for a frozen parameter; any "
            "other starts again from fresh state."
        )
        yield Finding("state-coverage", "warning", message, missing, create_state.propose(contents, question))


@check("dense-state", "Dense state takes the memory that a sparse weight was meant to save.")
def _detect_dense(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    pairs = [(slot, weight) for slot, weight in _pairs(contents) if slot.stype == "default" != weight.stype]
    if pairs:
        size = sum(slot.nbytes or 0 for slot, _ in pairs)
        weights = {weight.name: weight for _, weight in pairs}
        message = (
            f"The optimizer state of the sparse {listed(weights)} is dense: {format_bytes(size)}, beside "
            f"{format_bytes(sum(weight.nbytes or 0 for weight in weights.values()))} of weights. NAG and AdaDelta "
            "always keep it so, and SGD and Adam unless lazy_update is on."
        )
        rows = [name for name, weight in weights.items() if weight.stype == "row_sparse"]
        helps = rows and contents.states and sparsify.suits_optimizer(contents.states, "row_sparse")
        fixes = (sparsify.sparsify_fix.propose("Make the state row_sparse", "", "review", names=rows),) if helps else ()
        severity: Severity = "warning" if size >= _LARGE_BYTES else "info"
        yield Finding("dense-state", severity, message, tuple(slot.name for slot, _ in pairs), fixes)


@check(
    "state-semantics",
    "The arrays of a .states file are subject to the same shape semantics as weights.",
    *np_shape.SYMPTOMS,
)
def _detect_semantics(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target = question.target
    on = uses_np_shape(target) if target else contents.is_np_shape
    if any((slot.layout == "V3") != on for slot in contents.slots):
        message = (
            f"{contents.states_name} was saved {'without' if on else 'with'} NumPy shape semantics, unlike "
            f"{f'the target {target}' if target else 'the model'}. Its arrays load in no other semantics."
        )
        subjects = (contents.states_name or "",)
        yield Finding(
            "state-semantics", error_if(target is not None), message, subjects, np_shape.propose(contents, on)
        )


@check(
    "state-release",
    "A pickled optimizer replaces yours, and works only in releases that have its class and attributes.",
    Symptom(
        r"No module named 'mxnet\.optimizer\.\w+'",
        "ModuleNotFoundError: No module named 'mxnet.optimizer.adam'",
        ("mxnet-1.9",),
    ),
    Symptom(
        r"Can't get attribute '\w+' on <module 'mxnet\.optimizer",
        "AttributeError: Can't get attribute 'Adam' on <module 'mxnet.optimizer.optimizer'",
        ("mxnet-2.0",),
    ),
    Symptom(
        r"has no attribute '_all_index_update_counts'",
        "AttributeError: 'SGD' object has no attribute '_all_index_update_counts'",
        ("mxnet-1.9",),
    ),
)
def _detect_release(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target, optimizer = question.target, contents.states and contents.states.optimizer
    if not (target and optimizer):
        return
    for change in ((2,), (1, 6)):
        if (optimizer.version >= change) != (target.version >= change):
            fixes, obstacle = retarget_version.propose(contents, target)
            fault = (
                "its optimizer does not work there" if change == (2,) else "a Trainer there numbers states otherwise"
            )
            message = (
                f"{contents.states_name} was written by an MXNet {'before' if target.version >= change else 'from'} "
                f"{'2.0' if change == (2,) else '1.6'}, and training cannot resume from it on {target}: "
                f"{fault}. {obstacle}"
            )
            severity = error_if(change == (2,))  # its class is not there to be unpickled
            yield Finding("state-release", severity, message.strip(), (contents.states_name or "",), fixes)
            return


@check("state-numbering", "A Module and a Trainer number the same parameters differently.")
def _detect_numbering(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    states, numbering = contents.states, contents.numbering
    if states and contents.symbol and uses_module(question.target) and numbering.scheme in ("sorted", "collected"):
        modules = Numbering.of("module", contents.parameters.trainable)
        if moved := [key for key in states.trees if modules.parameter(key) != numbering.parameter(key)]:
            message = (
                f"{contents.states_name} is numbered as by a Trainer. A Module gives key {moved[0]} to "
                f"{modules.parameter(moved[0]) or 'no parameter'}, not to {numbering.parameter(moved[0])}, so "
                "training cannot resume from it there. Inference is not affected."
            )
            subjects = (contents.states_name or "",)
            yield Finding("state-numbering", "warning", message, subjects, _start_again(contents, question))


@check("state-code", "A .states file is a pickle, so MXNet runs whatever it names.")
def _detect_foreign(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.states and contents.states.foreign:
        message = (
            f"Loading {contents.states_name} in MXNet would call {listed(map(str, contents.states.foreign))}, "
            "which MXNet's own optimizers do not use. Nothing was run here. Load it only if you trust its source."
        )
        subjects = (contents.states_name or "",)
        yield Finding("state-code", "warning", message, subjects, _start_again(contents, question), unchecked=True)
