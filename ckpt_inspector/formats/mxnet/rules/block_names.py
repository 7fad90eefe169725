"""Names that differ from those of a Gluon block, or of a graph other than the stored one. Only an error shows them."""

import re
from collections.abc import Iterator

from ....core.findings import Finding, Fix
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ....rules import drop, fill_missing, match_names, rename
from ..block_names import layer_of, leaf_of, other_counters, other_prefix
from ..contents import MXNetContents
from . import calls, repack_rnn
from .texts import MISSING, NOT_A_PAIR, NOT_AN_ARGUMENT, UNUSED

_BY_PATH = "save_parameters names arrays by their path in the block, which no prefix or counter changes."


def _names(contents: MXNetContents, question: Question) -> list[str]:
    """None unless the error is about named arrays that were all read."""
    is_asked = question.reported and question.subject and contents.params and contents.params.named
    return [array.name for array in contents.tensors] if is_asked and not contents.damage else []


def _under_prefix(contents: MXNetContents, wanted: str, first: str, old: str, new: str) -> Finding:
    if not old:
        cause = f"Its names have the prefix {new}, and the stored ones do not."
    elif new:
        cause = f"Its prefix is {new} where the stored one is {old}. Gluon numbers the blocks of a process as it goes."
    else:
        cause = (
            f"The stored names have the prefix {old}, and it wants them without. export() and ParameterDict.save write "
            "whole names, before which load_parameters puts the block's own prefix again."
            if "." not in first
            else f"The stored names lie under {old}, as they were saved from a block around this one."
        )
    label = f"Change the prefix to {new}" if new else f"Take the prefix {old} off"
    fix = rename.rename_fix.propose(label, pattern=f"^{re.escape(old)}", to=new.replace("\\", r"\\"))
    snippet = (
        f"net.collect_params().load({contents.name!r})  # takes whole names\n" if not new and "." not in first else ""
    )
    message = f"The model wants {wanted}, which {contents.name} holds as {first}. {cause}"
    return Finding("other-names", "error", message, (wanted, first), (fix,), snippet)


def _under_counters(contents: MXNetContents, wanted: str, first: str, pairs: dict[str, str]) -> Finding:
    message = (
        f"The model wants {wanted}, and the first array of {contents.name} is {first}. Layers are numbered in the "
        "order in which a process makes them, so a model that is built twice, as in a notebook, gets other names. "
        f"{_BY_PATH} The file alone cannot tell this from a model that has {layer_of(wanted)} as one more layer."
    )
    note = f"Renumbers {counted(len(pairs), 'name')}, going by the one in the error."
    fix = match_names.match_names_fix.propose("Renumber the layers", note, pairs=pairs)
    return Finding("other-names", "error", message, (wanted, first), (fix, fill_missing.propose()))


def _in_other_style(contents: MXNetContents, wanted: str, first: str) -> Finding:
    if "." in first:
        message = (
            f"{contents.name} was written by save_parameters, with names such as {first}. It is sound, and "
            f"load_parameters reads it. The loader that was called wants names by prefix, such as {wanted}."
        )
        snippet = f"net.load_parameters({contents.name!r})  # on the block, not on collect_params()\n"
        return Finding("other-names", "warning", message, (wanted, first), snippet=snippet)
    message = (
        f"The block wants names by path, such as {wanted}, and {contents.name} has names by prefix, such as {first}, "
        "which Gluon 2.0 no longer takes into a block. Save the new block's own parameters, and match the names to "
        "those."
    )
    snippet = "net.initialize()\nnet(example)\nnet.save_parameters('fresh.params')  # the model to fit, as like=\n"
    snippet += (
        f"# Or run the stored graph in place of the block:\n{calls.imports_call(contents)}" if contents.symbol else ""
    )
    return Finding("other-names", "error", message, (wanted, first), (_matching(),), snippet)


