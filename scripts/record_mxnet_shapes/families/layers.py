"""Dense layers, norms, activations, losses, recurrent layers and attention."""

from collections.abc import Iterator
from random import Random

from ..case import Case, Shape, shape, some, spoiled


def dense_and_norms(rng: Random) -> Iterator[Case]:
    data, image, units, no_bias = shape(rng), shape(rng, 4, 4), rng.randint(1, 5), rng.random() < 0.5
    axis, moments = rng.randint(-len(data), len(data)), some(rng, output_mean_var=rng.random() < 0.7)
    dense = {"num_hidden": units, "no_bias": no_bias} | some(rng, flatten=rng.random() < 0.3)
    yield Case("FullyConnected", [data, *[None] * (2 - no_bias)], dense)
    weights = [spoiled(rng, (units, data[-1]), 0.3), spoiled(rng, (units,))]
    yield Case("_npx_fully_connected", [data, *weights], {"num_hidden": units, "flatten": False}, np=True)
    for op in ("BatchNorm", "_npx_batch_norm", "_contrib_BatchNormWithReLU"):
        yield Case(op, [data, *[None] * 4], {"axis": axis} | moments, np=op.startswith("_npx"))
    yield Case("BatchNorm_v1", [image, *[None] * 4], moments)
    yield Case("_contrib_SyncBatchNorm", [image, *[None] * 4], {"key": "a"} | moments)
    yield Case("LayerNorm", [data, None, None], some(rng, axis=axis) | moments)
    yield Case("InstanceNorm", [image, None, None])
    yield Case("GroupNorm", [shape(rng, 2, 4), None, None], some(rng, num_groups=rng.randint(1, 2)) | moments)
    yield Case("L2Normalization", [shape(rng, 2, 4)], some(rng, mode=rng.choice(("channel", "spatial"))))
    yield Case("LRN", [image], {"nsize": 3})


def activations(rng: Random) -> Iterator[Case]:
    data = shape(rng, 2, 4)
    axis = rng.randrange(-len(data), len(data))
    yield Case(rng.choice(("Activation", "_npx_activation")), [data], {"act_type": "tanh"})
    yield Case("Dropout", [data], some(rng, p=0.1, axes=(0,)))
    yield Case("SoftmaxActivation", [data], some(rng, mode="channel"))
    yield Case("LeakyReLU", [data], some(rng, act_type=rng.choice(("elu", "gelu", "rrelu", "selu"))))
    yield Case("LeakyReLU", [data, None], {"act_type": "prelu"})
    for op in ("softmax", "log_softmax", "softmin"):
        yield Case(op, [data], some(rng, axis=axis))
    yield Case("_npx_softmax", [data, None], {"axis": max(axis, -1), "use_length": True}, np=True)
    for op in ("masked_softmax", "masked_log_softmax"):
        yield Case(op, [data, data], some(rng, axis=axis), np=True)


def losses(rng: Random) -> Iterator[Case]:
    data, matrix = shape(rng, 2, 4), shape(rng, 2, 2)
    wrong = (data[0] + 1, *data[1:])
    yield Case("SoftmaxOutput", [data, rng.choice([None, None, wrong])], some(rng, multi_output=rng.random() < 0.6))
    for kind in ("Linear", "Logistic", "MAE"):
        yield Case(f"{kind}RegressionOutput", rng.choice([[data, None], [matrix, None], [data, wrong]]))
    yield Case("SVMOutput", [data, None])
    yield Case("MakeLoss", [data])
    yield Case("make_loss", [data])
    yield Case("IdentityAttachKLSparseReg", [matrix, None])
    yield Case("softmax_cross_entropy", [matrix, spoiled(rng, matrix[:1])])
    yield Case("CTCLoss", [(rng.randint(2, 9), matrix[0], 5), spoiled(rng, matrix)])


def recurrent(rng: Random) -> Iterator[Case]:
    for mode in ("rnn_relu", "rnn_tanh", "gru", "lstm", "lstm"):
        settings: dict[str, object] = {"mode": mode, "state_size": rng.randint(1, 6), "num_layers": rng.randint(1, 3)}
        settings |= some(rng, bidirectional=rng.random() < 0.7, state_outputs=True)
        settings |= some(rng, projection_size=rng.randint(1, 4)) if mode == "lstm" else {}
        settings["use_sequence_length"] = has_lengths = rng.random() < 0.2
        rest = [None] * (2 + (mode == "lstm") + has_lengths)
        data = shape(rng, 3, 3) if rng.random() < 0.9 else shape(rng, 2, 2)
        yield Case("RNN", [data, *rest], settings, np=rng.random() < 0.3)
    single = {"mode": "gru", "state_size": 2, "num_layers": 1}
    yield Case("_npx_rnn", [(5, 3, 4), spoiled(rng, (48,), 0.3), spoiled(rng, (1, 3, 2), 0.3)], single, np=True)
    for op in ("SequenceLast", "SequenceMask", "SequenceReverse"):
        data, axis = shape(rng, 2, 4), 0 if op == "SequenceReverse" else rng.randint(0, 1)
        yield Case(op, [data], {"axis": axis})
        yield Case(op, [data, None], {"axis": axis, "use_sequence_length": True})


def attention(rng: Random) -> Iterator[Case]:
    queries, keys, batch, heads, size = shape(rng, 5, 5)
    packed, memory = (queries, batch, 3 * heads * size), (keys, batch, 2 * heads * size)
    operators: dict[str, list[Shape]] = {
        "selfatt_qk": [packed],
        "selfatt_valatt": [packed, (batch * heads, queries, queries)],
        "encdec_qk": [spoiled(rng, (queries, batch, heads * size)), memory],
        "encdec_valatt": [memory, spoiled(rng, (batch * heads, queries, keys))],
    }
    for name, inputs in operators.items():
        yield Case(f"_contrib_interleaved_matmul_{name}", inputs, {"heads": heads})


def cases(rng: Random) -> Iterator[Case]:
    for family in (dense_and_norms, activations, losses, recurrent, attention):
        for _ in range(10):
            yield from family(rng)
