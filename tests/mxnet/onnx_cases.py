"""Compares translated operators, run in ONNX Runtime, with real MXNet. One MXNet process serves many cases."""

import json
from dataclasses import dataclass, field

import numpy as np

import ckpt_inspector as ci
from tests.mxnet.building import write_model
from tests.support import run_in

RUN = """
import contextlib, json, sys, mxnet as mx, numpy as np
for folder, is_np in json.loads(sys.argv[1]):
    with mx.util.np_shape(True) if is_np else contextlib.suppress():
        arrays = dict(np.load(folder + "/inputs.npz"))
        symbol = mx.sym.load(folder + "/model-symbol.json")
        feed = {name: mx.nd.array(value, dtype=value.dtype) for name, value in arrays.items()}
        bind = getattr(symbol, "bind", None) or symbol._bind
        outputs = bind(mx.cpu(), feed, grad_req="null", aux_states=feed).forward()
        np.savez(folder + "/outputs.npz", *[output.asnumpy() for output in outputs])
"""


@dataclass
class Case:
    """An input is an array, or a shape for seeded normal values. Those from position `weights` on are stored.

    `dynamic` are axes of the first input that the export leaves open; it is then also checked with those fixed.
    """

    op: str
    settings: dict = field(default_factory=dict)
    inputs: list = field(default_factory=list)
    weights: int | None = None
    outputs: int = 1
    dynamic: tuple = ()
    is_np: bool = False
    tolerance: float = 1e-4


def write_case(case, folder, rng):
    folder.mkdir()
    arrays = {
        f"in{n}": rng.normal(size=value).astype("float32") if isinstance(value, tuple) else value
        for n, value in enumerate(case.inputs)
    }
    stored = dict(list(arrays.items())[len(arrays) if case.weights is None else case.weights :])
    fed = {name: array for name, array in arrays.items() if name not in stored}
    codes = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]
    layers = [("null", name, [], {"__dtype__": codes.index(array.dtype.name)}) for name, array in arrays.items()]
    path = write_model(folder, [*layers, (case.op, "node", list(arrays), case.settings)], stored or None)
    graph = json.loads(path.read_text())
    graph["heads"] = [[len(graph["nodes"]) - 1, index, 0] for index in range(case.outputs)]
    graph["attrs"] |= {"is_np_shape": ["int", 1]} if case.is_np else {}
    path.write_text(json.dumps(graph))
    np.savez(folder / "inputs.npz", **arrays)
    return fed


def assert_like_mxnet(cases, scratch, env="mx19"):
    """For tests marked `judge`. Reports every case that differs."""
    import onnxruntime

    cases, rng, faults = list(cases), np.random.default_rng(0), []
    feeds = [write_case(case, scratch / str(n), rng) for n, case in enumerate(cases)]
    run_in(env, "-c", RUN, json.dumps([[str(scratch / str(n)), case.is_np] for n, case in enumerate(cases)]))
    for n, (case, feed) in enumerate(zip(cases, feeds, strict=True)):
        folder = scratch / str(n)
        fixed = {name: array.shape for name, array in feed.items()}
        opened = {
            "in0": tuple(None if axis in case.dynamic else size for axis, size in enumerate(fixed.get("in0", ())))
        }
        try:
            for shapes in [fixed, fixed | opened] if case.dynamic else [fixed]:
                file = (
                    ci.load(folder / "model-symbol.json")
                    .export(folder / "m.onnx", inputs=shapes, overwrite=True)
                    .files[0]
                )
                results = onnxruntime.InferenceSession(file).run(None, feed)
                with np.load(folder / "outputs.npz") as wanted:
                    for result, want in zip(results, wanted.values(), strict=True):
                        np.testing.assert_allclose(result, want, rtol=case.tolerance, atol=case.tolerance, strict=True)
        except Exception as error:
            faults.append(f"{case.op} {case.settings} {list(fixed.values())}: {' '.join(str(error).split())[:300]}")
    assert not faults, f"{len(faults)} of {len(cases)} differ:\n" + "\n".join(faults[:20])
