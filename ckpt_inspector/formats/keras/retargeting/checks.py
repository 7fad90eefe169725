"""What keeps a model from loading in one version of Keras, or from giving the same numbers there."""

import re
from collections.abc import Iterator, Sequence

from ....core.errors import FixRefusedError
from ....core.findings import Finding, Fix, Severity
from ....core.rules import Question, Symptom, check
from ....core.target import Target
from ....core.text import listed
from ....rules.by_format import strip_optimizer_fix
from ..contents import KerasContents
from ..layers.outcome import Version
from .differences import Difference, Notes, sentences
from .fix import retarget_version_fix
from .names import entries_in
from .porting import port

_BOTH = ("keras-3", "keras-2")
_BY_KERAS_2 = "import tf_keras  # pip install tf-keras\nmodel = tf_keras.models.load_model({!r})\n"
_IN_CODE = "model = build_model()  # your code\nmodel.load_weights({!r})\n"
_MOST_SENTENCES = 8


def version_of(target: Target | None) -> Version | None:
    """That of the Keras which the target is, or brings along."""
    if target and target.framework == "keras" and target.version[0] >= 2:
        return "2" if target.version[0] == 2 else "3"
    if target and target.framework == "tensorflow" and target.version[0] == 2:
        return "2" if target.version[1:] and target.version[1] < 16 else "3"
    return None


def _notes(contents: KerasContents, version: Version | None) -> Notes | None:
    """Coverage tells of what cannot be judged."""
    try:
        return port(contents, version).notes if version and not contents.damage else None
    except FixRefusedError:
        return None


def _told(differences: Sequence[Difference], first: str = "") -> str:
    texts = sentences(sorted(differences, key=lambda each: each.change.key != first))
    more = len(texts) - _MOST_SENTENCES
    return "; ".join(texts[:_MOST_SENTENCES]) + (f"; and {more} more" if more > 0 else "")


def _subjects(differences: Sequence[Difference]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.change.key if each.is_of_training else each.subject for each in differences))


def _strip() -> Fix:
    return strip_optimizer_fix.propose("Load it uncompiled", "What the model was compiled with is lost.")


def _cures(notes: Notes, differences: Sequence[Difference]) -> tuple[Fix, ...]:
    label, doubts = f"Convert for Keras {notes.to}", _told(notes.doubts)
    note = doubts and f"Compare the outputs: {doubts}."
    convert = retarget_version_fix.propose(label, note, "review" if doubts else "safe", version=notes.to)
    is_of_training = all(each.is_of_training for each in differences)
    return (*([] if notes.refusals else [convert]), *([_strip()] if is_of_training else []))


@check(
    "other-keras",
    "Keras 2 and 3, and some of their releases, store settings and name modules that the others do not know.",
    Symptom(
        r"(?:Unrecognized keyword arguments(?: passed to \w+)?: [{\[]|Keyword argument not understood:', "
        r"|Argument\(s\) not recognized: \{|__init__\(\) got an unexpected keyword argument "
        r"|Unknown layer: (?='(?:TFOpLambda|SlicingOpLambda|TensorFlowOpLayer)'))'(?P<subject>\w+)'",
        "ValueError: Unrecognized keyword arguments passed to DepthwiseConv2D: {'groups': 1}",
        _BOTH,
    ),
    Symptom(
        r"Could not deserialize (?:class '\w+' because its parent module '?(?:tf_)?keras|'keras\.\w+\.\w+' because)"
        r"|No module named '(?:tf_)?keras\.src\.|Unknown dtype policy: 'DTypePolicy'",
        "ValueError: Could not deserialize 'keras.metrics.mse' because it is not a KerasSaveable subclass",
        _BOTH,
    ),
    Symptom(
        r"could not be deserialized properly|Error when deserializing class|cannot contain character `/`"
        r"|Invalid value for argument `reduction`|'str' object has no attribute 'as_list'"
        r"|Only input tensors may be passed as positional arguments",
        "TypeError: Error when deserializing class 'Conv2D' using config={'name': 'conv1/conv'}.",
        _BOTH,
    ),
    Symptom(r"Unknown layer: '(?P<subject>\w+)'", "ValueError: Unknown layer: 'TrueDivide'.", _BOTH),
)
def _detect_release(contents: KerasContents, question: Question) -> Iterator[Finding]:
    notes = _notes(contents, version_of(question.target))
    if notes and (faults := [each for each in notes.changes if each.change.symptom == "fails"]):
        message = (
            f"{contents.name} was written by Keras {contents.version}, and Keras {notes.to} cannot load it: "
            f"{_told(faults, question.subject)}."
        )
        yield Finding("other-keras", "error", message, _subjects(faults), _cures(notes, faults))
    elif question.reported and contents.config is not None:
        yield from _other_release(contents, question.subject)


