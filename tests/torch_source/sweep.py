"""python -m tests.torch_source.sweep [NAME ...]: MXNet's zoo and published models as PyTorch modules.

Each has to give MXNet's numbers, pass ruff and pass a gradient to every parameter. Without names, all are tried.
"""

import hashlib
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ckpt_inspector as ci
from tests.support import JUDGES, interpreter, run_in

SHARED = JUDGES.parent
ZOO = {path.name.removesuffix(".json.gz"): path for path in sorted(SHARED.glob("corpus/mxnet-shapes/*.json.gz"))}
PUBLISHED = {path.parent.name: path.parent for path in sorted(SHARED.glob("public/mxnet_*/io.npz"))}

_JUDGE_ALL = """
import sys
sys.path.insert(0, sys.argv[1])
from torch_module import main
for sample, export in zip(sys.argv[2::2], sys.argv[3::2]):
    try:
        print(main(sample, export))
    except Exception as error:
        print("FAILED:", repr(error))
"""


def sample(name):
    """A folder with the model and what MXNet computed. Those of the zoo are kept where the ONNX export's tests do."""
    if name in PUBLISHED:
        return PUBLISHED[name]
    folder = Path(interpreter("mx19")).parents[2] / "samples" / hashlib.sha256(ZOO[name].read_bytes()).hexdigest()[:16]
    if not (folder / "io.npz").exists():
        run_in("mx19", JUDGES / "mxnet_sample.py", ZOO[name], folder)
    return folder


def sweep(names, scratch):
    """The verdict on each model, and ruff's complaints."""
    pairs = [(sample(name), scratch / name) for name in names]
    for folder, export in pairs:
        with np.load(folder / "io.npz") as io:
            inputs = {key.removeprefix("input:"): io[key].shape for key in io if key.startswith("input:")}
        export.mkdir()
        ci.load(next(folder.glob("*-symbol.json"))).export(export / "module", "torch-module", inputs=inputs)
    verdicts = run_in("modern", "-c", _JUDGE_ALL, JUDGES, *(path for pair in pairs for path in pair)).splitlines()
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--quiet", scratch]
    linted = subprocess.run(command, capture_output=True, text=True)
    return dict(zip(names, verdicts, strict=True)), linted.stdout + linted.stderr


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        verdicts, complaints = sweep(sys.argv[1:] or [*ZOO, *PUBLISHED], Path(temporary))
    print(*(f"{name}: {verdict}" for name, verdict in verdicts.items()), complaints or "ruff passed", sep="\n")
    sys.exit(bool(complaints) or any(verdict.startswith("FAILED") for verdict in verdicts.values()))
