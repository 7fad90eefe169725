"""Runs in real Keras 2 or 3: a small model around every layer that both have.

every_layer.py make FOLDER [WORD...]   saves each as NAME.h5 and NAME.keras, with its inputs and outputs
every_layer.py judge MADE CARRIED      loads each file of CARRIED, and notes in its results.json how the outputs differ
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

import keras
from keras import layers as L

IS_3 = keras.__version__.startswith("3")
RANDOM = np.random.default_rng(0)
CASES = {}


def noise(*shape):
    return (2 * RANDOM.standard_normal((2, *shape))).astype("float32")


FLAT, STEPS, IMAGE, VOLUME = noise(4), noise(5, 4), noise(5, 6, 4), noise(4, 5, 3, 2)
BY_RANK = {1: STEPS, 2: IMAGE, 3: VOLUME}
PICTURE = np.abs(noise(7, 6, 3)) * 40
IDS = np.array([[1, 3, 2, 0, 0], [4, 4, 1, 2, 0]])
WORDS = np.array([["cat", "dog", "emu"], ["dog", "", "ant"]], dtype=object)
TEXT = np.array([["The cat, the dog"], ["an Ému's ant"]], dtype=object)


def case(name, inputs, wire, only=None):
    """`wire` takes the model's inputs to its outputs. `only` is the one version that can make it."""
    if only in (None, 3 if IS_3 else 2):
        assert name not in CASES, name
        CASES[name] = (inputs if isinstance(inputs, list) else [inputs], wire)


def layer(name, inputs, *arguments, only=None, **options):
    """`name` is the class, and after a hyphen what is special about it."""

    def wire(*given):
        return getattr(L, name.partition("-")[0])(*arguments, **options)(list(given) if given[1:] else given[0])

    case(name, inputs, wire, only)


def adapted(made, data):
    made.adapt(data)
    return made


def masked(ids):
    return L.Embedding(6, 4, mask_zero=True)(ids)


def attended(x):
    return L.LayerNormalization()(L.MultiHeadAttention(2, 2, dropout=0.1)(x, x))


def gated(x, activation):
    shared = L.Conv2D(4, 1, activation=activation)
    branches = [L.Dense(4)(L.Activation(activation)(x)), L.Dense(4)(shared(shared(x))), L.Dense(4)(L.ReLU()(x))]
    return L.Concatenate()(branches)


def core():
    layer("Dense", STEPS, 3, use_bias=False, kernel_regularizer="l1", kernel_constraint="max_norm")
    layer("Dense-initializers", FLAT, 3, kernel_initializer="he_normal", bias_initializer="random_uniform")
    layer("Dense-orthogonal", FLAT, 4, kernel_initializer="orthogonal", activity_regularizer="l2")
    layer("Dense-identity", FLAT, 4, kernel_initializer="identity", bias_initializer=keras.initializers.Constant(2))
    layer("Dense-float64", FLAT, 3, dtype="float64")
    layer("Dense-mixed", FLAT, 3, dtype="mixed_float16")
    layer("Dense-lora", FLAT, 3, lora_rank=2, only=3)
    layer("Dense-hard_sigmoid", STEPS, 3, activation="hard_sigmoid")
    case("Dense-layer_as_activation", FLAT, lambda x: L.Dense(3, activation=L.LeakyReLU(0.1))(x))
    case("Dense-weights_in_activation", FLAT, lambda x: L.Dense(3, activation=L.PReLU())(x))
    layer("EinsumDense", STEPS, "abc,cd->abd", (None, 3), bias_axes="d", activation="gelu")
    layer("Embedding", IDS, 6, 3)
    layer("Embedding-input_length", IDS, 6, 3, input_length=5, only=2)
    layer("Identity", FLAT)
    layer("ActivityRegularization", FLAT, 0.1, 0.2)
    case("Masking", STEPS * (IDS > 0)[..., None].astype("float32"), lambda x: L.GRU(2)(L.Masking()(x)))
    case("Lambda", FLAT, lambda x: L.Lambda(lambda v: v * 2)(x))
    for name in ("Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"):
        layer(name, FLAT, 0.3, seed=1)
    for name in ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract", "Concatenate"):
        layer(name, [STEPS, noise(5, 4)])
    layer("Add-broadcast", [STEPS, FLAT])
    layer("Concatenate-axis", [STEPS, noise(2, 4)], axis=1)
    layer("Dot", [STEPS, noise(4, 3)], axes=(2, 1), normalize=True)
    layer("Flatten", IMAGE)
    layer("Flatten-channels_first", IMAGE, data_format="channels_first")
    layer("Permute", STEPS, (2, 1))
    layer("RepeatVector", FLAT, 2)
    layer("Reshape", STEPS, (-1, 2))


