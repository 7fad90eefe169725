"""Names and shapes that differ from the model's, which is given as `like` or described by a pasted error."""

from collections.abc import Iterator, Sequence

from ..analysis.matching import fits, match
from ..core.contents import Contents, Wanted
from ..core.findings import Finding, Fix, Severity
from ..core.rules import Question, check
from ..core.shapes import format_shape
from ..core.text import counted, listed
from . import match_names
from .described import described
from .drop import drop_fix
from .strip_wrapper import unwrapped

_MOST_LISTED = 12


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
    after=("wrapped-file",),
)
def _detect(contents: Contents, question: Question) -> Iterator[Finding]:
    if question.like:
        model, places = question.like.name, match_names.places_of(contents, question.like)
    elif not (
        places := described(contents, match_names.model_tensors(contents), question.complaint)
        if question.complaint
        else []
    ):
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
