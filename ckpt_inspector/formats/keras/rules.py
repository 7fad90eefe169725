"""What Keras 2 and 3 say when they load a file, and what this file has to do with it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...core.advice import advice
from ...core.findings import Finding
from ...core.rules import Question, Symptom, check
from ...core.shapes import format_shape
from ...core.text import counted, listed
from .contents import KerasContents

_SHAPE = r"\(([\d, ]*)\)"
# Each has the model's shape first, and then the file's.
_SHAPES = re.compile(
    rf"(?:variable shape|variable\.shape=|expects shape|has shape|Shapes) ?{_SHAPE}[^()]{{1,60}}{_SHAPE}"
)
_BY_KERAS_2 = "import tf_keras  # pip install tf-keras\nmodel = tf_keras.models.load_model({!r})\n"
_NO_ARCHIVE = Symptom(
    r"Please ensure the file is an accessible `\.keras` zip file",
    "File not found: filepath=model.keras. Please ensure the file is an accessible `.keras` zip file.",
)

ADVICE = (
    advice(
        "no-keras-archive",
        "call",
        "Keras says this of a path where there is no file, and of a file named .keras that is no zip.",
        _NO_ARCHIVE,
        snippet="import os, zipfile\nprint(os.path.abspath(PATH), os.path.exists(PATH), zipfile.is_zipfile(PATH))\n",
    ),
    advice(
        "model-not-built",
        "call",
        "A Keras model makes its variables when it is first called, and can take weights only after that.",
        Symptom(
            r"which has not created its variables yet|into a model that has not yet been built"
            r"|expected 0 variables, but received|Model expected 0 layers, found|into a model with 0 layers",
            "ValueError: You are loading weights into a model that has not yet been built.",
        ),
        snippet="model(example_batch)\nmodel.load_weights(PATH)\n",
    ),
)

DAMAGE_SYMPTOMS = (
    Symptom(
        r"truncated file: eof|bad object header version number|wrong B-tree signature|bad symbol table node signature",
        "OSError: Unable to synchronously open file (truncated file: eof = 9000, stored_eof = 16672)",
    ),
    Symptom(
        r"file signature not found",
        "OSError: Unable to synchronously open file (file signature not found)",
        means_other_format=True,
    ),
    _NO_ARCHIVE,
)


def _objects(config: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The class and the settings of each layer, and of each other object in a configuration."""
    waiting = [config]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            if isinstance(item.get("class_name"), str) and isinstance(item.get("config"), dict):
                yield item["class_name"], item["config"]
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


