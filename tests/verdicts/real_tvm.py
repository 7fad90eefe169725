"""Run by a real TVM: loads each file, and holds its tensors against those that the case records."""

import hashlib
import importlib.util
from pathlib import Path

import tvm
from forking import serve

for module in ("tvm.relay", "tvm.relax"):  # they register their node types
    if importlib.util.find_spec(module):
        importlib.import_module(module)


def attempt(job):
    file = Path(job["file"])
    if job["kind"] == "ir":
        tvm.ir.load_json(file.read_bytes().decode("utf-8"))
        return
    if job["kind"] == "cache":
        from tvm.contrib import tvmjs

        loaded = tvmjs.load_tensor_cache(str(file.parent), tvm.cpu())[0]
    else:
        loaded = tvm.runtime.load_param_dict(bytearray(file.read_bytes()))
    for row in job["rows"]:
        tensor = loaded[row["name"]]
        assert row["sha256"], f"the case says that the file lacks values of {row['name']}, so TVM made them up"
        assert str(tensor.dtype) == row["dtype"], f"{row['name']} came as {tensor.dtype}"
        if "int4" not in row["dtype"]:  # which not every release unpacks
            assert hashlib.sha256(tensor.numpy().tobytes()).hexdigest() == row["sha256"], "the values are wrong"


serve(attempt)
