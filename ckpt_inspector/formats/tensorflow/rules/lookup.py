"""What goes wrong when TensorLayer 1 looks the keys of an npz up in a collection."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from ....core.findings import Finding, Severity
from ....core.rules import Question, Symptom, check
from ....core.target import Target
from ....core.text import counted, listed
from ..arrays.npz_store import NpzStore
from ..contents import TFContents
from ..targets import is_tensorlayer
from .move_collection import convert_global_variables
from .rename import rename_fix

_TRAINABLE_ONLY = (1, 6, 2)
_NEVER_TRAINABLE = re.compile(r"(?:^|/)(?:global_step|ExponentialMovingAverage|biased|local_step)(?::0)?$")
_MAYBE_FROZEN = re.compile(r"/(?:beta|gamma)(?::0)?$")


def restoring_code(path: str) -> str:
    return (
        "import numpy as np\n"
        "import tensorflow.compat.v1 as tf  # before TensorFlow 1.13: import tensorflow as tf\n"
        "\n"
        "variables = {variable.name: variable for variable in tf.global_variables()}\n"
        f"with np.load({path!r}) as arrays:\n"
        "    for key in arrays.files:\n"
        '        variables.pop(key if ":" in key else key + ":0").load(arrays[key], sess)\n'
        'print("Not in the file:", sorted(variables))\n'
    )


def _is_named_npz(contents: TFContents) -> bool:
    return isinstance(contents.store, NpzStore) and not contents.is_nameless


def _uses_lookup(target: Target | None) -> bool:
    return target is not None and is_tensorlayer(target) and _TRAINABLE_ONLY <= target.version < (2,)


@check(
    "skipped-by-loader",
    "TensorLayer 1.6.2 restores an npz into TRAINABLE_VARIABLES only. Batch norm's moving mean and variance, and a "
    "frozen beta and gamma, are only in GLOBAL_VARIABLES, so the model gives wrong numbers and no error.",
    Symptom(
        r"Tensor named (?P<subject>\S+) not found in network",
        "[!] Warning: Tensor named bn/moving_mean:0 not found in network.",
        ("tensorlayer-1.6.2",),
    ),
)
def _detect_skipped(contents: TFContents, question: Question) -> Iterator[Finding]:
    target, rows = question.target, [row for row in contents.rows if row.stored and row.role != "optimizer"]
    is_certain = _uses_lookup(target) and target is not None and target.version == _TRAINABLE_ONLY
    if not _is_named_npz(contents) or (is_tensorlayer(target) and not is_certain and not question.reported):
        return
    if not (is_tensorlayer(target) or contents.graph_file or all(row.name.endswith(":0") for row in rows)):
        return  # a plain npz, which TensorLayer did not write
    if contents.variables:
        skipped = [row for row in rows if row.collection in ("global", "local")]
        basis = "the graph does not list as trainable"
    else:
        skipped = [row for row in rows if row.role == "statistic" or _NEVER_TRAINABLE.search(row.name)]
        basis = "by their names are not trainable"
    if not skipped:
        return
    names = tuple(row.name for row in skipped)
    loader = (
        "The loader of TensorLayer 1.6.2" if is_certain else "A trainable-only loader, such as TensorLayer 1.6.2's,"
    )
    message = (
        f"{contents.name} holds {counted(len(names), 'variable')} that {basis}: {listed(names)}. {loader} looks only "
        "in TRAINABLE_VARIABLES and skips them without an error, so they keep their initial values."
    )
    if not contents.variables:
        if any(_MAYBE_FROZEN.search(row.name) for row in rows):
            message += " It also skips beta and gamma if batch norm was built frozen (is_train=False)."
        message += (
            " Your graph is built in code, so no edit to this file changes a collection. Making the statistics "
            "trainable there would let an optimizer change them if training goes on. This restores every key by its "
            "exact name:"
        )
    matters = is_certain and any("int" not in (row.dtype or "") for row in skipped)
    fixes = tuple(convert_global_variables(contents))
    snippet = restoring_code(contents.name)
    yield Finding("skipped-by-loader", "error" if matters else "warning", message, names, fixes, snippet)


@check("untrainable-statistics", "A Saver of the trainable variables leaves batch norm's statistics out.")
def _detect_saver_list(contents: TFContents, question: Question) -> Iterator[Finding]:
    names = tuple(
        row.name for row in contents.rows if row.stored and row.role == "statistic" and row.collection == "global"
    )
    if names and contents.store and contents.store.is_saver_format and contents.store.object_graph is None:
        message = (
            f"The statistics {listed(names)} are global, not trainable. A default Saver restores them; "
            "Saver(tf.trainable_variables()) misses them without an error."
        )
        yield Finding("untrainable-statistics", "info", message, names)


def _matches(key: str, names: list[str]) -> list[str]:
    """The sorted `names` that `key` matches as a regular expression, in which a node name can have only dots."""
    start = key.partition(".")[0]
    near = takewhile(
        lambda name: name.startswith(start), map(names.__getitem__, range(bisect_left(names, start), len(names)))
    )
    return [n for n in near if len(n) >= len(key) and all(a in (b, ".") for a, b in zip(key, n, strict=False))]


@check(
    "ambiguous-keys",
    "TensorLayer 1 looks each key up as a scope, which is a regular expression, so fc.1 also finds fc_1.",
    Symptom(
        r"Multiple candidate variables (?:to be assigned )?for (?:name )?(?P<subject>\S+)",
        "Exception: [!] Multiple candidate variables to be assigned for name fc.1/W:0",
        ("tensorlayer-1.11",),
    ),
)
def _detect_ambiguous(contents: TFContents, question: Question) -> Iterator[Finding]:
    target = question.target
    if not _is_named_npz(contents) or (target and not _uses_lookup(target)):
        return
    keys = [tensor.name for tensor in contents.tensors]
    searched = ("trainable",) if target and target.version == _TRAINABLE_ONLY else ("trainable", "global", None)
    variables = (variable for variable in contents.variables.values() if variable.collection in searched)
    names = sorted([f"{node}:0" for variable in variables for node in variable.nodes] or keys)
    if target is None and not all(name.endswith(":0") for name in names):
        return  # a plain npz, which nothing looks up this way
    if clashes := {key: found for key in keys if len(found := _matches(key, names)) > 1}:
        key, found = next(iter(clashes.items()))
        message = (
            f"TensorLayer 1 takes each key of {contents.name} for a regular expression, matched at the start of the "
            f"variables' names, and fails if it finds several: {key} matches {listed(found)}."
        )
        if len(clashes) > 1:
            message += f" The same holds for {listed(list(clashes)[1:])}."
        if "." in key:
            scope = re.sub(r"(\.[^./:]*)[^.]*$", r"\1", key)
            options = {"pattern": f"^{re.escape(scope)}(?=[/:]|$)", "to": scope.replace(".", "_dot_").replace("\\", "")}
        else:
            options = {"pattern": f"^{re.escape(key)}$", "to": key.replace("\\", "") + "_own"}
        fix = rename_fix.propose(
            f"Rename to {options['to']}", "Code that builds the graph needs the new name too.", **options
        )
        severity: Severity = "error" if target else "warning"
        yield Finding("ambiguous-keys", severity, message, tuple(clashes), (fix,), restoring_code(contents.name))
