"""Seeded uses of TensorFlow's operators. Each module here is a family, with a list `CASES`.

scripts/record_tensorflow_cases.py runs them in real TensorFlow, and test_lowerings.py compares ONNX with that record.
Both import this package, so it needs NumPy alone.
"""

import json
import lzma
import pkgutil
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np

RECORDS = Path(__file__).resolve().parents[2] / "fixtures" / "tensorflow-operators"


class Seeded:
    """Values that are normal, or uniform in `within`. They are fed, unless `stored` makes them a Const.

    `open` are the axes whose sizes one of the two exports leaves open. Without it, that is the first.
    """

    def __init__(self, *shape, dtype="float32", within=None, stored=False, open=None):
        self.shape, self.dtype, self.within, self.stored = shape, dtype, within, stored
        self.open = tuple(range(len(shape))[:1] if open is None else open)

    def __repr__(self):
        return f"{'stored ' * self.stored}{self.dtype}{list(self.shape)}{f' in {self.within}' if self.within else ''}"

    def array(self, random):
        if self.dtype == "bool":
            return np.asarray(random.uniform(size=self.shape) < 0.5)
        if "int" in self.dtype:
            return np.asarray(random.randint(*(self.within or (-9, 10)), size=self.shape), self.dtype)
        values = random.uniform(*self.within, size=self.shape) if self.within else random.normal(size=self.shape)
        return np.asarray(values, self.dtype)


class Fed(Seeded):
    """These very values, which the export does not get to know."""

    def __init__(self, values, dtype=None, open=()):
        self.values = constant(values, dtype)
        super().__init__(*self.values.shape, dtype=self.values.dtype.name, open=open)

    def __repr__(self):
        return f"fed {self.dtype} {self.values.tolist()}"

    def array(self, random):
        return self.values


class Several:
    """The tensors of an input that takes a list, as ConcatV2's first does."""

    def __init__(self, *inputs):
        self.inputs = [_operand(given) for given in inputs]

    def __repr__(self):
        return f"Several({', '.join(map(_spelled, self.inputs))})"


class Case:
    """An operator of `tf.raw_ops`, with its inputs in order and its attributes. A type is given by its name.

    An input is a tuple (the shape of fed floats), `Seeded`, `Fed`, `Several`, another `Case` (its first output),
    or else the value of a Const. `compared` counts the leading outputs that matter, and `refused` is a part of the
    refusal that is expected.
    With `xla` the record is the compiler's, for a use that has a kernel only on the GPU.
    """

    def __init__(self, op, *inputs, tolerance=1e-5, compared=None, refused=None, xla=False, **attributes):
        self.op, self.inputs, self.attributes = op, [_operand(given) for given in inputs], attributes
        self.tolerance, self.compared, self.refused, self.xla = tolerance, compared, refused, xla

    def __repr__(self):
        words = [*map(_spelled, self.inputs), *(f"{name}={value}" for name, value in self.attributes.items())]
        return f"{self.op}({', '.join(words)})"

    def seeded(self):
        """Each `Seeded` with its values, by the name of its node. One that is used twice is one node."""
        random = np.random.RandomState(zlib.crc32(repr(self).encode()))  # whose stream NumPy never changes
        leaves = dict.fromkeys(_leaves(self))
        return {f"in{n}": (leaf, leaf.array(random)) for n, leaf in enumerate(leaves)}


def constant(values, dtype=None):
    """Python's numbers are 32 bits wide, as in TensorFlow."""
    array = np.asarray(values, dtype)
    if dtype or isinstance(values, (np.ndarray, np.generic)):
        return array
    return array.astype({"i": "int32", "f": "float32" if array.size else "int32"}.get(array.dtype.kind, array.dtype))


def _operand(given):
    if isinstance(given, tuple):
        return Seeded(*given)
    return given if isinstance(given, (Seeded, Several, Case)) else constant(given)


def _spelled(operand):
    return f"{operand.dtype} {operand.tolist()}" if isinstance(operand, np.ndarray) else repr(operand)


def _leaves(operand):
    if isinstance(operand, Seeded):
        yield operand
    for inner in getattr(operand, "inputs", ()):
        yield from _leaves(inner)


def families():
    return [module.name for module in pkgutil.iter_modules(__path__)]


def cases(family):
    return import_module(f"{__name__}.{family}").CASES


def record_path(family):
    return RECORDS / f"{family}.json.xz"


def read_record(family):
    """By a case's repr: `graph`, a GraphDef in hex whose last node is `node`, and its `outputs`."""
    return json.loads(lzma.decompress(record_path(family).read_bytes()))
