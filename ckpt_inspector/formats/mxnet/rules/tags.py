"""The `arg:` and `aux:` tags on stored names: `add-prefixes`, `strip-prefixes` and `move-collection`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding
from ....core.options import Help, Match, Names, pick
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ..contents import MXNetContents
from ..params import TAGS
from ..targets import error_if, uses_gluon, uses_module
from .texts import MISSING_IN_MODULE, NOT_A_PAIR


def _retagged(contents: MXNetContents, tags: Mapping[str, str | None]) -> Edit[MXNetContents]:
    moved = {a.name: tags[a.name] for a in contents.tensors if tags.get(a.name, a.collection) != a.collection}
    if moved and contents.params and not contents.params.named:
        raise FixRefusedError("the arrays have no names to tag. Name them first, with match-names or rename.")
    arrays = tuple(replace(a, collection=moved[a.name]) if a.name in moved else a for a in contents.tensors)
    keys = Counter(array.key for array in arrays)
    if clashes := sorted({array.key for array in arrays if array.name in moved and keys[array.key] > 1}):
        raise FixRefusedError(f"two arrays would both be called {listed(clashes)}. Drop or rename one first.")
    changes = [
        f"Tagged {listed(names, len(names))} as {tag}:."
        if tag
        else f"Removed the tags of {counted(len(names), 'array')}."
        for tag in (*TAGS, None)
        if (names := [name for name, new in moved.items() if new == tag])
    ]
    return Edit(replace(contents, tensors=arrays), changes)


def _misplaced(contents: MXNetContents) -> dict[str, str]:
    """The right tag for each array whose tag contradicts the graph."""
    right = {name: variable.collection for name, variable in contents.variables.items() if variable.collection}
    return {
        a.name: right[a.name]
        for a in contents.tensors
        if a.collection and right.get(a.name, a.collection) != a.collection
    }


@remedy(
    "add-prefixes",
    "Add arg:/aux: tags",
    "Tags each untagged array as the graph says. With no graph, moving statistics become aux: by their names.",
    "safe",
    topic="Names",
)
def add_prefixes_fix(contents: MXNetContents) -> Edit[MXNetContents]:
    # A row's role follows the graph, and failing that the name.
    bare = [contents.tensor(array.name) for array in contents.tensors if array.collection is None]
    edit = _retagged(contents, {row.name: "aux" if row.role == "statistic" else "arg" for row in bare})
    return replace(edit, safety="review") if _must_guess(contents) else edit


def _must_guess(contents: MXNetContents) -> bool:
    """With no graph, and for the inputs of a custom operator, only a name hints at the tag."""
    variables = (contents.variables.get(array.name) for array in contents.tensors if array.collection is None)
    return contents.symbol is None or any(variable and not variable.collection for variable in variables)


@remedy("strip-prefixes", "Strip arg:/aux: tags", "Leaves bare names.", "safe", topic="Names")
def strip_prefixes_fix(contents: MXNetContents) -> Edit[MXNetContents]:
    return _retagged(contents, dict.fromkeys(array.name for array in contents.tensors))


@remedy(
    "move-collection",
    "Correct the arg:/aux: tags",
    "Moves arrays between arg: and aux:, as the graph says or as you say.",
    "safe",
    topic="Tensors",
)
def move_fix(
    contents: MXNetContents,
    *,
    names: Names = None,
    match: Match = None,
    to: Annotated[str | None, Help("The tag to give them; left out, the graph decides.", TAGS, label="Tag")] = None,
) -> Edit[MXNetContents]:
    picked = pick(contents.tensors, names, match)
    if to is not None:
        if names is None and match is None:
            raise OptionError("with 'to', say which arrays to move, with 'names' or 'match'.")
        edit = _retagged(contents, dict.fromkeys(picked, to))
        is_confirmed = contents.symbol is not None and _misplaced(edit.contents).keys().isdisjoint(picked)
        return edit if is_confirmed else replace(edit, safety="review")
    if contents.symbol is None:
        raise FixRefusedError("there is no graph to say where each array belongs. Give 'to', with 'names' or 'match'.")
    right = {name: variable.collection for name, variable in contents.variables.items() if variable.collection}
    return _retagged(contents, {name: right[name] for name in picked if name in right})


@check(
    "missing-tags",
    "load_checkpoint expects every name to be arg:NAME or aux:NAME. Gluon's own save methods write no tags.",
    NOT_A_PAIR,
    Symptom(r"Invalid param file", "ValueError: Invalid param file model.params", ("mxnet-1.9+module",)),
    after=("undeclared-input",),
)
def _detect_missing(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    bare = tuple(array.name for array in contents.tensors if array.collection is None)
    target = question.target
    if not bare or not contents.params or not contents.params.named:
        return
    if uses_module(target) or (contents.symbol and not uses_gluon(target)):
        message = (
            f"{contents.name} has {counted(len(bare), 'name')} with no arg: or aux: tag ({listed(bare)}). "
            "Gluon saves and loads such names, but load_checkpoint and Module split each at its colon."
        )
        if _must_guess(contents):
            fix = add_prefixes_fix.propose("", "Where no graph tells, aux: is guessed from the names.", "review")
        else:
            fix = add_prefixes_fix.propose()
        yield Finding("missing-tags", "error" if uses_module(target) else "info", message, bare, (fix,))


@check(
    "wrong-tags",
    "Module finds batch norm's moving statistics only under aux:, and everything else only under arg:.",
    MISSING_IN_MODULE,
)
def _detect_wrong(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if wrong := _misplaced(contents):
        examples = listed(f"{name} belongs under {tag}:" for name, tag in wrong.items())
        message = (
            f"Tags in {contents.name} contradict the graph ({examples}). Module looks for each array under "
            "its own tag only; Gluon ignores the tags."
        )
        yield Finding(
            "wrong-tags", error_if(uses_module(question.target)), message, tuple(wrong), (move_fix.propose(),)
        )


@check(
    "unwanted-tags",
    "Symbol.bind wants bare names, and nd.load returns them with their arg: and aux: tags.",
    Symptom(r"key `(?P<subject>[^`%]*)` is missing in `", "ValueError: key `conv1_weight` is missing in `args`"),
    Symptom(
        r"which contains parameters: u?'(?:arg|aux):",
        "Parameter '0.weight' is missing in file 'net.params', which contains parameters: 'arg:0.weight'",
    ),
    Symptom(r'Find name "?(?:arg|aux):', 'ValueError: Find name "arg:fc_weight" that is not in the arguments'),
)
def _detect_unwanted(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    # Tags are normal, so this is a fault only for code that has just tripped over them.
    if question.reported and (tagged := tuple(array.name for array in contents.tensors if array.collection)):
        message = (
            f"The names in {contents.name} start with arg: or aux:. Symbol.bind wants bare names, as load_parameters "
            "does for names by path, and nd.load, unlike load_checkpoint, leaves the tags on."
        )
        yield Finding("unwanted-tags", "error", message, tagged, (strip_prefixes_fix.propose(),))
