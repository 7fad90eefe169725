"""Batch norm's `fix_gamma`, under which MXNet computes with ones whatever gamma is stored."""

from collections.abc import Iterator

import numpy as np

from ....core.findings import Finding
from ....core.rules import Check, Question
from ....core.text import counted, listed
from ..contents import MXNetContents
from ..settings import as_bool
from ..variables import BATCH_NORMS


def ignored_gammas(contents: MXNetContents) -> tuple[str, ...]:
    """The stored arrays that feed the gamma of a batch norm with `fix_gamma`, which is on by default."""
    names = []
    for symbol in contents.symbol.graphs() if contents.symbol else ():
        for node in symbol.nodes:
            if node.op in BATCH_NORMS and len(node.inputs) > 1 and as_bool(node.settings.get("fix_gamma"), True):
                names.append(symbol.nodes[node.inputs[1][0]].name)
    return tuple(name for name in dict.fromkeys(names) if name in contents.by_name and contents.by_name[name].stored)


def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if names := ignored_gammas(contents):
        message = (
            f"{contents.name} stores {counted(len(names), 'gamma')} that MXNet ignores, since the batch norm has "
            f"fix_gamma: {listed(names)}. MXNet computes with ones; a framework that uses the stored values may differ."
        )
        yield Finding("ignored-gamma", "info", message, names)


def _detect_values(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if names := tuple(name for name in ignored_gammas(contents) if np.any(contents.tensor(name).array() != 1)):
        message = (
            f"In {contents.name}, {counted(len(names), 'gamma')} that MXNet ignores (fix_gamma) "
            f"{'is' if len(names) == 1 else 'are'} not all ones: {listed(names)}. Any other framework that is given "
            "these weights computes different numbers, with no error."
        )
        yield Finding("ignored-gamma-differs", "warning", message, names)


CHECKS = (
    Check("ignored-gamma", "BatchNorm ignores its stored gamma under fix_gamma, which is on by default.", _detect),
    Check(
        "ignored-gamma-differs",
        "A gamma that fix_gamma ignores, and that is not all ones, changes the results wherever it is not ignored.",
        _detect_values,
        reads_values=True,
    ),
)
REMEDIES = ()
