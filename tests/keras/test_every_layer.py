"""Every layer that Keras 2.15 and Keras 3 both have is carried each way with equal outputs, or refused by name."""

import json
import shutil
from pathlib import Path

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.errors import FixRefusedError
from ckpt_inspector.formats.keras import layers
from ckpt_inspector.formats.keras.agreement import disagreements
from tests.support import run_in

pytestmark = pytest.mark.judge

SCRIPT = Path(__file__).with_name("every_layer.py")
ENVIRONMENTS = {"2": "keras2", "3": "tf2"}

# A case, or one of its two files, with a word that the refusal must have.
REFUSED_EITHER_WAY = {
    "Add-one_mask": "mask",
    "Add-two_masks": "mask",
    "Concatenate-one_mask": "mask",
    "Dense-masked_product": "mask",
    "LSTM-masked_stacked": "mask",
    "Bidirectional-masked_stacked": "mask",
    "Multiply-masked": "mask",
    "Rescaling-masked": "mask",
    "TimeDistributed-masked": "mask",
    "MultiHeadAttention-masked_steps_used": "masked steps",
    "MultiHeadAttention-masked_residual": "mask",
    "RandomCrop": "RandomCrop",
    "Resizing-integers": "rounds",
    "StringLookup-tf_idf.h5": "idf_weights",
    "StringLookup-empty_word": "vocabulary",
    "Lambda.keras": "Lambda",
}
REFUSED = {
    "3": REFUSED_EITHER_WAY
    | {
        "BatchNormalization-axes": "axis",
        "BatchNormalization-virtual": "virtual_batch_size",
        "Dense-weights_in_activation": "PReLU",
        "Discretization-adapted": "bin_boundaries",
        "LSTM-time_major": "time_major",
        "LocallyConnected1D": "LocallyConnected1D",
        "SeparableConv1D-causal": "causal",
    },
    "2": REFUSED_EITHER_WAY
    | {f"Activation-{name}": name for name in ("celu", "hard_tanh", "log_softmax")}
    | {f"{name}.h5": "vocabulary" for name in ("IntegerLookup-adapted", "StringLookup-adapted")}
    | {f"TextVectorization-{mode}.h5": "vocabulary" for mode in ("int", "tf_idf")}
    | {f"{name}-hard_sigmoid": "hard_sigmoid" for name in ("Dense", "GRU", "TimeDistributed")}
    | {
        "Dense-lora.h5": "lora_rank",
        "GroupNormalization-masked": "mask",
        "Lambda.h5": "Lambda",
        "LayerNormalization-rms": "rms_scaling",
        "MultiHeadAttention-gate": "use_gate",
        "Resizing-pad": "pad_to_aspect_ratio",
        "SpectralNormalization": "SpectralNormalization",
        "ZeroPadding1D-channels_first": "data_format",
    },
}


def carry_all(made, carried, to):
    """Returns the refusals. A file that we say needs no fix is also judged as it is."""
    refusals = {}
    for file in sorted([*made.glob("*.h5"), *made.glob("*.keras")]):
        checkpoint = ci.load(file)
        assert not disagreements(state_of(checkpoint).contents), file.name
        if to == "3" and checkpoint.verdicts().loc["keras-3", "verdict"] == "loads":
            shutil.copy(file, carried / f"{file.stem}.untouched{file.suffix}")
        try:
            checkpoint.apply("retarget-version", version=to).export(carried / "new")
            (carried / "new" / file.name).rename(carried / file.name)
        except FixRefusedError as refusal:
            refusals[file.name] = str(refusal)
    return refusals


@pytest.mark.parametrize(("written", "to"), [("2", "3"), ("3", "2")])
def test_every_layer_is_carried_or_refused_by_name(written, to, tmp_path):
    made, carried = tmp_path / "made", tmp_path / "carried"
    made.mkdir()
    carried.mkdir()
    run_in(ENVIRONMENTS[written], SCRIPT, "make", made)

    releases = json.loads(Path(layers.__file__).with_name("releases.json").read_text(encoding="utf-8"))
    in_both = releases["2"]["layers"]["classes"].keys() & releases["3"]["layers"]["classes"].keys()
    tried = {file.stem.partition("-")[0] for file in made.glob("*.keras")}
    assert in_both - tried == {"Layer", "Wrapper", "InputSpec", "InputLayer", "RNN"}  # the last two hold other cases

    refusals = carry_all(made, carried, to)
    words = {file: REFUSED[to].get(file) or REFUSED[to].get(Path(file).stem) for file in refusals}
    assert {file: text for file, text in refusals.items() if not words[file] or words[file] not in text} == {}
    assert REFUSED[to].keys() - {name for file in refusals for name in (file, Path(file).stem)} == set()

    run_in(ENVIRONMENTS[to], SCRIPT, "judge", made, carried)
    results = json.loads((carried / "results.json").read_text(encoding="utf-8"))
    assert results.keys() >= {file.name for file in made.iterdir() if file.suffix != ".json"} - refusals.keys()
    # The code of a Lambda is left to the user, who has to allow it.
    assert {file: result for file, result in results.items() if result != "same" and file != "Lambda.h5"} == {}
