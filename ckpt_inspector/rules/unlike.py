"""Names, shapes and types that differ from the model's, which is given as `like` or described by a pasted error."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.dtypes import is_float
from ..core.findings import Finding, Fix, Severity
from ..core.plan import Plan, is_counter
from ..core.rules import Question, check
from ..core.shapes import fits, format_shape
from ..core.text import counted, listed
from ..fitting.conventions import is_recurrent
from ..fitting.generalising import under_its_prefix
from ..fitting.model import Model, model_tensors
from ..fitting.planning import can_be_copied, plan_for
from ..fitting.steps import as_fix
from .cast import cast_fix
from .described import described, named_misfits
from .drop import drop_fix
from .fill_missing import fill_missing_fix
from .strip_wrapper import unwrapped

_CODE = "unlike-model"
_MOST_LISTED = 12
_MOST_OTHER_PARTS = 2


@check(
    _CODE,
    "A model takes tensors by name, so each of its own must be there, under the same name and in the same shape.",
    after=("wrapped-file",),
)
def _detect(contents: Contents, question: Question) -> Iterator[Finding]:
    if model := _model(contents, question):
        yield from _names_and_shapes(contents, model, question)
    yield from _types(contents, question)


def _model(contents: Contents, question: Question) -> Model | None:
    if question.like:
        return Model.of(contents, question.like, question.like_option)
    if not (complaint := question.complaint):
        return None
    stored, rows = model_tensors(contents), contents.by_name.keys()
    is_cured = complaint.missing and rows >= set(complaint.missing) and rows.isdisjoint(complaint.unexpected)
    if is_cured and complaint.unexpected and not complaint.misfits:
        return None
    places = described(contents, stored, complaint)
    if not (complaint.lists_all or complaint.unexpected):
        return Model(under_its_prefix(places, {row.name for row in stored}), framework=complaint.framework)
    return Model(places, framework=complaint.framework) if places else None


@in_bulk()
def _names_and_shapes(contents: Contents, model: Model, question: Question) -> list[Finding]:
    wanted = {place.name: place.shape for place in model.places}
    stored = {row.name: row.shape for row in model_tensors(contents)}
    missing = [name for name in wanted if name not in stored]
    unexpected = [name for name in stored if name not in wanted]
    misshapen = [name for name, shape in stored.items() if name in wanted and not fits(shape, wanted[name])]
    if not (wanted or model.contents) or not (missing or unexpected or misshapen):
        return []
    if model.contents and not (unexpected or misshapen) and _may_go_without(missing, stored, question):
        message = (
            f"{contents.name} has no {listed(missing, 3)}. PyTorch starts these counters itself for a plain dict, and "
            "no output depends on them."
        )
        return [Finding(_CODE, "info", message, tuple(missing))]
    shapes = [f"{name} is {format_shape(stored[name])}, not {format_shape(wanted[name])}" for name in misshapen]
    groups = {"missing": missing, "unexpected": unexpected, "mis-shaped": shapes}
    parts = [
        f"{counted(len(names), f'{kind} name')} ({listed(names, _MOST_LISTED)})"
        for kind, names in groups.items()
        if names
    ]
    plan = plan_for(contents, model) if unexpected or misshapen else None
    fixes = list(_cures(contents, model, plan) if plan else _filling(model, missing))
    if misshapen and not any(fix.id == drop_fix.id for fix in fixes):
        note = "As for a head with another class count. Load the rest leniently (strict=False), and train those anew."
        fixes.append(drop_fix.propose("Drop the mis-shaped tensors", note, names=misshapen))
    message = f"{contents.name} does not fit {model.name}: {'; '.join(parts)}."
    if plan:
        message = " ".join([message, *plan.caveats])
    else:
        message += " A lenient load (strict=False in PyTorch) leaves those as the model has them."
    severity: Severity = "error" if missing or misshapen or question.reported else "warning"
    return [Finding(_CODE, severity, message, (*missing, *unexpected, *misshapen), tuple(fixes))]


def _may_go_without(missing: Sequence[str], stored: Collection[str], question: Question) -> bool:
    """A file that has some of the counters is PyTorch's own, whose version marks make it demand them all."""
    named = question.complaint.missing if question.complaint else ()
    return all(map(is_counter, missing)) and not any(map(is_counter, (*stored, *named)))


def _cures(contents: Contents, model: Model, plan: Plan) -> Iterator[Fix]:
    if not plan.pairs:  # to drop everything cures nothing
        return
    if (fix := _stripping(contents, plan) or as_fix(plan)).steps or fix.id != "match-names":
        yield fix
    for part in plan.other_parts[:_MOST_OTHER_PARTS]:
        other = as_fix(replace(plan_for(contents, model, part=part), other_parts=(plan.part or "the rest",)))
        yield replace(other, label=f"Fit {part} to the model")


def _stripping(contents: Contents, plan: Plan) -> Fix | None:
    """`strip-wrapper`, if that is all that the plan does."""
    if plan.dropped or plan.left or plan.is_bound or not all(pair.is_certain for pair in plan.pairs):
        return None
    stripped = unwrapped(contents)
    names = {pair.sources[0]: pair.wanted for pair in plan.pairs if pair.sources != (pair.wanted,)}
    is_all = names and stripped.names == names and not any(pair.transformation for pair in plan.pairs)
    return replace(stripped.fix(), plan=plan) if is_all else None


def _filling(model: Model, missing: Sequence[str]) -> Iterator[Fix]:
    """For a few layers that are new in the model. A recurrent one is missing because no plan carries it."""
    is_few = 2 * len(missing) < len(model.places) and not any(map(is_recurrent, missing))
    if is_few and (names := can_be_copied(model, missing)):
        note = f"Copies {listed(names)} from {model.name}. Unless that was trained, they have yet to be."
        yield fill_missing_fix.propose("Leave them as the model has them", note, source=model.option, names=names)


def _types(contents: Contents, question: Question) -> Iterator[Finding]:
    """Only an error tells of these, since most loaders convert."""
    misfits = named_misfits(contents, model_tensors(contents), question.complaint) if question.complaint else ()
    for misfit in misfits:
        row = contents.by_name.get(misfit.name)
        if row is None or not row.stored or misfit.dtype in ("", row.dtype):
            continue
        # The loader stops at the first, and a model has one type throughout.
        names = [each.name for each in model_tensors(contents) if each.dtype == row.dtype]
        can_cast = is_float(misfit.dtype) and is_float(row.dtype or "")
        fixes = (cast_fix.propose(f"Cast to {misfit.dtype}", dtype=misfit.dtype, names=names),) if can_cast else ()
        message = f"{row.name} is {row.dtype} in {contents.name}, and the model wants {misfit.dtype}."
        yield Finding(_CODE, "error", message, (row.name,), fixes)
        return
