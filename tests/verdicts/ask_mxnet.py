"""Asks MXNet 1.4, 1.6, 1.9 and 2.0."""

import json
import tarfile
from pathlib import Path

import numpy as np

from ckpt_inspector.checkpoint import state_of
from tests.verdicts.batches import in_batches

FRAMEWORKS = ("mxnet",)
ENVIRONMENTS = {"mxnet-1.4": "mx14", "mxnet-1.6": "mx16", "mxnet-1.9": "mx19", "mxnet-2.0": "mx20"}


def outcomes(questions, scratch):
    jobs = [_job(question, scratch / f"{number}.npz") for number, question in enumerate(questions)]
    environments = [ENVIRONMENTS.get(question.target.partition("+")[0]) for question in questions]
    return in_batches(Path(__file__).with_name("real_mxnet.py"), environments, jobs, scratch)


def _job(question, io):
    checkpoint, (_, *flags) = question.checkpoint, question.target.split("+")
    kinds = {".json": "symbol", ".states": "states"}
    files = {kinds.get(file.suffix, "params"): str(file) for file in checkpoint.files}
    if checkpoint.files[0].name.endswith(".tar.gz"):  # no loader takes the archive itself
        files = _unpacked(checkpoint.files[0], io.with_suffix(""))
    variables = list(checkpoint.graph.inputs) if checkpoint.graph else []
    inputs = [name for name in variables if not name.endswith("label")]
    arrays, is_csr = _recorded(question.case)
    if (
        not arrays
        and checkpoint.graph
        and (feeds := state_of(checkpoint).contents.trial(_shapes(checkpoint, inputs)).feeds)
    ):
        arrays = {f"input:{name}": array for name, array in feeds.items()}
    np.savez(io, **arrays)
    labels = [name for name in variables if name not in inputs]
    job = {"flags": flags, "io": str(io) if arrays else None, "is_csr": is_csr, "inputs": inputs, "labels": labels}
    return dict.fromkeys(("symbol", "params", "states")) | files | job


def _unpacked(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return {"symbol": str(next(folder.rglob("*-symbol.json"))), "params": str(max(folder.rglob("[!.]*.params")))}


def _recorded(case):
    """The inputs and outputs of the MXNet that wrote the case, and whether an input is sparse."""
    if (case / "io.npz").exists():
        return dict(np.load(case / "io.npz")), False
    reference = case / "reference.json"
    run = json.loads(reference.read_text()).get("runs", {}).get("default") if reference.exists() else None
    if run is None:
        return {}, False
    entries = {f"input:{entry['name']}": entry for entry in run["inputs"]}
    entries |= {f"output:{position}": entry for position, entry in enumerate(run["outputs"])}
    arrays = {key: np.array(e["values"], e["dtype"]).reshape(e["shape"]) for key, e in entries.items()}
    return arrays, any(entry["stype"] == "csr" for entry in run["inputs"])


def _shapes(checkpoint, inputs):
    """For a case that records no run: the first common size of input that suits the graph."""
    sizes = [(2, 1, 8, 8), (2, 3, 8, 8), (1, 3, 112, 112), *((2, width) for width in range(1, 101))]
    tried = (dict.fromkeys(inputs, shape) for shape in sizes)
    return next((shapes for shapes in tried if not checkpoint.infer(shapes).mismatches), {})
