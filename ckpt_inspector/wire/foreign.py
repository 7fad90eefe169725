"""Names the kinds of model file that no reader of ours takes."""

import re
import zlib
from contextlib import suppress
from pathlib import PurePath

from ..core.errors import UnsupportedError
from ..core.source import Source

_HEAD_BYTES = 1 << 16
_PICKLE = rb"\x80[\x02-\x05]"
_MSGPACK_MAP = rb"(?:[\x81-\x8f]|\xde..)[\xa1-\xbf\xd9]"
_LENGTH = rb"[\x80-\xff]{0,4}[\0-\x7f]"  # of a protobuf field

# What it is, how its content starts, and how its name ends if the content may not tell. The first that fits is meant.
_KINDS = (
    ("TensorFlow Lite models", rb".{4}TFL3", ()),
    ("ExecuTorch programs", rb".{4}ET\d\d", ()),
    ("ONNX Runtime's .ort models", rb".{4}ORTM", ()),
    ("Core ML models", rb"\x08[\x01-\x20]\x12%b\n%b\n" % (_LENGTH, _LENGTH), (".mlmodel", "coremldata.bin")),
    (
        "Caffe models",
        rb"(?:\n[\0-\x7f][ -~]{0,127})?\xa2\x06%b\n" % _LENGTH,
        (".caffemodel", ".solverstate", ".prototxt"),
    ),
    (
        "PaddlePaddle models",
        rb'\n%b\x08\0\x10\xff{9}\x01|\0{16}[\x02-\x7f]\0{3}\x08.\x10|\{"base_code":' % _LENGTH,
        (".pdparams", ".pdiparams", ".pdmodel", ".pdopt"),
    ),
    (
        "Orbax checkpoints",
        rb"\x0c\xdb(?:\x3a\x2a|\x20\xde)|%b.*PLACEHOLDER://" % _MSGPACK_MAP,
        (".ocdbt", "_METADATA"),
    ),
    ("Flax's msgpack checkpoints", _MSGPACK_MAP + rb".*(?:\xc7.|\xc8..|\xc9.{4}|\xd8)\x01\x93", ()),
    ("pickled scikit-learn models", rb"(?:%b|c).*sklearn\." % _PICKLE, ()),
    ("joblib's pickles", _PICKLE + rb".*joblib\.numpy_pickle", (".joblib",)),
    ("plain Python pickles", _PICKLE, ()),
)


def foreign(source: Source) -> UnsupportedError | None:
    """Ask only of a file that no format has recognised."""
    head = source.head(_HEAD_BYTES)
    with suppress(zlib.error):  # as joblib compresses by default
        head = zlib.decompressobj().decompress(head, _HEAD_BYTES) or head
    for what, start, endings in _KINDS:
        if re.match(start, head, re.DOTALL) or PurePath(source.name).name.endswith(endings):
            return UnsupportedError.variant(source.name, what)
    return None
