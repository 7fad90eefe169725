"""The registry. A new format is one folder and one line here; formats never import each other."""

from ..core.format import Format
from . import mxnet, tensorflow, tvm

FORMATS: tuple[Format, ...] = (mxnet.FORMAT, tensorflow.FORMAT, tvm.FORMAT)
FRAMEWORKS = tuple(framework for format in FORMATS for framework in format.frameworks)