def _matching() -> Fix:
    return match_names.match_names_fix.propose("", "Needs the model's graph, or any checkpoint of it.", like=None)


@check(
    "other-names",
    "Gluon names parameters by path or by numbered prefixes, and stops at the first name that the file lacks.",
    *MISSING,
    after=("missing-parameters",),
)
def _detect_missing(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    wanted, names = question.subject, _names(contents, question)
    if not names or wanted in contents.by_name or wanted in contents.variables:
        return
    if any(repack_rnn.asked_for(contents, wanted)):
        return
    if wanted.endswith("label") or not (re.search(r"[._]", wanted) or wanted in map(leaf_of, names)):
        message = (
            f"{contents.name} has no {wanted}, which by its name is an input or a label, and no parameter. A loader "
            "takes any input that it is not told of for one: list it in input_names, data_names or label_names."
        )
        yield Finding("other-names", "warning", message, (wanted,))
    elif prefixes := other_prefix(names, wanted):
        yield _under_prefix(contents, wanted, *prefixes)
    elif layer_of(wanted) and ("." in wanted) != any("." in name for name in names):
        yield _in_other_style(contents, wanted, next((name for name in names if "." in name), names[0]))
    elif "." not in wanted and (pairs := other_counters(names, wanted)):
        yield _under_counters(contents, wanted, names[0], pairs)
    else:
        message = (
            f"The model has the parameter {wanted}, and {contents.name} has not. The loader stops at the first such "
            "name, so the file alone cannot tell a layer that was added from one that was renamed: give the model as "
            "like=. A layer that is new can keep its initial values."
        )
        snippet = "net.initialize()\nnet.load_parameters(path, allow_missing=True)  # set_params takes it too\n"
        yield Finding("other-names", "error", message, (wanted,), (fill_missing.propose(), _matching()), snippet)


@check(
    "surplus-names",
    "Gluon and copy_params_from refuse an array that the model has no place for, and stop at the first.",
    UNUSED,
    NOT_AN_ARGUMENT,
)
def _detect_surplus(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    refused, names = question.subject, _names(contents, question)
    if refused not in names or (contents.symbol and refused not in contents.variables):
        return  # the graph tells all that is unused, and `unused-parameters` says it
    layer = [name for name in names[names.index(refused) :] if layer_of(name) == layer_of(refused)]
    fixes = [drop.drop_fix.propose(f"Drop {listed(layer, 2)}", names=layer)]
    if len(rest := names[names.index(refused) :]) > len(layer) and refused != names[0]:
        note = "For a model that ends before this layer."
        fixes.append(drop.drop_fix.propose(f"Drop all {len(rest):,} arrays from there on", note, names=rest))
    message = (
        f"{contents.name} holds {listed(layer)}, for which the model has no place: it was saved from a model with more "
        "layers, or other names. The loader stops at the first such array, so there may be more."
    )
    snippet = "net.load_parameters(path, ignore_extra=True)  # for copy_params_from: allow_extra_params=True\n"
    yield Finding("surplus-names", "error", message, tuple(layer), tuple(fixes), snippet)


@check(
    "nameless-arrays",
    "nd.save writes a list of arrays with no names, and the loaders of models need a dictionary.",
    Symptom(
        r"'list' object has no attribute '(?:keys|items)'", "AttributeError: 'list' object has no attribute 'keys'"
    ),
    Symptom(r"expecting a dict type, got <class 'list'>", "AssertionError: expecting a dict type, got <class 'list'>"),
    NOT_A_PAIR,
)
def _detect_nameless(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.params and not contents.params.named and not contents.damage:
        message = (
            f"{contents.name} is a list of {counted(len(contents.tensors), 'array')} with no names, and the loader "
            "needs a name for each. They can be named by their shapes and order, after the model's graph or checkpoint."
        )
        fix = match_names.propose(contents) or _matching()
        yield Finding("nameless-arrays", "error", message, (contents.name,), (fix,))