def _other_release(contents: KerasContents, setting: str) -> Iterator[Finding]:
    """The error came from a release whose arguments were not recorded."""
    message = f"{contents.name} was written by {f'Keras {contents.version}' if contents.version else 'another Keras'}"
    if setting:
        if not re.search(rf"'{setting}':", f"{contents.config} {contents.training_config}"):
            return
        kinds = sorted({entry["class_name"] for entry in entries_in(contents.config) if setting in entry["config"]})
        message += f", which gave {listed(kinds) or 'the optimizer or the loss'} the setting {setting}"
    message += (
        ". The installed Keras cannot rebuild all that it stored. Load it with the release that wrote it, or build the "
        "model in code and call load_weights. For a loss, a metric or the optimizer, compile=False is enough. A class "
        "of your own must take all that its get_config returns."
    )
    is_older = contents.version.startswith(("1.", "2."))
    snippet = _BY_KERAS_2.format(contents.name) if is_older else "# pip install --upgrade keras\n"
    yield Finding("other-keras", "warning", message, (contents.name,), snippet=snippet)


@check(
    "other-numbers",
    "Some settings mean one thing to Keras 2 and another to Keras 3, so that a model loads and predicts other numbers.",
    Symptom(r"Shape mismatch in layer #", "ValueError: Shape mismatch in layer #1 (named base)", _BOTH),
)
def _detect_silent(contents: KerasContents, question: Question) -> Iterator[Finding]:
    notes = _notes(contents, version_of(question.target))
    if notes and (faults := [each for each in notes.changes if each.change.symptom == "silent"]):
        if question.reported and all(each.change.key != "trainable" for each in faults):
            return
        message = f"Keras {notes.to} would not compute what Keras {contents.version} did: {_told(faults)}."
        yield Finding("other-numbers", "error", message, _subjects(faults), _cures(notes, faults))


