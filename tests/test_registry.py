"""How checks and fixes are declared, found and put in order."""

from collections import defaultdict
from dataclasses import replace
from typing import Annotated

import pytest

from ckpt_inspector import rules
from ckpt_inspector.core.discovery import in_order
from ckpt_inspector.core.options import Help, Option
from ckpt_inspector.core.rules import Check, Edit, Remedy
from ckpt_inspector.registry import FORMATS, checks_of, remedies_of
from ckpt_inspector.rules.drop import drop_fix

BY_NAME = {format.name: format for format in FORMATS}


def check(code, *after):
    return Check(code, "", lambda contents, question: (), after=after)


def ordered(*modules):
    return [check.code for check in in_order(modules, lambda check: check.code)]


def test_a_module_waits_for_the_checks_that_it_names():
    assert ordered([check("a", "d"), check("b")], [check("c")], [], [check("d")]) == ["c", "d", "a", "b"]


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([[check("a", "misspelt")]], "unknown rule"),
        ([[check("a", "b")], [check("b", "a")]], "each other"),
        ([[check("a")], [check("a")]], "declared twice"),
    ],
)
def test_a_wrong_declaration_is_refused(modules, message):
    with pytest.raises(ValueError, match=message):
        ordered(*modules)


def test_repair_sees_to_the_release_then_storage_then_names_then_states():
    steps = ["newer-layout", "np-shape", "sparse-storage", "missing-parameters", "missing-tags", "state-semantics"]
    assert [check.code for check in checks_of(BY_NAME["mxnet"]) if check.code in steps] == steps


def test_nothing_general_is_shadowed_silently():
    with pytest.raises(ValueError, match="with_edit"):
        remedies_of(replace(BY_NAME["gguf"], remedies=(Remedy("drop", "", "", "safe", Edit),)))
    with pytest.raises(ValueError, match="replaces_general"):
        checks_of(replace(BY_NAME["gguf"], checks=(check("salvaged"),)))
    own = drop_fix.with_edit()(lambda contents, **_: Edit(contents))
    assert remedies_of(replace(BY_NAME["gguf"], remedies=(own,)))["drop"] is own
    assert (own.title, own.safety, own.options) == (drop_fix.title, drop_fix.safety, drop_fix.options)


def test_an_id_is_declared_once():
    declarations = defaultdict(set)
    for remedy in (*rules.REMEDIES, *(remedy for format in FORMATS for remedy in format.remedies)):
        declarations[remedy.id].add(id(remedy.declaration or remedy))
    # Each of these takes other options, or other choices, in each format. Stored recipes have the one id for all.
    by_format = {"move-collection", "relocate", "retarget-version", "set-input-size"}
    assert {name for name, found in declarations.items() if len(found) > 1} == by_format


def test_options_come_from_the_signature():
    def edit(
        contents,
        *,
        to: Annotated[str, Help("Where.", ("here", "there"))],
        match: Annotated[str | None, Help("Which.", is_regex=True)] = None,
        times: Annotated[float, Help("How often.")] = 1,
    ):
        return Edit(contents)

    assert Remedy("move", "", "", "safe", edit).options == (
        Option("to", "choice", "Where.", required=True, choices=("here", "there"), label="To"),
        Option("match", "regex", "Which.", label="Match"),
        Option("times", "number", "How often.", default=1, label="Times"),
    )