def activations():
    shared = "elu exponential gelu linear mish relu selu sigmoid softmax softplus softsign swish tanh"
    case("Activation", STEPS, lambda x: [L.Activation(name)(x) for name in shared.split()])
    for name in ("relu6", "leaky_relu", "hard_tanh", "log_softmax", "hard_silu", "celu"):
        layer(f"Activation-{name}", STEPS * 2, name, only=3)
    case("Activation-tf", STEPS * 2, lambda x: [L.Activation(f)(x) for f in (tf.nn.relu6, tf.nn.leaky_relu)], only=2)
    layer("Activation-hard_sigmoid", STEPS, "hard_sigmoid")
    case("Activation-inner_gates", IMAGE, lambda x: gated(x, "hard_sigmoid"))
    case("Activation-inner_hard_silu", IMAGE, lambda x: gated(x, "hard_silu"), only=3)
    case("Dense-inner_gates", FLAT, lambda x: keras.Sequential([L.Dense(3, "hard_sigmoid"), L.ReLU(), L.Dense(2)])(x))
    layer("ELU", FLAT, 0.5)
    layer("LeakyReLU", FLAT, 0.1)
    layer("PReLU", IMAGE, shared_axes=[1, 2])
    layer("ReLU", STEPS, max_value=2, negative_slope=0.1, threshold=0.5)
    layer("ThresholdedReLU", STEPS, 0.7, only=2)
    layer("Softmax", STEPS, axis=1)
    layer("Softmax-axes", STEPS, axis=[1, 2])


def spatial():
    for rank, x in BY_RANK.items():
        layer(f"Conv{rank}D", x, 2, 2, strides=2, padding="same", activation="relu")
        layer(f"Conv{rank}DTranspose", x, 2, 3, strides=2, padding="same")
        layer(f"Conv{rank}DTranspose-output_padding", x, 2, 3, strides=2, output_padding=1)
        layer(f"ConvLSTM{rank}D", np.stack([x, -x], 1), 2, 2, padding="same", return_sequences=True)
        for kind in ("Average", "Max"):
            layer(f"{kind}Pooling{rank}D", x, 3, strides=2, padding="same")
            layer(f"Global{kind}Pooling{rank}D", x, keepdims=True, data_format="channels_first")
        layer(f"Cropping{rank}D", x, 1)
        layer(f"ZeroPadding{rank}D", x, 2)
        layer(f"UpSampling{rank}D", x, 2)
        layer(f"SpatialDropout{rank}D", x, 0.2)
        if rank < 3:
            layer(f"DepthwiseConv{rank}D", x, 2, depth_multiplier=2, strides=2, padding="same")
            layer(f"SeparableConv{rank}D", x, 3, 2, depth_multiplier=2, dilation_rate=2)
    layer("Conv1D-causal", STEPS, 2, 2, padding="causal", dilation_rate=2)
    layer("SeparableConv1D-causal", STEPS, 2, 2, padding="causal", only=2)
    layer("Conv2D-groups", IMAGE, 2, 2, groups=2)
    layer("Conv2DTranspose-same_output_padding", IMAGE, 2, 4, strides=3, padding="same", output_padding=1)
    layer("ZeroPadding1D-channels_first", STEPS, 1, data_format="channels_first", only=3)
    layer("LocallyConnected1D", STEPS, 2, 2, only=2)
    for method in ("bilinear", "bicubic", "lanczos3"):
        layer(f"UpSampling2D-{method}", IMAGE, (2, 3), interpolation=method)
    case("GlobalAveragePooling1D-masked", IDS, lambda x: L.GlobalAveragePooling1D()(masked(x)))
    case("GlobalMaxPooling1D-masked", IDS, lambda x: L.GlobalMaxPooling1D()(masked(x)))


