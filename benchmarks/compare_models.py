"""Compare every value of two ResNet-50, of which one has a kernel transposed. The peer is Polygraphy."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .harness import SHARED, Row, Side, answer_of, faster, framework, measure, smaller

PEER = "polygraphy==0.53.6"
_ROUNDS = 3

_OURS = """\
rows = ci.compare({a!r}, {b!r}, data={data!r})
first = rows[rows.status == "differs"].iloc[0]["name"]
"""
# In KiB. A child's ru_maxrss would start at its parent's.
PEAKS_OF_CHILDREN = """sum(
    int(Path(f"/proc/{child}/status").read_text().split("VmHWM:")[1].split()[0])
    for task in Path("/proc/self/task").iterdir() for child in (task / "children").read_text().split()
)"""
_PEER_SETUP = """\
sys.path.insert(0, {packages!r})
import numpy as np, onnx, onnxruntime
from polygraphy import constants
from polygraphy.backend.onnx import BytesFromOnnx, ModifyOutputs, OnnxFromPath
from polygraphy.backend.onnxrt import OnnxrtRunner, SessionFromOnnx
from polygraphy.comparator import Comparator, SimpleCompareFunc
from polygraphy.logger import G_LOGGER
G_LOGGER.module_severity = G_LOGGER.CRITICAL
"""
_PEER = """\
models = [BytesFromOnnx(ModifyOutputs(OnnxFromPath(path), outputs=constants.MARK_ALL)) for path in ({a!r}, {b!r})]
runners = [OnnxrtRunner(SessionFromOnnx(model), name=str(n)) for n, model in enumerate(models)]
results = Comparator.run(runners, data_loader=[dict(np.load({data!r}))])
accuracy = Comparator.compare_accuracy(results, compare_func=SimpleCompareFunc(rtol=1e-3, atol=1e-3))
first = next(name for name, agrees in accuracy[0]["0", "1"][0].items() if not agrees)
"""


def run(scratch: Path) -> Iterator[Row]:
    packages = str(scratch / "packages")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", packages, PEER], check=True)
    files = _two_models(scratch)
    ours = Side("import pandas, onnx, ckpt_inspector as ci", _OURS.format(**files), "first")
    peer = Side(_PEER_SETUP.format(packages=packages), _PEER.format(**files), "first")
    own, other = measure(ours, peer, rounds=_ROUNDS)
    yield faster("two ResNet-50", own, other, times=1)
    # ONNX Runtime and shape inference work in processes of their own, whose peaks are added to ours.
    children = answer_of(Side(f"from pathlib import Path; {ours.setup}", ours.work, PEAKS_OF_CHILDREN)) / 1024
    yield smaller("with its child processes", replace(own, peak_mib=own.peak_mib + children), other, mib=1024)


def _two_models(scratch: Path) -> dict[str, str]:
    import onnx

    import ckpt_inspector as ci

    graph, sample = SHARED / "corpus/mxnet-shapes/resnet50_v2_hwc.json.gz", scratch / "sample"
    subprocess.run([framework("mx19"), "-B", SHARED / "judges/mxnet_sample.py", graph, sample], check=True)
    a, b, data = (str(scratch / name) for name in ("a.onnx", "b.onnx", "batch.npz"))
    with np.load(sample / "io.npz") as io:
        batch = io["input:data"]
    np.savez(data, data=batch)
    ci.load(sample / "model-symbol.json").export(a, inputs={"data": batch.shape})
    model = onnx.load(a)
    kernel = [tensor for tensor in model.graph.initializer if tensor.dims[2:] == [3, 3]][8]
    kernel.raw_data = onnx.numpy_helper.to_array(kernel).swapaxes(2, 3).tobytes()
    onnx.save(model, b)
    return {"a": a, "b": b, "data": data}