@check("may-differ", "A few layers give the same numbers in Keras 2 and 3 for usual inputs, and not for all.")
def _detect_doubts(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if (notes := _notes(contents, version_of(question.target))) and notes.doubts:
        message = (
            f"For some inputs, Keras {notes.to} may not compute what Keras {contents.version} did: "
            f"{_told(notes.doubts)}. Compare the outputs on your own data."
        )
        yield Finding("may-differ", "warning", message, _subjects(notes.doubts))


@check(
    "no-equivalent",
    "Some layers, settings and operations exist in only one version of Keras.",
    Symptom(r"(?:Unknown layer: |Could not locate class )'(?P<subject>\w+)'", "Unknown layer: 'RandomHeight'.", _BOTH),
)
def _detect_no_equivalent(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if (notes := _notes(contents, version_of(question.target))) and notes.refusals:
        told = _told(notes.refusals, question.subject)
        message = f"No edit makes {contents.name} the same model in Keras {notes.to}: {told}."
        if not (fixes := _cures(notes, notes.refusals)):
            message += f" Stay with Keras {notes.written}, or keep the layers before that with cut-graph."
        snippet = _BY_KERAS_2.format(contents.name) if notes.written == "2" else ""
        keys = (each.change.key for each in notes.refusals if each.change.key == question.subject)
        yield Finding("no-equivalent", "error", message, (*_subjects(notes.refusals), *set(keys)), fixes, snippet)


@check(
    "custom-objects",
    "A Keras file names its classes and functions, and holds the code of none but lambdas.",
    Symptom(
        r"(?:Unknown (?:layer|optimizer|activation function|(?:loss|metric) function|initializer|regularizer"
        r"|constraint): ?|Could not locate (?:class|function) |Cannot deserialize object of type )"
        r"['`]?(?P<subject>[\w>]+)",
        "ValueError: Unknown layer: 'Mine'. Please ensure you are using a `keras.utils.custom_object_scope`",
    ),
)
def _detect_custom(contents: KerasContents, question: Question) -> Iterator[Finding]:
    notes = _notes(contents, version_of(question.target))
    uses: dict[str, list[Difference]] = {}
    for each in notes.custom if notes else ():
        uses.setdefault(each.change.key, []).append(each)
    for name, own in uses.items():
        lead = f"In {contents.name}, {_told(own)}, which Keras does not have."
        yield _custom(contents, name, lead, all(each.is_of_training for each in own), is_certain=True)
    name, model = question.subject, [contents.config.get("config")] if isinstance(contents.config, dict) else []
    is_new = question.reported and name not in uses and not _is_keras_own(contents, name)
    if is_new and name in f"{contents.config} {contents.training_config}":
        lead = f"{contents.name} names {name}, which this Keras does not have."
        yield _custom(
            contents, name, lead, name in str(contents.training_config) and name not in str(model), is_certain=False
        )


def _is_keras_own(contents: KerasContents, name: str) -> bool:
    """Whether it is a class of one version, of which the other checks tell."""
    both = filter(None, (_notes(contents, "2"), _notes(contents, "3")))
    return any(each.change.key == name for notes in both for each in (*notes.changes, *notes.refusals))


def _custom(contents: KerasContents, name: str, lead: str, is_of_training: bool, *, is_certain: bool) -> Finding:
    if is_of_training:
        message, argument = "Only training needs it, so load the model without compiling it.", "compile=False"
    else:
        message = "Its code is in no checkpoint: import it, and pass it in custom_objects."
        symbol = name.rpartition(">")[2]
        argument = f"custom_objects={{{name!r}: {symbol if symbol.isidentifier() else '...'}}}"
    snippet = f"keras.models.load_model({contents.name!r}, {argument})\n"
    fixes = (_strip(),) if is_of_training else ()
    return Finding("custom-objects", "error" if is_certain else "warning", f"{lead} {message}", (name,), fixes, snippet)


@check(
    "lambda-layers",
    "A Lambda layer is stored as bytecode, which can do anything, and which only the same release of Python reads.",
    Symptom(
        r"Requested the deserialization of a `?(?:Lambda|lambda)|bad marshal data",
        "ValueError: Requested the deserialization of a `Lambda` layer whose `function` is a Python lambda.",
    ),
)
def _detect_lambdas(contents: KerasContents, question: Question) -> Iterator[Finding]:
    version = version_of(question.target)
    is_refused = bool(version) and (version == "3" or contents.is_archive)  # Keras 2 runs those of an .h5 unasked
    entries = entries_in(contents.config) if is_refused or question.reported else ()
    if names := tuple(str(each["config"].get("name")) for each in entries if each["class_name"] == "Lambda"):
        message = (
            f"{contents.name} has the Lambda {listed(names)}, whose code is bytecode or just a name. Keras runs "
            "bytecode only with safe_mode=False, and only under the Python that saved it. Building the model in code "
            "needs neither, and cut-graph keeps the layers before it."
        )
        severity: Severity = "error" if is_refused else "warning"
        yield Finding("lambda-layers", severity, message, names, snippet=_IN_CODE.format(contents.name))
