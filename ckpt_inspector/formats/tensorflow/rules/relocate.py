"""A state file that leads nowhere, paths that are no prefix, and `relocate`."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.rules import Edit, Question, Symptom, check, remedy
from ..bundles.state_file import STATE_NAME, StateFile
from ..contents import TFContents
from ..schema import PROTO


@remedy(
    "relocate",
    "Point the state file here",
    "Writes the state file with the bare name of the exported checkpoint, so that it works in any folder.",
    "safe",
    topic="Release and file",
)
def relocate_fix(contents: TFContents) -> Edit[TFContents]:
    store, state = contents.store, contents.state
    if store is None or not store.is_saver_format or "/" in store.path:
        raise FixRefusedError("only the checkpoints of a Saver or of tf.train.Checkpoint have a state file.")
    if state and state.is_valid and state.paths == [store.path]:
        return Edit(contents)
    change = f"The state file now names {store.path}, relative to its own folder" + (
        f", not {state.current}." if state else "."
    )
    state = state or StateFile(STATE_NAME, PROTO["CheckpointState"]())
    return Edit(replace(contents, state=state.naming_only(store.path)), [change])


@check(
    "stale-state",
    "tf.train.latest_checkpoint reads the file `checkpoint`, and gives None if the path in it no longer exists.",
    Symptom(r"Can't load save_path when it is None", "ValueError: Can't load save_path when it is None."),
    after=("pinned-devices",),
)
def _detect_stale(contents: TFContents, question: Question) -> Iterator[Finding]:
    store, state = contents.store, contents.state
    if store is None or not store.is_saver_format or "/" in store.path:
        return
    if state and not state.is_valid:
        message = f"The state file `{state.name}` has an unknown field, so tf.train.latest_checkpoint gives None."
        yield Finding("stale-state", "warning", message, (state.name,), (relocate_fix.propose(),))
    elif state and not state.leads_there:
        message = (
            f"The state file `{state.name}` names {state.current}, which is not in this folder: the run was moved, or "
            f"that step was deleted. tf.train.latest_checkpoint will not find {store.path}."
        )
        yield Finding("stale-state", "warning", message, (state.name,), (relocate_fix.propose(),))
    elif state is None and question.reported:
        message = (
            f"There is no state file `{STATE_NAME}` beside {store.path}, so tf.train.latest_checkpoint gives None."
        )
        yield Finding("stale-state", "warning", message, (STATE_NAME,), (relocate_fix.propose("Write a state file"),))


@check(
    "restore-path",
    "A checkpoint is restored by its prefix, such as model.ckpt-100, and not by one of its files.",
    Symptom(
        r"Unable to open table file .{0,600}?(?:Is a directory|Access is denied)",
        "DataLossError: Unable to open table file ./run: Failed precondition: run; Is a directory",
    ),
    Symptom(r"not an sstable \(bad magic number\)", "DataLossError: not an sstable (bad magic number)"),
    Symptom(
        r"The passed save_path is not a valid checkpoint|Failed to find any matching files for"
        r"|Couldn.t find .checkpoint. file",
        "ValueError: The passed save_path is not a valid checkpoint: model.ckpt.index",
    ),
)
def _detect_path(contents: TFContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.store and contents.store.is_saver_format and not contents.damage:
        path = contents.facts()["Restore path"]
        message = f"The files of {contents.name} are readable. TensorFlow wants just the path {path}."
        is_saved_model = contents.graph_file is not None and contents.graph_file.kind == "SavedModel"
        joined = f"os.path.join(folder, {path!r})"
        snippet = f"tf.saved_model.load({joined})" if is_saved_model else f"saver.restore(sess, {joined})"
        yield Finding("restore-path", "warning", message, (contents.name,), snippet=snippet)
