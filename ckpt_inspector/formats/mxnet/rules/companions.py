"""A graph with no weights, weights with no graph, and a target that cannot exist."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..contents import MXNetContents
from ..members import FileName
from ..targets import NUMPY, uses_gluon, uses_module


@check(
    "absent-companion",
    "A model is two files, PREFIX-symbol.json and PREFIX-NNNN.params, and MXNet looks for them by those names.",
    Symptom(
        r'(?:LocalFileSystem:|allow_null: ):Open .{0,4096}?(?:\.params|-symbol\.json)"',
        'Check failed: allow_null: LocalFileSystem::Open "model-symbol.json": No such file or directory',
    ),
    after=("json-spelling",),
)
def _absent(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.damage:
        return
    prefix = FileName.named(contents.name).prefix
    if contents.symbol and not contents.params:
        message = f"{contents.name} is a graph with no weights beside it. They would be in {prefix}-0000.params."
        yield Finding("absent-companion", "warning", message, (contents.name,))
    elif contents.params and not contents.symbol and not contents.params.is_plain_array:
        message = (
            f"{contents.name} has no graph beside it, so its names were not checked against one. The graph would be in "
            f"{prefix}-symbol.json; Gluon's save_parameters writes none, and needs the model's Python class instead."
        )
        yield Finding("absent-companion", "warning", message, (contents.name,))


@check("blank-array", "An array that was saved before it was given a shape has a record, but no values.")
def _blank(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if names := tuple(array.name for array in contents.tensors if array.blank is not None):
        needed = any(name in contents.variables for name in names)
        message = f"{contents.name} lists {listed(names)} with no shape or values: never initialised when it was saved."
        yield Finding("blank-array", "error" if needed else "warning", message, names)


@check("empty-params", "Gluon before 1.6, and Module up to 1.6, cannot load a file of no arrays.")
def _empty(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target = question.target
    is_empty = contents.params and not contents.tensors and not contents.damage
    is_read_by_name = uses_gluon(target) or uses_module(target)
    if target and is_empty and is_read_by_name and target.version < ((1, 6) if uses_gluon(target) else (1, 7)):
        message = f"{contents.name} holds no array, and the loader of {target} takes that for a nameless list."
        yield Finding("empty-params", "error", message, (contents.name,))


@check(
    "impossible-target",
    "MXNet 2.0 dropped the Module API. Releases before 1.5 have no NumPy semantics, and under them "
    "the SymbolBlock of 1.6 does not run.",
    Symptom(
        r"module 'mxnet' has no attribute '(?:mod|module|rnn)'|No module named 'mxnet\.(?:module|rnn)'",
        "AttributeError: module 'mxnet' has no attribute 'mod'",
        ("mxnet-2.0+module",),
    ),
)
def _impossible(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target = question.target
    if target and uses_module(target) and target.version >= (2,):
        message = (
            f"MXNet 2.0 has no Module to load {contents.name} with. Use SymbolBlock.imports (+gluon), or MXNet 1.9."
        )
        yield Finding("impossible-target", "error", message)
    if target and "np" in target.flags and target.version < (1, 5):
        message = f"MXNet has no NumPy semantics before 1.5, so nothing can load {contents.name} as {target}."
        yield Finding("impossible-target", "error", message)
    elif target and uses_gluon(target) and "np" in target.flags and target.version[:2] == (1, 6):
        message = (
            f"MXNet 1.6 can load {contents.name} under npx.set_np(), but its SymbolBlock cannot run any model there. "
            "Use Module, leave out npx.set_np(), or use MXNet 1.9."
        )
        yield Finding("impossible-target", "error", message)


@check("not-numpy", "Of MXNet's files, NumPy reads only the weights that 2.0 writes.")
def not_numpy(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    is_list = contents.params is None or contents.params.container == "list"
    if question.target and question.target.framework == NUMPY.name and is_list:
        message = f"{contents.name} is in a format of MXNet's own, which np.load does not read."
        yield Finding("not-numpy", "error", message, (contents.name,), snippet="ckpt.export('converted.npz')\n")