def normalizations():
    layer("BatchNormalization", IMAGE, epsilon=0.1, center=False)
    layer("BatchNormalization-frozen", STEPS, axis=1, trainable=False)
    layer("BatchNormalization-axes", STEPS, axis=[1, 2], only=2)
    layer("BatchNormalization-renorm", STEPS, renorm=True)
    layer("BatchNormalization-virtual", STEPS, virtual_batch_size=2, only=2)
    layer("LayerNormalization", STEPS, epsilon=0.1)
    layer("LayerNormalization-axes", IMAGE, axis=[1, 3])
    layer("LayerNormalization-last_axes", IMAGE, axis=[-2, -1])
    layer("LayerNormalization-rms", STEPS, rms_scaling=True, only=3)
    layer("GroupNormalization", IMAGE, groups=2)
    layer("GroupNormalization-axis", IMAGE, groups=3, axis=2)
    layer("UnitNormalization", STEPS)
    layer("UnitNormalization-axes", STEPS, axis=[1, 2])
    case("SpectralNormalization", FLAT, lambda x: L.SpectralNormalization(L.Dense(3))(x))
    case("Normalization", STEPS, lambda x: adapted(L.Normalization(), STEPS)(x))
    case("Normalization-axes", STEPS, lambda x: adapted(L.Normalization(axis=(1, 2)), STEPS)(x))
    case("Normalization-scalar", STEPS, lambda x: adapted(L.Normalization(axis=None), STEPS)(x))
    layer("Normalization-given", FLAT, mean=[1, 2, 3, 4], variance=[1, 2, 1, 2])
    layer("Normalization-invert", FLAT, mean=1.0, variance=3.0, invert=True)


def recurrent():
    for name in ("SimpleRNN", "GRU", "LSTM"):
        layer(name, STEPS, 3, return_sequences=True, return_state=True, go_backwards=True, dropout=0.1)
        case(f"{name}-masked", IDS, lambda x, n=name: getattr(L, n)(3, return_sequences=True)(masked(x)))
        case(f"{name}Cell", STEPS, lambda x, n=name: L.RNN(getattr(L, f"{n}Cell")(3))(x))
    layer("GRU-reset_before", STEPS, 3, reset_after=False)
    layer("GRU-hard_sigmoid", STEPS, 3, recurrent_activation="hard_sigmoid")
    layer("LSTM-hard_sigmoid", STEPS, 3, recurrent_activation="hard_sigmoid", unroll=True, implementation=1, only=2)
    layer("LSTM-time_major", STEPS, 3, time_major=True, only=2)
    case("StackedRNNCells", STEPS, lambda x: L.RNN([L.LSTMCell(3), L.GRUCell(2), L.LSTMCell(2)])(x))
    case("Bidirectional", IDS, lambda x: L.Bidirectional(L.LSTM(2, return_sequences=True))(masked(x)))
    case("Bidirectional-frozen", STEPS, lambda x: L.Bidirectional(L.GRU(2), "sum", trainable=False)(x))
    case(
        "Bidirectional-backward_layer",
        STEPS,
        lambda x: L.Bidirectional(L.GRU(2), backward_layer=L.LSTM(3, go_backwards=True))(x),
    )
    case(
        "TimeDistributed-hard_sigmoid", IMAGE, lambda x: L.TimeDistributed(L.Conv1D(2, 2, activation="hard_sigmoid"))(x)
    )
    case("TimeDistributed-axis", IMAGE, lambda x: L.TimeDistributed(L.BatchNormalization())(x))


