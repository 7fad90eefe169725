"""A sound file that was given to the wrong loader, or loaded in the wrong way."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..contents import TFContents


def _loader(contents: TFContents) -> tuple[str, str] | None:
    """What the checkpoint is, and the call that loads it. None if it is damaged, or not TensorFlow's own."""
    file, store = contents.graph_file, contents.store
    if contents.damage or (store and not store.is_saver_format):
        return None
    path = f"os.path.join(folder, {contents.facts().get('Restore path', file and file.name)!r})"
    if file and file.kind == "SavedModel":
        return "a SavedModel, which is loaded by its folder", f"loaded = tf.saved_model.load({path})"
    if file and contents.is_frozen:
        parsed = (
            f"google.protobuf.text_format.Parse(open({path}).read(), tf.compat.v1.GraphDef())"
            if file.is_text
            else f"tf.compat.v1.GraphDef.FromString(open({path}, 'rb').read())"
        )
        what = f"a bare GraphDef, {'as text' if file.is_text else 'in binary'}"
        return what, f"with tf.Graph().as_default() as graph:\n    tf.import_graph_def({parsed}, name='')"
    if store and store.object_graph is not None:
        what = "a checkpoint of tf.train.Checkpoint or save_weights, with values and no model"
        return what, f"model = build_model()\ntf.train.Checkpoint(model).restore({path})"
    saver = f"import_meta_graph(os.path.join(folder, {file.name!r}))" if file else "Saver()  # after building the model"
    restore = f"\n    saver.restore(sess, {path})" if store else ""
    return (
        f"a Saver's checkpoint, {'whose graph is the MetaGraphDef ' + file.name if file else 'without a graph'}",
        "with tf.Graph().as_default(), tf.compat.v1.Session() as sess:\n"
        f"    saver = tf.compat.v1.train.{saver}{restore}",
    )


@check(
    "other-loader",
    "A SavedModel, a GraphDef, a .meta file and a checkpoint's values each have their own loader, and none reads "
    "another's file.",
    Symptom(r"SavedModel file does not exist at", "OSError: SavedModel file does not exist at: export/variables"),
    Symptom(
        r"DecodeError: (?:Error parsing message|Wrong wire type|Tag had invalid|Truncated message|Unexpected end-group)"
        r"|Error parsing message with type 'tensorflow\.|OSError: Cannot parse file",
        "DecodeError: Error parsing message with type 'tensorflow.GraphDef'",
    ),
    Symptom(
        r"OSError: File:? \S+ does not exist.{0,2}$",
        "OSError: File model.ckpt does not exist.",
    ),
    Symptom(
        r"meta graphs is not supported when eager execution|When eager execution is enabled, `var_list` must",
        "RuntimeError: Exporting/importing meta graphs is not supported when eager execution is enabled.",
    ),
    Symptom(r"No variables to save|The Session graph is empty", "ValueError: No variables to save"),
    Symptom(
        r"module 'tensorflow(?:[\w.]*\.train)?' has no attribute '(?:GraphDef|Session|Saver|import_meta_graph|gfile)'",
        "AttributeError: module 'tensorflow' has no attribute 'GraphDef'",
    ),
)
def _detect_loader(contents: TFContents, question: Question) -> Iterator[Finding]:
    if question.reported and (loader := _loader(contents)):
        message = f"{contents.name} is readable, and the fault is in the call. It is {loader[0]}."
        if re.search("eager execution|has no attribute", question.error):
            message += " TensorFlow 2 keeps the calls of TensorFlow 1 in tf.compat.v1, and they need a graph."
        elif re.search("No variables to save|graph is empty", question.error):
            message += " Values are restored into a graph, so that must be built or imported first."
        yield Finding("other-loader", "warning", message, (contents.name,), snippet=loader[1])


@check(
    "keras-3",
    "Keras 3, which comes with TensorFlow 2.16 and later, reads neither TensorFlow's checkpoints nor SavedModels.",
    Symptom(
        r"File format not supported: filepath=.{0,500}?Keras 3 only supports",
        "ValueError: File format not supported: filepath=cp.ckpt. Keras 3 only supports V3 `.keras` files",
    ),
)
def _detect_keras(contents: TFContents, question: Question) -> Iterator[Finding]:
    if not question.reported or not (loader := _loader(contents)):
        return
    message, snippet = f"{contents.name} is sound, but Keras 3 does not read it: it is {loader[0]}.", loader[1]
    path = f"os.path.join(folder, {contents.facts().get('Restore path')!r})"
    if contents.graph_file and contents.graph_file.kind == "SavedModel":
        message += " Keras 3 runs one as a layer, for inference. To train it, load it with Keras 2 (tf_keras)."
        endpoint = next(iter(signatures(contents)), "serving_default")
        snippet = f"layer = keras.layers.TFSMLayer({path}, call_endpoint={endpoint!r})"
    elif any("layer_with_weights-" in tensor.name for tensor in contents.tensors):
        message += " Load it with Keras 2, which is the package tf_keras, and save it as HDF5, which Keras 3 reads."
        snippet = (
            "import tf_keras  # pip install tf_keras, and build the model with it\n"
            f"old.load_weights({path})\n"
            "old.save_weights('weights.h5')\n"
            "model.load_weights('weights.h5')  # the same model, in Keras 3"
        )
    yield Finding("keras-3", "error", message, (contents.name,), snippet=snippet)


def signatures(contents: TFContents) -> list[str]:
    """The usual one first."""
    names = map(str, contents.graph_file.meta.signature_def if contents.graph_file else ())
    return sorted((name for name in names if not name.startswith("__")), key=lambda n: (n != "serving_default", n))


@check(
    "saved-model-call",
    "tf.saved_model.load gives a plain object, and no Keras model. It is run through its signatures.",
    Symptom(
        r"'(?:AutoTrackable|_UserObject)' object (?:is not callable|has no attribute '(?!add_slot)\w+')",
        "AttributeError: '_UserObject' object has no attribute 'predict'",
    ),
    Symptom(
        r"KeyError: 'serving_default'|Serving signature (?:name|key):? \S+ not found",
        "KeyError: 'serving_default'",
    ),
    Symptom(
        r"Unable to create a Keras model from (?:this )?SavedModel",
        "ValueError: Unable to create a Keras model from SavedModel at export.",
    ),
)
def _detect_call(contents: TFContents, question: Question) -> Iterator[Finding]:
    file = contents.graph_file
    if not question.reported or file is None or file.kind != "SavedModel" or contents.damage:
        return
    names, snippet = signatures(contents), "loaded = tf.saved_model.load(folder)\n"
    if "serving_default" in names and "KeyError" in question.error:
        return
    message = "The SavedModel is sound. It loads as a plain object, which is run through a signature, and it has "
    if names:
        inputs = ", ".join(f"{name!r}: ..." for name in sorted(file.meta.signature_def[names[0]].inputs))
        message += f"{listed(names)}."
        snippet += f"outputs = loaded.signatures[{names[0]!r}](**{{{inputs}}})"
    elif file.meta.HasField("object_graph_def"):
        message += "none. Call one of its saved functions, or save it again with signatures=."
    else:
        message += "none. Make a function of its graph, from the names of its inputs and outputs."
        snippet += "run = loaded.prune(input_names, output_names)"
    if any(name.endswith("keras_metadata.pb") for name in contents.extras):
        message += " Keras 2 (tf_keras.models.load_model) makes a Keras model of it."
    yield Finding("saved-model-call", "warning", message, (file.name,), snippet=snippet)
