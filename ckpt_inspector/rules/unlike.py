"""Names and shapes that differ from the model's, which is given as `like` or described by a pasted error."""

import re
from collections.abc import Iterator, Sequence

from ..analysis.matching import fits, match
from ..core.contents import Contents, Wanted
from ..core.findings import Finding, Fix, Severity
from ..core.rules import Question, Symptom, check
from ..core.shapes import format_shape
from ..core.text import counted, listed
from . import match_names
from .drop import drop_fix
from .strip_wrapper import unwrapped

_KEYS = r"{} key\(s\) in state_dict: ((?:\"[^\"]*\"(?:, )?)+)"
_SIZE_MISMATCH = re.compile(
    r"size mismatch for (\S+): copying a param .*? in current model is torch\.Size\(\[([\d, ]*)\]\)"
)
_MOST_LISTED = 12


def _described(contents: Contents, error: str) -> list[Wanted]:
    """The model that a load_state_dict error describes. Its keys may lie under a prefix, such as `state_dict.`."""
    missing, unexpected = (
        [key for keys in re.findall(_KEYS.format(kind), error) for key in re.findall(r'"([^"]*)"', keys)]
        for kind in ("Missing", "Unexpected")
    )
    shapes = {key: tuple(map(int, re.findall(r"\d{1,18}", sizes))) for key, sizes in _SIZE_MISMATCH.findall(error)}
    stored = match_names.model_tensors(contents)
    known = next(iter([*unexpected, *shapes]), None)
    homes = [row.name.removesuffix(known) for row in stored if known and f".{row.name}".endswith(f".{known}")]
    if known and not homes:
        # The keys of a whole training checkpoint were refused: its model lies under one of them.
        is_outer = any(row.name.startswith(f"{key}.") for row in stored for key in unexpected)
        return [Wanted(key, None) for key in missing] if is_outer else []
    home, refused = min(homes, key=len, default=""), set(unexpected)
    kept = [row for row in stored if row.name.removeprefix(home) not in refused or not row.name.startswith(home)]
    wanted = [Wanted(row.name, shapes.get(row.name.removeprefix(home), row.shape)) for row in kept]
    return wanted + [Wanted(home + key, None) for key in missing if home + key not in contents.by_name]


def _cures(contents: Contents, question: Question, places: Sequence[Wanted], missing: list[str]) -> Iterator[Fix]:
    stripped = unwrapped(contents)
    if set(stripped.names.values()) >= set(missing) and not any(place.name in stripped.names for place in places):
        yield stripped.fix()
    elif question.like_option:
        yield from filter(None, [match_names.propose(contents, question.like, question.like_option)])
    else:
        stored = [(row.name, row.shape) for row in match_names.model_tensors(contents)]
        pairs = [pair for pair in match(stored, [place[:2] for place in places]) if pair.stored != pair.wanted]
        if pairs:
            note = match_names.summary(pairs)
            yield match_names.match_names_fix.propose("", note, pairs={pair.stored: pair.wanted for pair in pairs})


@check(
    "unlike-model",
    "A model takes tensors by name, so each of its own must be there, under the same name and in the same shape.",
    Symptom(
        r"(?:Missing|Unexpected) key\(s\) in state_dict|size mismatch for \S+: copying a param",
        'Error(s) in loading state_dict for Net: Missing key(s) in state_dict: "fc.weight".',
    ),
    after=("wrapped-file",),
)
def _detect(contents: Contents, question: Question) -> Iterator[Finding]:
    if question.like:
        model, places = question.like.name, match_names.places_of(contents, question.like)
    elif not (places := _described(contents, question.error) if question.reported else []):
        return
    else:
        model = "the model"
    wanted = {place.name: place.shape for place in places}
    stored = {row.name: row.shape for row in match_names.model_tensors(contents)}
    missing = [name for name in wanted if name not in stored]
    unexpected = [name for name in stored if name not in wanted]
    misshapen = [name for name, shape in stored.items() if name in wanted and not fits(shape, wanted[name])]
    shapes = [f"{name} is {format_shape(stored[name])}, not {format_shape(wanted[name])}" for name in misshapen]
    groups = {"missing": missing, "unexpected": unexpected, "mis-shaped": shapes}
    parts = [
        f"{counted(len(names), f'{kind} name')} ({listed(names, _MOST_LISTED)})"
        for kind, names in groups.items()
        if names
    ]
    if not parts:
        return
    fixes = list(_cures(contents, question, places, missing)) if missing and unexpected else []
    if misshapen:
        note = "As for a head with another class count. Load the rest leniently (strict=False), and train those anew."
        fixes.append(drop_fix.propose("Drop the mis-shaped tensors", note, names=misshapen))
    if unexpected and not missing:
        fixes.append(drop_fix.propose("Drop the unexpected tensors", names=unexpected))
    message = f"{contents.name} does not fit {model}: {'; '.join(parts)}."
    severity: Severity = "error" if missing or misshapen or question.reported else "warning"
    yield Finding("unlike-model", severity, message, (*missing, *unexpected, *misshapen), tuple(fixes))
