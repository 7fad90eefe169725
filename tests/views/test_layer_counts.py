from ckpt_inspector.analysis.nesting import nest
from ckpt_inspector.core.shapes import Inference
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.views.layers import Total, count_layers
from tests.graphs import layered, tied


def tensors(**shapes):
    return {name: Tensor(name=name, shape=shape, dtype="float32") for name, shape in shapes.items()}


def inference(multiply_adds, **named):
    return Inference(named, {}, [((1, 4),)] * len(multiply_adds), multiply_adds)


def test_a_shared_parameter_is_in_each_layer_and_once_in_the_total():
    stored = tensors(shared_weight=(4, 7), first_bias=(4,), spare=(5,))
    layers = count_layers(tied(), stored, inference([0, 0, 0, 28, 0, 30]))
    assert [(row.name, row.parameters, row.multiply_adds, row.is_shared) for row in layers.rows] == [
        ("first", 32, 28, True),
        ("spare", 5, 0, False),
        ("second", 28, 30, True),
    ]
    assert (layers.parameters, layers.multiply_adds) == (Total(37, 0), Total(58, 0))


def test_a_size_that_is_not_stored_is_inferred_or_else_unknown():
    layers = count_layers(tied(), {}, inference([0, 0, 0, None, 0, 30], shared_weight=(4, 7), first_bias=(None,)))
    assert [row.parameters for row in layers.rows] == [None, None, 28]
    assert (layers.parameters, layers.multiply_adds) == (Total(28, 2), Total(30, 1))


def test_parameters_are_found_through_plumbing_and_without_inference():
    layers = count_layers(layered(), tensors(**{"net/a/w": (2, 3), "net/b/w": (3,)}), None)
    assert {row.name: row.parameters for row in layers.rows if row.parameters} == {"net/a/mul": 6, "net/b/mul": 3}
    assert layers.multiply_adds == Total(0, 4)


def test_nesting_loses_no_row_to_an_absent_or_circular_owner():
    owners = {"m": "w", "orphan": "gone", "a": "b", "b": "a"}
    assert nest(["m", "a", "orphan", "w", "b"], owners) == (["a", "orphan", "w", "m", "b"], {"m"})
