"""What Keras 2 and 3 say when they load a file, and what this file has to do with it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...core.advice import advice
from ...core.complaints import shape_in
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
    if (name := contents.name_for_keras(contents.name)) != contents.name:
        message = f"{contents.name} is whole, but Keras picks its reader by the suffix. Rename it to {name}."
        snippet = f"import shutil\nshutil.copy({contents.name!r}, {name!r})\n"
        yield Finding("keras-suffix", "warning", message, (contents.name,), snippet=snippet)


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
        wanted, stored = map(shape_in, found.groups())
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