def masks():
    def after(name, inputs, wire):
        case(name, inputs, lambda *given: L.GlobalAveragePooling1D()(wire(*given)))

    after("Add-two_masks", [IDS, IDS[::-1]], lambda a, b: L.Add()([masked(a), masked(b)]))
    after("Add-one_mask", [IDS, STEPS], lambda a, b: L.Add()([masked(a), b]))
    after("Add-same_mask", IDS, lambda x: L.Add()([masked(x), L.Dense(4)(masked(x))]))
    after("Add-hard_sigmoid", IDS, lambda x: L.Add()([masked(x), L.Activation("hard_sigmoid")(masked(x))]))
    after("Concatenate-one_mask", [IDS, STEPS], lambda a, b: L.Concatenate()([masked(a), b]))
    after("Concatenate-same_mask", IDS, lambda x: L.Concatenate()([masked(x), masked(x)]))
    after("Concatenate-masked_steps", [IDS, IDS[::-1]], lambda a, b: L.Concatenate(1)([masked(a), masked(b)]))
    after("TimeDistributed-masked", IDS, lambda x: L.TimeDistributed(L.Dense(2))(masked(x)))
    after("Rescaling-masked", IDS, lambda x: L.Rescaling(2.0)(masked(x)))
    after("LSTM-masked_stacked", IDS, lambda x: L.LSTM(2, return_sequences=True)(masked(x)))
    after("Bidirectional-masked_stacked", IDS, lambda x: L.Bidirectional(L.GRU(2, return_sequences=True))(masked(x)))
    after("Conv1D-masked", IDS, lambda x: L.Conv1D(2, 1)(masked(x)))
    after("Dense-masked_product", IDS, lambda x: L.Dense(2)(masked(x) * 2.0))
    after("Dense-masked_nested", IDS, lambda x: keras.Sequential([L.Dense(2), L.LayerNormalization()])(masked(x)))
    after("MultiHeadAttention-masked_dropout", IDS, lambda x: attended(masked(x)))
    after("MultiHeadAttention-masked_residual", IDS, lambda x: L.Add()([(steps := masked(x)), attended(steps)]))
    case("MultiHeadAttention-masked_steps_used", IDS, lambda x: L.Flatten()(attended(masked(x))))
    case("Multiply-masked", [IDS, STEPS], lambda a, b: L.Multiply()([masked(a), b]))
    case("GroupNormalization-masked", IDS, lambda x: L.GroupNormalization(2)(masked(x)), only=3)
    case("GRU-masked_inside", IDS[:, ::-1] * (IDS != 2), lambda x: L.GRU(2, return_sequences=True)(masked(x)))


def attention():
    pair = [STEPS, noise(3, 4)]
    layer("Attention", pair, use_scale=True)
    layer("Attention-concat", pair, use_scale=True, score_mode="concat")
    layer("AdditiveAttention", pair)
    case("Attention-masked", IDS, lambda x: L.Attention()([masked(x), masked(x)]))
    case("MultiHeadAttention", pair, lambda q, v: L.MultiHeadAttention(2, 3, value_dim=2, output_shape=5)(q, v))
    case("MultiHeadAttention-axes", IMAGE, lambda x: L.MultiHeadAttention(2, 2, attention_axes=(1, 2))(x, x))
    case("MultiHeadAttention-masked", IDS, lambda x: L.MultiHeadAttention(2, 2)(masked(x), masked(x)))
    case("MultiHeadAttention-causal", STEPS, lambda x: L.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True))
    case("MultiHeadAttention-gate", STEPS, lambda x: L.MultiHeadAttention(2, 2, use_gate=True)(x, x), only=3)


def preprocessing():
    layer("Rescaling", PICTURE, 0.5, offset=-1)
    layer("Rescaling-channels", PICTURE, [0.5, 1.0, 2.0])
    layer("CenterCrop", PICTURE, 4, 3)
    layer("CenterCrop-larger", PICTURE, 9, 12)
    layer("Resizing", PICTURE, 4, 9)
    layer("Resizing-crop", PICTURE, 4, 9, interpolation="nearest", crop_to_aspect_ratio=True)
    layer("Resizing-pad", PICTURE, 4, 9, pad_to_aspect_ratio=True, only=3)
    layer("Resizing-bicubic", PICTURE, 3, 11, interpolation="bicubic", crop_to_aspect_ratio=True)
    layer("Resizing-integers", PICTURE.astype("uint8"), 4, 9)
    layer("Resizing-area", PICTURE, 4, 3, interpolation="area", only=2)
    layer("RandomCrop", PICTURE, 4, 3)
    layer("RandomFlip", PICTURE, "horizontal")
    for name in ("RandomBrightness", "RandomContrast", "RandomRotation", "RandomZoom"):
        layer(name, PICTURE, 0.2)
    layer("RandomTranslation", PICTURE, 0.2, 0.1)
    layer("Discretization", STEPS, [-1.0, 0.0, 1.0])
    case("Discretization-adapted", STEPS, lambda x: adapted(L.Discretization(num_bins=3), STEPS)(x))
    for mode in ("multi_hot", "count", "one_hot"):
        layer(f"CategoryEncoding-{mode}", IDS[:, :1] if mode == "one_hot" else IDS, 5, output_mode=mode)
        layer(f"IntegerLookup-{mode}", IDS[:, :1] if mode == "one_hot" else IDS, vocabulary=[4, 2], output_mode=mode)
    layer("Hashing", WORDS, 7, salt=3, mask_value="")
    layer("Hashing-numbers", IDS, 7)
    layer("HashedCrossing", [IDS[:, :1], IDS[:, 1:2]], 7)
    layer("IntegerLookup", IDS, vocabulary=[4, 2], num_oov_indices=2, mask_token=0)
    layer("StringLookup", WORDS, vocabulary=["dog", "cat"], num_oov_indices=2)
    case("IntegerLookup-adapted", IDS, lambda x: adapted(L.IntegerLookup(), IDS)(x))
    case("StringLookup-adapted", WORDS, lambda x: adapted(L.StringLookup(), tf.constant(WORDS[:1]))(x))
    case("StringLookup-empty_word", WORDS, lambda x: adapted(L.StringLookup(), tf.constant(WORDS))(x))
    layer("StringLookup-tf_idf", WORDS, vocabulary=["dog", "cat"], output_mode="tf_idf", idf_weights=[0.3, 0.7])
    layer("TextVectorization", TEXT, vocabulary=["the", "cat"], output_sequence_length=5)
    for mode in ("int", "tf_idf"):
        options = {"output_mode": mode, "ngrams": 2}
        case(f"TextVectorization-{mode}", TEXT, lambda x, o=options: adapted(L.TextVectorization(**o), TEXT)(x))


