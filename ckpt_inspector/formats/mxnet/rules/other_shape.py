"""An array that suits its own graph, if it has one, and that an error shows the model to want in another shape."""

import re
from collections.abc import Iterator, Sequence

from ....core.complaints import Misfit
from ....core.findings import Finding, Fix
from ....core.rules import Question, Symptom, check
from ....core.shapes import format_shape
from ....core.tensor import PartialShape
from ....core.text import listed
from ....rules import drop, resize, transpose
from ..block_names import layer_of, leaf_of
from ..complaints import COPY_SYMPTOMS, misfit_in, shape_in
from ..contents import MXNetContents
from ..ndarray import NDArray


def _candidates(contents: MXNetContents, misfit: Misfit) -> list[NDArray]:
    """Gluon's text has the parameter's own name, which is not the one that save_parameters stores."""
    alike = [array for array in contents.tensors if array.shape == misfit.stored_shape]
    if not misfit.name:
        return alike
    named = [array for array in alike if f"_{misfit.name}".endswith(f"_{array.name}")]
    return named or [array for array in alike if leaf_of(array.name) == leaf_of(misfit.name)]


def _likeliest(contents: MXNetContents, name: str, found: Sequence[NDArray]) -> NDArray | None:
    """Of several, `dense2_weight` is the third matrix that is called weight, unless the block was built before."""
    if len(found) == 1:
        return found[0]
    counter, first = re.search(r"(?<!\d)\d{1,9}\Z", layer_of(name)), found[0]
    kind = [
        a for a in contents.tensors if (leaf_of(a.name), len(a.shape or ())) == (leaf_of(name), len(first.shape or ()))
    ]
    counted = kind[int(counter[0])] if counter and int(counter[0]) < len(kind) else None
    return counted if counted and counted.shape == first.shape else None


def is_transposed(stored: PartialShape | None, wanted: PartialShape | None) -> bool:
    """Whether a matrix fits only the other way round, as one from another framework may."""
    return stored is not None and len(stored) == 2 and stored != wanted and stored[::-1] == wanted


def _fixes(contents: MXNetContents, array: NDArray, wanted: PartialShape) -> Iterator[Fix]:
    if is_transposed(array.shape, wanted):
        yield transpose.transpose_fix.propose(f"Transpose {array.name}", names=[array.name])
    stored, layer = array.shape or (), layer_of(array.name)
    axes = [axis for axis, (had, size) in enumerate(zip(stored, wanted, strict=False)) if size not in (None, had)]
    # A bias or a statistic has one number for each row of its weight.
    names = [
        other.name
        for other in contents.tensors
        if other is array or (0 in axes and layer_of(other.name) == layer and (other.shape or ())[:1] == stored[:1])
    ]
    note = "As for a head with another class count. Load the rest with allow_missing=True, and train those anew."
    yield drop.drop_fix.propose(f"Drop {listed(names, 2)}", note, names=names)
    if len(stored) == len(wanted) and len(axes) == 1 and (size := wanted[axes[0]]):
        note = "For a vocabulary or a list of classes that grew or shrank at its end."
        yield resize.resize_fix.propose(f"Resize to {size}", note, names=names, axis=axes[0], size=size)


@check(
    "other-shape",
    "A model that was built with other sizes, or bound to an input of another size, wants other shapes than are "
    "stored.",
    Symptom(
        r"Failed loading Parameter u?'(?P<subject>[^'%]*)' from saved params: shape incompatible",
        "Failed loading Parameter 'net_dense1_weight' from saved params: shape incompatible expected (5, 0) vs saved "
        "(2, 4)",
    ),
    *COPY_SYMPTOMS,
    after=("weight-shape",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (misfit := misfit_in(question.error)) or not misfit.shape or not (found := _candidates(contents, misfit)):
        return
    if contents.symbol and contents.infer({}).mismatches and (not misfit.name or misfit.name in contents.variables):
        return  # `weight-shape` names all that the graph contradicts
    names, stored = [array.name for array in found], found[0].shape or ()
    message = (
        f"The model wants {misfit.name or 'an array'} as {format_shape(misfit.shape)}, and {contents.name} holds "
        f"{names[0] if len(found) == 1 else 'it'} as {format_shape(stored)}. "
    )
    if misfit.shape[:1] == stored[:1]:
        message += "The layer is given another size of input than it was trained on: check the input's shape first."
    else:
        message += "The layer was built with another size, such as another number of classes: build it as it was saved."
    if len(found) > 1:
        message += f" The file alone cannot tell which of {listed(names)} is meant: give the model as like=."
    likeliest = _likeliest(contents, misfit.name, found)
    if likeliest and len(found) > 1:
        message += f" By the layer's number it is {likeliest.name}."
    fixes = tuple(_fixes(contents, likeliest, misfit.shape)) if likeliest else ()
    subjects = tuple(dict.fromkeys(filter(None, [misfit.name, *names])))
    snippet = (
        "net.initialize()\nnet.load_parameters(path, allow_missing=True)  # after the drop; set_params takes it too\n"
    )
    yield Finding("other-shape", "error", message, subjects, fixes, snippet if fixes else "")


_INCONSISTENT = r"Shape inconsistent, Provided ?= ?[(\[]([\d, ]*)[)\]], inferred shape ?= ?[(\[]([-\d, ]*)[)\]]"


@check(
    "other-input-size",
    "The size of a layer's weights follows from that of its input, so an input of another size contradicts them.",
    Symptom(_INCONSISTENT, "Error in operator fc: Shape inconsistent, Provided = [4,3], inferred shape=(4,7)"),
)
def _detect_input(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (found := re.search(_INCONSISTENT, question.error)):
        return
    stored, implied = shape_in(found[1]), shape_in(found[2])
    names = tuple(array.name for array in contents.tensors if array.shape == stored)
    if names and stored[:1] == implied[:1] and not (contents.symbol and contents.infer({}).mismatches):
        message = (
            f"{contents.name} holds {listed(names, 3)} as {format_shape(stored)}, and the input that was given would "
            f"need {format_shape(implied)}. Give an input of the size that the model was trained on, with the batch "
            "first and the channels before height and width."
        )
        snippet = "ckpt.diagnose(inputs={'data': (1, 3, 224, 224)})  # tries a shape with no MXNet\n"
        yield Finding("other-input-size", "warning", message, names, snippet=snippet if contents.symbol else "")
