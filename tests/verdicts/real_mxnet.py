"""Run by a real MXNet: loads each checkpoint as its target says, and runs it where the case has inputs."""

import os
import pickle
import tempfile
import warnings
from pathlib import Path

from forking import serve

warnings.simplefilter("ignore")
os.environ.update(OMP_NUM_THREADS="1", MXNET_ENGINE_TYPE="NaiveEngine")

import mxnet as mx  # noqa: E402
import numpy as np  # noqa: E402

if not mx.__version__.startswith("1.4"):  # MKLDNN's fusion gets some graphs wrong; 1.4 has it off, and refuses this
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"


def attempt(job):
    if "np" in job["flags"]:
        mx.npx.set_np()
    is_np = "np" in job["flags"] or mx.__version__.startswith("2")
    io = dict(np.load(job["io"])) if job["io"] else {}
    feeds = [mx.nd.array(io["input:" + name]) for name in job["inputs"] if "input:" + name in io]
    feeds = [x.tostype("csr") if job["is_csr"] and not is_np else x for x in feeds]
    outputs = []
    if "gluon" in job["flags"]:
        net = mx.gluon.SymbolBlock.imports(job["symbol"], job["inputs"], job["params"])
        if feeds:
            outputs = net(*[x.as_np_ndarray() if is_np else x for x in feeds])
    elif "module" in job["flags"]:
        outputs = run_module(job, feeds)
    else:
        for load, file in ((mx.nd.load, job["params"]), (mx.sym.load, job["symbol"])):
            if file:
                load(file)
    for position, output in enumerate(outputs if isinstance(outputs, (list, tuple)) else [outputs]):
        found = output.asnumpy()
        wanted = io.get(f"output:{position}", found)
        assert found.shape == wanted.shape and np.allclose(found, wanted, 1e-3, 1e-4, True), "the outputs are wrong"
    if job["states"]:
        pickle.loads(Path(job["states"]).read_bytes())  # as Updater.set_states does


def run_module(job, feeds):
    with tempfile.TemporaryDirectory() as folder:  # load_checkpoint takes no other names
        Path(folder, "m-symbol.json").symlink_to(job["symbol"])
        Path(folder, "m-0000.params").symlink_to(job["params"])
        symbol, arguments, statistics = mx.model.load_checkpoint(folder + "/m", 0)
    module = mx.mod.Module(symbol, job["inputs"], job["labels"] or None)
    assert feeds, "the case gives no input to bind with"
    module.bind([mx.io.DataDesc(name, feeds[n].shape) for n, name in enumerate(job["inputs"])], for_training=False)
    module.set_params(arguments, statistics)
    module.forward(mx.io.DataBatch(feeds), is_train=False)
    return module.get_outputs()


serve(attempt)