def outputs(model, inputs):
    tensors = [tf.constant(each) for each in inputs]
    found = model(tensors if tensors[1:] else tensors[0], training=False)
    return [np.asarray(each).astype("float64") for each in tf.nest.flatten(found)]


def build(inputs, wire):
    given = [keras.Input(x.shape[1:], dtype="string" if x.dtype == object else x.dtype.name) for x in inputs]
    model = keras.Model(given if given[1:] else given[0], wire(*given))
    for each in model.layers:
        if not hasattr(each, "adapt"):
            for weight in each.weights:  # all differ, so that no two can change places unseen
                low = 0.1 if "var" in weight.name or "stddev" in weight.name else -1
                weight.assign(tf.cast(RANDOM.uniform(low, 1, tuple(weight.shape)), weight.dtype))
    return model


def failure(error):
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:150]} ... {text[150:][-300:]}"


def make(folder, *words):
    for family in (core, activations, spatial, normalizations, recurrent, masks, attention, preprocessing):
        family()
    for name, (inputs, wire) in CASES.items():
        if words and not any(word in name for word in words):
            continue
        model = build(inputs, wire)
        answers = [[(x.tolist(), x.dtype.name) for x in inputs], [y.tolist() for y in outputs(model, inputs)]]
        Path(folder, f"{name}.json").write_text(json.dumps(answers))
        for file in (f"{name}.h5", f"{name}.keras"):
            try:
                model.save(str(Path(folder, file)))
            except (NotImplementedError, TypeError):  # HDF5 has no place for a vocabulary, for one
                Path(folder, file).unlink(missing_ok=True)


def compare(file, answers):
    inputs, wanted = json.loads(answers.read_text())
    model = keras.models.load_model(str(file), compile=False)
    found = outputs(model, [np.array(values, dtype) for values, dtype in inputs])
    if [y.shape for y in found] != [np.shape(y) for y in wanted]:
        return f"WRONG: shapes {[y.shape for y in found]} for {[np.shape(y) for y in wanted]}"
    tolerance = 1e-2 if "mixed" in file.name else 1e-4
    if all(np.allclose(a, b, rtol=tolerance, atol=tolerance) for a, b in zip(found, wanted, strict=True)):
        return "same"
    return f"WRONG: by {max(np.abs(a - b).max() for a, b in zip(found, wanted, strict=True)):.3g}"


def judge(made, carried):
    results = {}
    for file in sorted([*Path(carried).glob("*.h5"), *Path(carried).glob("*.keras")]):
        try:
            results[file.name] = compare(file, Path(made, file.name.partition(".")[0] + ".json"))
        except Exception as error:
            results[file.name] = failure(error)
    Path(carried, "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    {"make": make, "judge": judge}[sys.argv[1]](*sys.argv[2:])