@check(
    "weights-only",
    "save_weights stores no architecture, so load_model cannot build a model from its file.",
    Symptom(
        r"No model (?:config )?found in (?:the file|config file)|Cannot create group in read.only mode",
        "ValueError: No model config found in the file at model.h5.",
    ),
)
def _detect_weights_only(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.config is None and not contents.damage:
        message = (
            f"{contents.name} holds only weights, as save_weights writes them, and load_model needs the architecture "
            "too. Build the model in code, and call load_weights."
        )
        snippet = f"model = build_model()  # your code\nmodel.load_weights({contents.name!r})\n"
        yield Finding("weights-only", "warning", message, (contents.name,), snippet=snippet)


@check(
    "keras-suffix",
    "Keras goes by the suffix: .keras is a zip, .weights.h5 is in its newer layout, and any other .h5 in the older.",
    Symptom(
        r"File format not supported: filepath=",
        "ValueError: File format not supported: filepath=model.ckpt. Keras 3 only supports V3 `.keras` files",
        means_other_format=True,
    ),
    Symptom(
        r"file signature not found|accessible `\.keras` zip file|found 0 saved layers|containing 0 layers into"
        r"|variables, but received 0 variables",
        "Layer count mismatch when loading weights from file. Model expected 2 layers, found 0 saved layers.",
        is_decisive=True,
    ),
)
def _detect_suffix(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if not question.reported or contents.damage or contents.shard_set:
        return
    right = ".keras" if contents.is_archive else ".weights.h5" if contents.has_root else ".h5"
    given = next((each for each in (".weights.h5", ".keras", ".h5", ".hdf5") if contents.name.endswith(each)), "")
    if given.replace("hdf5", "h5") != right:
        name = contents.name.removesuffix(given) + right
        message = f"{contents.name} is whole, but Keras picks its reader by the suffix. Rename it to {name}."
        snippet = f"import shutil\nshutil.copy({contents.name!r}, {name!r})\n"
        yield Finding("keras-suffix", "warning", message, (contents.name,), snippet=snippet)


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
    name = question.subject
    if not question.reported or name not in f"{contents.config} {contents.metadata.get('training_config')}":
        return
    message = f"{contents.name} names {name}, which this Keras does not have. "
    if name in ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"):
        message, snippet = f"{message}Only Keras 2 has it.", _BY_KERAS_2.format(contents.name)
    elif name in str(contents.config):
        message += "Its code is in no checkpoint: import it, and pass it in custom_objects."
        snippet = f"keras.models.load_model({contents.name!r}, custom_objects={{{name!r}: {name.split('>')[-1]}}})\n"
    else:
        message += "Only training needs it, so load the model without compiling it."
        snippet = f"keras.models.load_model({contents.name!r}, compile=False)\n"
    yield Finding("custom-objects", "warning", message, (name,), snippet=snippet)


@check(
    "lambda-layers",
    "A Lambda layer is stored as bytecode, which can do anything, and which only the same release of Python reads.",
    Symptom(
        r"Requested the deserialization of a `?(?:Lambda|lambda)|bad marshal data",
        "ValueError: Requested the deserialization of a `Lambda` layer whose `function` is a Python lambda.",
    ),
)
def _detect_lambdas(contents: KerasContents, question: Question) -> Iterator[Finding]:
    objects = _objects(contents.config) if question.reported else ()
    if names := tuple(str(settings.get("name")) for kind, settings in objects if kind == "Lambda"):
        message = (
            f"{contents.name} stores the code of {listed(names)} as bytecode, which Keras runs only with "
            "safe_mode=False, and only under the Python that saved it. Building the model in code needs neither."
        )
        snippet = f"model = build_model()  # your code\nmodel.load_weights({contents.name!r})\n"
        yield Finding("lambda-layers", "warning", message, names, snippet=snippet)


@check(
    "other-keras",
    "Keras 2 and 3, and some of their releases, store settings and name modules that the others do not know.",
    Symptom(
        r"(?:Unrecognized keyword arguments(?: passed to \w+)?: [{\[]|Keyword argument not understood:', "
        r"|Argument\(s\) not recognized: \{|__init__\(\) got an unexpected keyword argument )"
        r"'(?P<subject>\w+)'",
        "ValueError: Unrecognized keyword arguments passed to DepthwiseConv2D: {'groups': 1}",
    ),
    Symptom(
        r"Could not deserialize (?:class '\w+' because its parent module '?(?:tf_)?keras|'keras\.\w+\.\w+' because)"
        r"|No module named '(?:tf_)?keras\.src\.|Unknown dtype policy: 'DTypePolicy'",
        "ValueError: Could not deserialize 'keras.metrics.mse' because it is not a KerasSaveable subclass",
    ),
    Symptom(
        r"could not be deserialized properly|Error when deserializing class|cannot contain character `/`",
        "TypeError: Error when deserializing class 'Conv2D' using config={'name': 'conv1/conv'}.",
    ),
)
def _detect_release(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if not question.reported or contents.config is None:
        return
    message = f"{contents.name} was written by {f'Keras {contents.version}' if contents.version else 'another Keras'}"
    if setting := question.subject:
        stored = f"{contents.config} {contents.metadata.get('training_config')}"
        if not re.search(rf"['\"]{setting}['\"]:", stored):
            return
        kinds = sorted({kind for kind, settings in _objects(contents.config) if setting in settings})
        message += f", which gave {listed(kinds) or 'the optimizer or the loss'} the setting {setting}"
    message += (
        ". The installed Keras cannot rebuild all that it stored. Load it with the release that wrote it, or build the "
        "model in code and call load_weights. For a loss, a metric or the optimizer, compile=False is enough. A class "
        "of your own must take all that its get_config returns."
    )
    is_older = contents.version.startswith(("1.", "2."))
    snippet = _BY_KERAS_2.format(contents.name) if is_older else "# pip install --upgrade keras\n"
    yield Finding("other-keras", "warning", message, (setting or contents.name,), snippet=snippet)


@check(
    "other-layers",
    "load_weights goes by the order of the layers, so the model must have the same ones, with the same shapes.",
    Symptom(
        r"Model expected [1-9]\d* layers, found \d+ saved layers|containing \d+ layers into a model with [1-9]"
        r"|Weight count mismatch for|expected [1-9]\d* variables, but received \d+ variables"
        r"|expects \d+ weight\(s\), but the saved weights have",
        "Layer count mismatch when loading weights from file. Model expected 3 layers, found 2 saved layers.",
    ),
    Symptom(
        r"Shape mismatch in layer #|Cannot assign (?:value )?to variable|the target value in `variable\.assign"
        r"|but the saved weight has shape|load_weights.{0,2000}?Shapes \([\d, ]*\) and \([\d, ]*\) are incompatible",
        "ValueError: Shape mismatch in layer #1 (named out) for weight out/kernel. Weight expects shape (4, 5). "
        "Received saved weight with shape (4, 2)",
    ),
)
def _detect_layers(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if not question.reported or contents.damage:
        return
    weights = [tensor for tensor in contents.tensors if tensor.role != "optimizer"]
    if found := _SHAPES.search(question.error):
        wanted, stored = (tuple(map(int, re.findall(r"\d{1,18}", sizes))) for sizes in found.groups())
        if not (names := tuple(tensor.name for tensor in weights if tensor.shape == stored)):
            return
        fault = f"the model wants {format_shape(wanted)} where the file has {format_shape(stored)}, in {listed(names)}"
    else:
        layers = defaultdict(list)
        for tensor in weights:
            layers[tensor.name.rpartition("/")[0].removesuffix("/vars")].append(format_shape(tensor.shape))
        names = tuple(layers)
        told = (f"{name.rpartition('/')[2]} ({', '.join(shapes)})" for name, shapes in layers.items())
        fault = f"the file has {counted(len(layers), 'group')} of weights: {listed(told, 12)}"
    message = (
        f"{contents.name} was saved from another model than the one that loads it: {fault}. Build the model as it was "
        "saved. With skip_mismatch, the layers that differ keep their initial values, and must be trained."
    )
    by_name = "" if contents.has_root else ", by_name=True"
    snippet = f"model.load_weights({contents.name!r}{by_name}, skip_mismatch=True)\n"
    if contents.config is not None:
        snippet = f"model = keras.models.load_model({contents.name!r})  # as it was saved; or else:\n{snippet}"
    yield Finding("other-layers", "error", message, names, snippet=snippet)
