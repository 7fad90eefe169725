"""Single layers on their way to the other version of Keras. The real releases judge them in test_every_layer.py."""

import copy

import pytest

from ckpt_inspector.formats.keras.layers.carrying import carry_layer, carry_object, mend_layer
from ckpt_inspector.formats.keras.layers.masks import mask_refusals


def entry(class_name, **config):
    return {"class_name": class_name, "config": config}


def carried(given, to="3", archive=False):
    before = copy.deepcopy(given)
    outcome = carry_layer(given, to=to, archive=archive)
    assert given == before
    return outcome


@pytest.mark.parametrize(
    ("given", "to", "config"),
    [
        (entry("LSTM", units=2, time_major=False), "3", {"units": 2}),
        (entry("DepthwiseConv2D", groups=1, kernel_regularizer=None), "3", {}),
        (entry("Conv2D", groups=2), "3", {"groups": 2}),
        (entry("LeakyReLU", negative_slope=0.1), "2", {"alpha": 0.1}),
        (entry("BatchNormalization", axis=[3]), "3", {"axis": 3}),
        (entry("Dense", activation="silu", option_of_a_later_release=None), "2", {"activation": "swish"}),
        (entry("Dense", dtype=entry("DTypePolicy", name="float64")), "2", {"dtype": "float64"}),
    ],
)
def test_arguments_are_fitted(given, to, config):
    outcome = carried(given, to)
    assert (outcome.entry["config"], outcome.refusals) == (config, ())


@pytest.mark.parametrize(
    ("given", "to", "word"),
    [
        (entry("Bidirectional", layer=entry("LSTM", time_major=True)), "3", "time_major"),
        (entry("Conv2DTranspose", groups=2), "3", "groups"),
        (entry("Dense", option_of_a_later_release=3), "2", "option_of_a_later_release"),
        (entry("Dense", dtype=entry("QuantizedDTypePolicy", mode="int8")), "2", "quantised"),
        (entry("Dense", activation="my_own"), "3", "my_own"),
        (entry("TimeDistributed", layer=entry("Dense") | {"module": "my_package"}), "3", "Dense"),
        (entry("RMSNormalization"), "2", "RMSNormalization"),
        ({"class_name": "Dense", "config": 3}, "3", "configuration"),
    ],
)
def test_what_would_change_the_outputs_is_refused_by_name(given, to, word):
    assert [word in refusal.text for refusal in carried(given, to).refusals] == [True]


def test_the_old_hard_sigmoid_is_spelled_out_even_as_a_default_and_comes_back():
    there = carried(entry("ConvLSTM1D"))
    assert [change.symptom for change in there.changes] == ["silent"]
    assert there.entry["config"]["recurrent_activation"]["class_name"] == "Pipeline"
    back = carried(there.entry, "2")
    assert (back.entry["config"]["recurrent_activation"], back.refusals) == ("hard_sigmoid", ())


@pytest.mark.parametrize("carry", [carried, mend_layer])
def test_axes_that_the_hdf5_loader_would_drop_take_the_other_loader(carry):
    outcome = carry(entry("LayerNormalization", axis=[1, 2]))
    assert (outcome.entry["module"], [change.symptom for change in outcome.changes]) == ("keras.layers", ["silent"])
    assert "module" not in carry(entry("LayerNormalization", axis=[2])).entry


def test_a_lost_constraint_alters_training_and_a_lost_initializer_does_not():
    outcome = carried(entry("Conv2D", kernel_constraint=entry("RadialConstraint"), bias_initializer=entry("Mine")))
    assert outcome.entry["config"] == {"kernel_constraint": None, "bias_initializer": "zeros"}
    assert [change.alters_training for change in outcome.changes] == [True, False]


def test_a_loss_loses_its_function_and_its_automatic_reduction():
    outcome = carry_object(entry("Huber", delta=2.0, reduction="auto", fn="huber"), "losses", to="3", archive=False)
    assert outcome.entry["config"] == {"delta": 2.0, "reduction": "sum_over_batch_size"}


@pytest.mark.parametrize(("between", "refused"), [("Dense", []), ("Conv1D", []), ("Rescaling", ["last"])])
def test_a_mask_is_refused_where_only_one_version_passes_it_on(between, refused):
    layers = [entry("Embedding", mask_zero=True), entry(between), entry("GRU", name="last")]
    assert [name for name, _ in mask_refusals(entry("Sequential", layers=layers))] == refused
