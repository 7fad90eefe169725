"""Batch norm's `fix_gamma`, under which MXNet computes with ones whatever gamma is stored, and `bake-gamma`."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Edit, Question, check, remedy
from ....core.text import counted, listed
from ..contents import SHARED_GAMMAS, MXNetContents


@remedy(
    "bake-gamma",
    "Store the ones that MXNet uses",
    "Overwrites each gamma that fix_gamma ignores with ones, so that other frameworks compute what MXNet does.",
    "safe",
    after=("set-input-size",),
    topic="Graph",
)
def bake_gamma_fix(contents: MXNetContents) -> Edit[MXNetContents]:
    return Edit(*contents.with_gammas_baked())


@check(
    "ignored-gamma",
    "BatchNorm ignores its stored gamma under fix_gamma, which is on by default.",
    after=("symbol-has-no-shape",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if names := contents.ignored_gammas():
        message = (
            f"{contents.name} stores {counted(len(names), 'gamma')} that MXNet ignores, since the batch norm has "
            f"fix_gamma: {listed(names)}. MXNet computes with ones; a framework that uses the stored values may differ."
        )
        yield Finding("ignored-gamma", "info", message, names)


@check(
    "ignored-gamma-differs",
    "A gamma that fix_gamma ignores, and that is not all ones, changes the results wherever it is not ignored.",
    reads_values=True,
)
def _detect_values(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if names := contents.differing_gammas():
        message = (
            f"In {contents.name}, {counted(len(names), 'gamma')} that MXNet ignores (fix_gamma) "
            f"{'is' if len(names) == 1 else 'are'} not all ones: {listed(names)}. Any other framework that is given "
            "these weights computes different numbers, with no error."
        )
        yield Finding("ignored-gamma-differs", "warning", message, names, (bake_gamma_fix.propose(),))
    if names := contents.differing_gammas(shared=True):
        message = f"In {contents.name}, {SHARED_GAMMAS.format(listed(names))}"
        yield Finding("ignored-gamma-differs", "warning", message, names)
