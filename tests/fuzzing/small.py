"""Mutate inputs so small that hundreds are tried in a second: a graph of one operator, a protobuf's framing, data.

python -m tests.fuzzing.small TARGET [--count 20000] [--seed 0]
"""

import argparse
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

import onnx
from google.protobuf.message import DecodeError

import ckpt_inspector as ci
from ckpt_inspector.analysis.data import read_data
from ckpt_inspector.core import limits
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.wire.hollow import VALUE, filled, hollowed
from tests.fuzzing.mutators import mutated
from tests.tensorflow import operator_cases
from tests.torch_source.operator_cases import corner_cases

_SEEDS = Path(__file__).with_name("seeds")
_ROUTES = {"model": {7: "graph"}, "graph": {5: "tensor"}, "tensor": {4: VALUE, 9: VALUE}}


def _previewed(name, format, folder, data, **request):
    (folder / name).write_bytes(data)
    with suppress(ci.CheckpointError):
        ci.load(folder / name).preview(format, **request)


def _tensorflow_operators():
    for family in operator_cases.families():
        records = operator_cases.read_record(family)
        for case in operator_cases.cases(family):
            inputs = {name: leaf.shape for name, (leaf, _) in case.seeded().items() if not leaf.stored}
            attempt = partial(_previewed, "graph.pb", "onnx", inputs=inputs, outputs=["node"])
            yield bytes.fromhex(records[repr(case)]["graph"]), attempt


def _onnx_operators():
    for case in corner_cases():
        yield case.model.SerializeToString(), partial(_previewed, "model.onnx", "torch-module")


def _parsed(data):
    with suppress(DecodeError):
        return onnx.ModelProto.FromString(data).SerializeToString()


def _walked(folder, data):
    """With its values put back it is the same message, and it parses only if the original does."""
    hollow, held = hollowed(MemorySource("m", data), _ROUTES, "model", limits.GRAPH_BYTES, least_bytes=64)
    if (message := _parsed(hollow)) is None:
        assert _parsed(data) is None, "a sound message was broken"
    else:  # a held value is not parsed, so a fault inside one stays as it is
        assert _parsed(filled("m", message, held).read()) == _parsed(data), "the message changed"


def _read_as_data(folder, data):
    (folder / "data.npz").write_bytes(data)
    with suppress(ci.CheckpointError):
        read_data(folder / "data.npz")


TARGETS = {  # each gives its seeds, with what to do to a changed one
    "tf-lowering": _tensorflow_operators,
    "torch-source": _onnx_operators,
    "protobuf-walk": lambda: [((_SEEDS / "onnx/resize/model.onnx").read_bytes(), _walked)],
    "data-npz": lambda: [((_SEEDS / "data/npz/data.npz").read_bytes(), _read_as_data)],
}


def faults(target, count, seed, folder):
    """The number of each trial that fails, with its fault."""
    from tests.fuzzing.mutation import capped  # which only Linux can import

    seeds = list(TARGETS[target]())
    data, attempt = seeds[0]
    attempt(folder, data)  # so that no child waits for an import

    def trial(number):
        data, attempt = (random := Random(f"{seed} {number}")).choice(seeds)
        attempt(folder, mutated(data, random))

    return ((n, fault) for n, fault in enumerate(capped([partial(trial, n) for n in range(count)])) if fault)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS, nargs="+")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    kinds = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for target in arguments.target:
            for number, fault in faults(target, arguments.count, arguments.seed, Path(scratch)):
                kinds[kind := fault.partition("\t")[0]] += 1
                if kinds[kind] == 1 or kind.startswith("ended"):
                    print(f"{target} {number}: {fault}", flush=True)
    print(f"{arguments.count * len(arguments.target):,} inputs, {kinds.total()} faults.")
    return bool(kinds)


if __name__ == "__main__":
    sys.exit(main())
