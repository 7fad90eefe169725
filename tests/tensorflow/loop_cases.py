"""The graphs with loops that scripts/record_tensorflow_loops recorded, and what real TensorFlow gave for them."""

from functools import cache
from pathlib import Path

import numpy as np

from ckpt_inspector.formats.tensorflow.schema import PROTO

FOLDER = Path(__file__).parents[1] / "fixtures" / "tensorflow"
RUNS = range(3)
OPEN = {"x": (None, None, 3), "lengths": (None,)}


@cache
def _record(version):
    return np.load(FOLDER / f"loops-{version}.npz")


def cases():
    versions = sorted(path.stem.removeprefix("loops-") for path in FOLDER.glob("loops-*.npz"))
    return [f"{v}/{key.removesuffix('/graph')}" for v in versions for key in _record(v) if key.endswith("/graph")]


def _array(case, key):
    version, name = case.split("/")
    return _record(version)[key.format(name)]


def graph(case):
    return PROTO.parse("GraphDef", _array(case, "{}/graph").tobytes(), case)


def outputs(case):
    return _array(case, "{}/outputs").tolist()


def feeds(case, run):
    present = {node.name for node in graph(case).node}
    return {name: _array(case, f"inputs/{run}/{name}") for name in OPEN if name in present}


def results(case, run):
    return [_array(case, f"{{}}/{run}/{index}") for index in range(len(outputs(case)))]
