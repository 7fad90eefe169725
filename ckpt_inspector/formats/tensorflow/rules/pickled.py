"""Arrays of Python objects, which NumPy loads by running a pickle."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, check
from ..arrays.npz import ForeignPickleError
from ..arrays.npz_store import NpzStore
from ..contents import TFContents
from ..targets import NUMPY, is_tensorlayer
from .name_arrays import PICKLE_REFUSED


@check(
    "pickled-arrays",
    "np.save pickles a dictionary or an uneven list, and today's NumPy refuses to load that.",
    *PICKLE_REFUSED,
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    for error in contents.damage:
        if isinstance(error, ForeignPickleError):  # an error, so that a hostile file passes no gate
            message = f"Loading {contents.name} with allow_pickle=True would run code that no array needs."
            yield Finding("pickled-arrays", "error", message, (contents.name,), unchecked=True)
    store, target = contents.store, question.target
    if not isinstance(store, NpzStore) or not store.is_pickled(contents.tensors):
        return
    allows_pickle = target is not None and is_tensorlayer(target) and target.version >= (2,)
    if allows_pickle and store.keeps_python_2(contents.tensors):
        message = f"Python 2 pickled the arrays of {contents.name}, and TensorLayer 2 fails to decode them as text."
        yield Finding("pickled-arrays", "error", message, (contents.name,), snippet=_SNIPPET)
    elif not allows_pickle and (target or not contents.is_nameless):  # `nameless-arrays` says it of a list
        message = (
            f"{contents.name} holds a pickle, which np.load refuses since NumPy 1.16.3 unless it is allowed to run "
            "code from the file."
        )
        if is_tensorlayer(target):
            message += " TensorLayer 1 does not allow that."
        is_refused = target is not None and (target.framework == NUMPY.name or is_tensorlayer(target))
        yield Finding("pickled-arrays", "error" if is_refused else "warning", message, (contents.name,), (), _SNIPPET)


_SNIPPET = "ckpt.export('plain.npz')  # the same arrays, without a pickle\n"
