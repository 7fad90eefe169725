"""Runs in a real MXNet: `real_states.py JOB ARGUMENTS`."""

import json
import pickle
import sys
from pathlib import Path

import mxnet as mx
import numpy as np


def outline(state):
    if isinstance(state, (tuple, list)):
        return [outline(part) for part in state]
    if state is None:
        return None
    return type(state).__name__, state.stype, state.shape, str(state.asnumpy().dtype), state.asnumpy().tolist()


def weights(folder):
    values = mx.nd.array([[0, 0], [1, 2], [0, 0]])
    arrays = {"dense": values, "half": values.astype("float16"), "rows": values.tostype("row_sparse")}
    arrays["sparse_half"] = arrays["half"].tostype("row_sparse")
    mx.nd.waitall()  # or 1.4 may save a sparse header before the array is computed
    mx.nd.save(f"{folder}/w.params", arrays)


def compare(folder, cases):
    arrays = mx.nd.load(f"{folder}/w.params")
    order = sorted(arrays) if mx.__version__ >= "1.6" else list(arrays)
    for number, settings in enumerate(json.loads(cases)):
        optimizer = mx.optimizer.create(settings.pop("optimizer"), **settings)
        with Path(f"{folder}/{number}/w.states").open("rb") as file:
            found = {key: outline(state) for key, state in pickle.load(file).items()}
        real = {i: outline(optimizer.create_state_multi_precision(i, arrays[name])) for i, name in enumerate(order)}
        assert found == real, (optimizer, settings, found, real)
    print(number + 1)


def resume_trainer(folder, on=""):
    if on:
        mx.npx.set_np(shape=True, array=False)
    prefix = f"{folder}/model"
    net = mx.gluon.SymbolBlock.imports(prefix + "-symbol.json", ["data"], prefix + "-0000.params")
    trainer = mx.gluon.Trainer(net.collect_params(), "adam")
    trainer.load_states(prefix + "-0000.states")
    data = mx.nd.array(np.random.RandomState(0).rand(2, 3, 8, 8))
    for _ in range(2):
        with mx.autograd.record():
            loss = (net(data) - 1) ** 2
        loss.backward()
        trainer.step(2)
    with mx.autograd.train_mode():  # releases update moving statistics differently
        return net(data).asnumpy().tolist()


def resume_module(folder):
    symbol, arg, aux = mx.model.load_checkpoint(f"{folder}/model", 1)
    # Every row is looked up, so that a lazy update and a full one agree.
    data, label = mx.nd.arange(8).reshape((4, 2)), mx.nd.array([0, 1, 2, 0])
    module = mx.mod.Module(symbol)
    module.bind([("data", data.shape)], [("softmax_label", label.shape)])
    module.set_params(arg, aux)
    return module, mx.io.DataBatch([data], [label])


def train_module(module, batch, states=None):
    module.init_optimizer(kvstore=mx.kv.create("local"), optimizer="adam", optimizer_params={"learning_rate": 0.1})
    if states:
        module.load_optimizer_states(states)
    for _ in range(3):
        module.prepare(batch, sparse_row_id_fn=lambda _: rows_of(module))
        module.forward_backward(batch)
        module.update()
    module.prepare(batch, sparse_row_id_fn=lambda _: rows_of(module))
    module.forward(batch, is_train=False)
    return module.get_outputs()[0].asnumpy().tolist()


def rows_of(module):
    return {name: mx.nd.arange(8) for name, array in module._arg_params.items() if array.stype == "row_sparse"}


def sparse_model(folder):
    table = mx.sym.var("table_weight", stype="row_sparse")
    looked_up = mx.sym.Embedding(mx.sym.var("data"), table, input_dim=8, output_dim=4, sparse_grad=True)
    module = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.FullyConnected(looked_up, num_hidden=3), name="softmax"))
    batch = mx.io.DataBatch([mx.nd.arange(8).reshape((4, 2))], [mx.nd.array([0, 1, 2, 0])])
    module.bind([("data", (4, 2))], [("softmax_label", (4,))])
    module.init_params(mx.init.Normal(1))
    train_module(module, batch)
    module.save_checkpoint(f"{folder}/model", 1, save_optimizer_states=True)


def modules(*folders):
    states = [f"{folder}/model-0001.states" for folder in folders]
    results = [train_module(*resume_module(folder), states=file) for folder, file in zip(folders, states)]  # noqa: B905
    print(json.dumps([train_module(*resume_module(folders[0])), *results]))


def trainers(*folders):
    print(json.dumps([resume_trainer(folder, folder.endswith("np")) for folder in folders]))


def errors(folder):
    net = mx.gluon.nn.Dense(4, in_units=2)
    net.initialize()
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(momentum=0.9))
    updater.set_states(pickle.dumps({0: mx.nd.zeros(3)}))
    texts = []
    with Path(f"{folder}/net.states").open("rb") as file:
        for attempt in (
            lambda: mx.optimizer.Adam().create_state(0, net.weight),
            lambda: updater(0, mx.nd.ones(4), mx.nd.ones(4)),
            lambda: pickle.load(file),
        ):
            try:
                attempt()
            except Exception as error:
                texts.append(str(error))
    print(json.dumps(texts))


if __name__ == "__main__":
    if mx.__version__ >= "2":
        mx.npx.set_np(shape=False, array=False)  # or it has no sparse files
    globals()[sys.argv[1]](*sys.argv[2:])
