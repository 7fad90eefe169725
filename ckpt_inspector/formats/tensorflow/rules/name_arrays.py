"""TensorLayer's nameless lists, the empty archive of a failed save, and `name-arrays`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from ....core.contents import Contents, Wanted
from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.shapes import fits
from ....core.text import counted, listed
from ....fitting.model import places_of
from ....rules.rename import shortened
from ..arrays.npz_store import NpzStore
from ..contents import TFContents
from ..targets import NUMPY, is_tensorlayer

PICKLE_REFUSED = (
    Symptom(r"allow_pickle=False", "ValueError: Object arrays cannot be loaded when allow_pickle=False"),
    Symptom(
        r"Unpickling a python object failed",
        "UnicodeError: Unpickling a python object failed: UnicodeDecodeError('ascii', ...)",
    ),
)


def _listed_variables(places: Sequence[Wanted], count: int) -> Sequence[Wanted]:
    """Those that the list was made of: all, or those of the layers, or only the trainable ones."""
    layers = [p for p in places if not p.name.removesuffix(":0").endswith(("global_step", "ExponentialMovingAverage"))]
    for choice in (places, layers, [place for place in places if place.collection == "trainable"]):
        if len(choice) == count:
            return choice
    raise FixRefusedError(
        f"the file has {counted(count, 'array')} and the graph {counted(len(layers), 'variable')}, optimizer state "
        "apart. They are not of the same model; match-names pairs what it can by shape."
    )


@remedy(
    "name-arrays",
    "Name the arrays",
    "Gives a nameless list the names of a graph's variables, in order, and stores it without a pickle.",
    "review",
    topic="Names",
)
def name_arrays_fix(
    contents: TFContents,
    *,
    like: Annotated[
        Contents | None, Help("The .meta graph of the model; left out, the one beside the npz.", label="Graph file")
    ] = None,
) -> Edit[TFContents]:
    if not contents.is_nameless:
        return Edit(contents)
    if like is None and contents.wanted is None:
        raise FixRefusedError("there is no graph to take the names from. Give its .meta file as 'like'.")
    places = _listed_variables(places_of(contents, like or contents), len(contents.tensors))
    pairs = list(zip(contents.tensors, places, strict=True))
    if misfits := [
        f"array {t.name} is {t.shape}, and {p.name} is {p.shape}" for t, p in pairs if not fits(t.shape, p.shape)
    ]:
        raise FixRefusedError(f"the arrays are not in the order of the graph's variables: {listed(misfits, 3)}.")
    changes = shortened([f"Named array {tensor.name} {place.name}." for tensor, place in pairs])
    changes.append("The arrays are plain members now: load them with load_and_assign_npz_dict.")
    return Edit(contents.with_names_of({tensor.name: place for tensor, place in pairs}), changes)


@check(
    "nameless-arrays",
    "TensorLayer's save_npz pickles a list of arrays with no names, which today's NumPy refuses to load.",
    *PICKLE_REFUSED,
)
def _detect_nameless(contents: TFContents, question: Question) -> Iterator[Finding]:
    store, target = contents.store, question.target
    if not isinstance(store, NpzStore) or store.is_bare or not contents.is_nameless:
        return
    message = f"The {counted(len(contents.tensors), 'array')} of {contents.name} have no names, only their order."
    layout = store.layout_for(contents.tensors)
    if layout == "pickled":
        message += (
            " They are a pickled list, which NumPy refuses since 1.16.3 unless it is allowed to run code from the file."
        )
    is_orphaned = layout == "numbered" and target is not None and is_tensorlayer(target) and target.version >= (1, 6, 2)
    if is_orphaned:
        message += " Since TensorLayer 1.6.2 the loader looks keys up by name, so it restores none of them."
    if question.like:
        fix = name_arrays_fix.propose(like=question.like_option)
    elif contents.wanted:
        fix = name_arrays_fix.propose()
    else:
        fix = name_arrays_fix.propose("", "Needs the model's .meta graph.", like=None)
    yield Finding("nameless-arrays", "error" if is_orphaned else "warning", message, (contents.name,), (fix,))


@check(
    "empty-archive",
    "save_npz fails on arrays that agree only in their first dimension, and leaves an empty file in place of the "
    "last good one. save_npz_dict has no such fault.",
    Symptom(
        r"could not broadcast input array from shape",
        "ValueError: could not broadcast input array from shape (10,10) into shape (10)",
    ),
    Symptom(r"params is not a file in the archive", "KeyError: 'params is not a file in the archive'"),
)
def _detect_empty(contents: TFContents, question: Question) -> Iterator[Finding]:
    if isinstance(contents.store, NpzStore) and contents.store.layout == "empty":
        message = (
            f"{contents.name} is an empty archive, and nothing can be recovered from it. save_npz leaves one when it "
            "fails with 'could not broadcast input array', on arrays that agree only in their first dimension. Save "
            "again with save_npz_dict."
        )
        is_plain_numpy = question.target is not None and question.target.framework == NUMPY.name
        yield Finding("empty-archive", "warning" if is_plain_numpy else "error", message, (contents.name,))
