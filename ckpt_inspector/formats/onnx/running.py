"""Has `runner.py` run a model in ONNX Runtime. External data on a disk is read where it lies."""

import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ...core import progress
from ...core.errors import CheckpointError
from ...core.source import FileSource, Source
from ...wire.hollow import filled
from ...wire.isolation import borrowed
from ...wire.protobuf import MOST_MESSAGE_BYTES, Message, copied
from . import runner
from .contents import OnnxContents
from .holding import laid_out
from .ordering import prune
from .tensors import all_tensors, external

Arrays = Mapping[str, np.ndarray]
_LONGEST_CAUSE = 400
_SOURCE_PLACE = re.compile(r"\[ONNXRuntimeError\] : \d+ : |/\S+\.(?:cc|h):\d+ (?:[^()]{0,200}\([^()]*\)(?: const)? )?")


class RunError(CheckpointError):
    """`cause` is a clause, or the runtime's own words. With `is_limit` the model was never given to the runtime."""

    def __init__(self, file: str, cause: str, is_limit: bool = False) -> None:
        super().__init__(f"{file}: ONNX Runtime did not run it: {cause}.")
        self.cause, self.is_limit = cause, is_limit


class Run(NamedTuple):
    values: Arrays  # the items of a sequence or a map are named as in `scores[0]`
    release: str


def run(contents: OnnxContents, feeds: Arrays, values: Sequence[str] | None = None) -> Run:
    """The model's outputs, or else these values of its top-level graph."""
    if contents.is_partial or contents.missing:
        raise RunError(contents.name, "the model is not whole", is_limit=True)
    progress.step("Running it in ONNX Runtime")
    model = copied(contents.model) if contents.files or values is not None else contents.model
    if values is not None:
        del model.graph.output[:]
        for name in dict.fromkeys(values):
            model.graph.output.add(name=name)
        prune(model)
    return run_model(contents.name, model, contents.files, feeds)


def run_model(file: str, model: Message, files: Mapping[str, Source], feeds: Arrays) -> Run:
    """Changes where `model` says that its external data lies. `files` has that, and the held values."""
    if find_spec("onnxruntime") is None:
        raise RunError(file, "the onnxruntime package is not installed", is_limit=True)
    with TemporaryDirectory(prefix="ckpt-inspector-") as scratch:
        model, data = laid_out(model, files, file)
        folder = _point_at_files(model, data, Path(scratch))
        if (whole := filled(file, model.SerializeToString(), files)).size > MOST_MESSAGE_BYTES:
            raise RunError(file, "it exceeds the 2 GiB that a protobuf can hold", is_limit=True)
        return _ask(file, whole, folder, feeds)


def _point_at_files(model: Message, files: Mapping[str, Source], scratch: Path) -> str:
    """Makes the locations relative to one folder, which it returns. The runtime follows no link out of that."""
    places = [(proto, place.get("location", "")) for proto in all_tensors(model) if (place := external(proto))]
    paths = {}
    for number, location in enumerate({location for _, location in places} & files.keys()):
        source = files[location]
        paths[location] = (source.path if isinstance(source, FileSource) else scratch / str(number)).resolve()
        if not isinstance(source, FileSource):
            with paths[location].open("wb") as out:
                source.copy_to(out)
    folder = os.path.commonpath([path.parent for path in paths.values()] or [scratch])
    for proto, location in places:
        for entry in proto.external_data:
            if entry.key == "location" and location in paths:
                entry.value = paths[location].relative_to(folder).as_posix()
    return folder


def _ask(file: str, model: Source, folder: str, feeds: Arrays) -> Run:
    inputs = {}
    for name, array in feeds.items():
        np.save(data := io.BytesIO(), array.astype(str) if array.dtype == object else array, allow_pickle=False)
        inputs[name] = data.getvalue()
    job = {"size": model.size, "folder": folder, "inputs": {name: len(each) for name, each in inputs.items()}}
    values, name = {}, ""
    with borrowed(runner.__file__) as process:
        for part in chain([json.dumps(job).encode() + b"\n"], map(bytes, model.chunks()), inputs.values()):
            process.send(part)
        while (frame := process.receive()) and frame[0] in b"NV":
            if frame[0] == b"N":
                name = frame[1].decode()
            else:
                values[name] = np.load(io.BytesIO(frame[1]))
    if frame is None:
        raise RunError(file, "it crashed, or did not finish")
    if frame[0] == b"E":
        raise RunError(file, _SOURCE_PLACE.sub("", " ".join(frame[1].decode().split()))[:_LONGEST_CAUSE].rstrip(". "))
    return Run(values, frame[1].decode())
