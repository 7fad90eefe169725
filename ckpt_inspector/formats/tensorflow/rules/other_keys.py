"""A key that the program's own graph asks for, and the file lacks. Its name often tells why."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from ....core.findings import Finding, Fix
from ....core.rules import Question, check
from ....core.tensor import Tensor
from ....core.text import counted, listed
from ....rules.match_names import match_names_fix
from ....rules.rename_each import rename_each_fix
from ..complaints import KEY_NOT_FOUND
from ..contents import TFContents
from ..recurrent_names import respellings
from .other_shapes import RESTORE_THE_STORED
from .rename import rename_fix

_COUNTER = re.compile(r"_(\d{1,9})(?=/|$)")
_TRAINING_STATE = re.compile(
    r"(?:/(?:Adam|Momentum|RMSProp|Adagrad|Adadelta|Ftrl|adam_[mv]|ExponentialMovingAverage)"
    r"|(?:^|/)(?:beta[12]_power|global_step))(?:_\d+)?$"
)
_MOST_COPIES = 64
_RESET = """\
tf.compat.v1.reset_default_graph()  # with Keras: tf.keras.backend.clear_session()
build_model()  # once
tf.compat.v1.train.Saver().restore(tf.compat.v1.Session(), prefix)"""


@check(
    "other-names",
    "A Saver asks for each variable by its full name, scopes included, and fails at the first that is not stored.",
    *KEY_NOT_FOUND,
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    key, stored = question.subject, [tensor.name for tensor in contents.tensors]
    if not question.reported or not stored or key in stored or (key in contents.variables and not question.like):
        return
    lead = f"The graph that was being restored wants {key}, and {contents.name} has no such key."

    def finding(cause: str, *fixes: Fix, snippet: str = "") -> Finding:
        return Finding("other-names", "error", f"{lead} {cause}", (key,), fixes, snippet)

    earlier = _earlier_copy(key, set(stored))
    if question.like:  # anything else is for `unlike-model` to fit
        if earlier and _is_built_twice(set(stored), question.like.rows):
            yield finding(
                f"The file is sound: the model was built twice in one graph, which has both {earlier} and {key}. "
                "Start from an empty graph, and build it once.",
                snippet=_RESET,
            )
    elif _TRAINING_STATE.search(key) and not any(name.endswith(key.rpartition("/")[2]) for name in stored):
        yield finding(
            "It is training state, which the saving program did not keep. Restore the rest, and initialise that.",
            snippet=RESTORE_THE_STORED,
        )
    elif earlier:
        yield finding(
            f"It has {earlier}, and TensorFlow numbers a name that is taken: the model was probably built twice in one "
            "graph, as when a notebook's cell is run again. Start from an empty graph. If it has more layers than the "
            "saved one instead, the model (like=) shows which.",
            snippet=_RESET,
        )
    elif pairs := respellings(stored, key):
        note = f"Renames {counted(len(pairs), 'tensor')}: {listed(pairs, 3)}."
        yield finding(
            "TensorFlow renamed the variables of recurrent cells in 1.0 and 1.2, and the file has another spelling.",
            rename_each_fix.propose("Respell the cells' names", note, "review", names=pairs),
        )
    elif "opaque_kernel" in key or (
        ("cudnn" in key.lower()) != any("cudnn" in name.lower() for name in stored) and "cell" in key
    ):
        yield finding(
            "Only one of the two has cuDNN's recurrent layers. What tf.contrib.cudnn_rnn saved is restored on a CPU "
            "into CudnnCompatibleLSTMCell or CudnnCompatibleGRUCell, under the same scope. A plain LSTMCell needs "
            "forget_bias=0 for the same numbers, and a plain GRUCell computes otherwise."
        )
    else:
        matching = match_names_fix.propose("Match the names to that graph", "Needs its .meta file.", like=None)
        if guess := _renaming_towards(key, stored):
            name, pattern, to = guess
            renaming = rename_fix.propose(f"Rename {name} and its like", "", "review", pattern=pattern, to=to)
            yield finding(
                f"It has {name}: the model was probably saved under another scope or layer number.", renaming, matching
            )
        else:
            yield finding("If that layer is new, restore only what is stored.", matching, snippet=RESTORE_THE_STORED)


def _earlier_copy(key: str, stored: Collection[str]) -> str | None:
    """The stored name that `key` would have had with a lower number in one place."""
    for counter in _COUNTER.finditer(key):
        for number in range(min(int(counter[1]), _MOST_COPIES)):
            if (name := key[: counter.start()] + (f"_{number}" if number else "") + key[counter.end() :]) in stored:
                return name
    return None


def _is_built_twice(stored: Collection[str], model: Sequence[Tensor]) -> bool:
    """For each variable that is stored, the model has another that differs only in its numbers."""
    kinds = [(row.name in stored, (_COUNTER.sub("", row.name), row.shape)) for row in model if row.shape]
    first, further = (Counter(kind for is_stored, kind in kinds if is_stored == side) for side in (True, False))
    return bool(first) and first <= further


def _renaming_towards(key: str, stored: list[str]) -> tuple[str, str, str] | None:
    """The stored name that ends most like `key`, and the change of leading scopes that turns it into `key`."""
    wanted = key.split("/")

    def shared(name: str) -> int:
        pairs = zip(reversed(name.split("/")), reversed(wanted), strict=False)
        return next((count for count, (a, b) in enumerate(pairs) if a != b), min(name.count("/") + 1, len(wanted)))

    def likeness(name: str) -> tuple[int, bool]:
        return shared(name), re.sub(r"_\d+", "", name) == re.sub(r"_\d+", "", key)

    best = max(stored, key=likeness)
    if count := shared(best):
        old, new = ("".join(f"{part}/" for part in parts[:-count]) for parts in (best.split("/"), wanted))
        return best, f"^{re.escape(old)}", new.replace("\\", r"\\")
    return (best, f"^{re.escape(best)}(?=/|$)", key.replace("\\", r"\\")) if likeness(best)[1] else None
