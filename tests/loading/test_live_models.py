"""Models in memory as `like`. PyTorch and Gluon are played by objects with their attributes; TensorFlow is real."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.loading.live_model import open_model
from tests.support import ROOT, run_in


class Meta:
    """A tensor with no values."""

    dtype = "torch.bfloat16"

    def __init__(self, *shape):
        self.shape = shape


class Lazy:
    @property
    def shape(self):
        raise RuntimeError("Can't access the shape of an uninitialized parameter")


class Module:
    def __init__(self, state, parameters=()):
        self._parameters, self.state_dict = dict(parameters), lambda: state


class Block:
    prefix = "net0_"

    def __init__(self):
        shared, bias = SimpleNamespace(_shape=(4, 0), _dtype=np.float32), SimpleNamespace(_shape=(4,), _dtype="float16")
        self._collect_params_with_prefix = lambda: {"a.weight": shared, "b.weight": shared, "b.bias": bias}
        self.collect_params = lambda: {"net0_a_weight": shared, "net0_b_bias": bias}


def holding(*names):
    return state_of(ci.load({name: np.zeros(4) for name in names})).contents


def test_a_module_gives_names_shapes_and_types():
    state = {
        "fc.weight": Meta(3, 4),
        "lazy.weight": Lazy(),
        "_extra_state": {"n": 1, "t": Meta(2)},
        "b._extra_state": 5,
    }
    _, model = open_model(Module(state))
    assert model.shapes == {"fc.weight": (3, 4), "lazy.weight": None, "_extra_state.t": (2,)}
    assert model.tensor("fc.weight").dtype == "bfloat16"


def test_a_module_tells_its_ties_and_heads():
    table = np.zeros((5, 4))
    module = Module({"embed": Meta(5, 4), "head": Meta(5, 4)}, {"embed": table, "head": table})
    module.config = SimpleNamespace(num_attention_heads=8)
    _, model = open_model(module)
    assert (model.ties, model.attention_heads) == ([["embed", "head"]], 8)


@pytest.mark.parametrize(
    "names", [("b.weight", "b.bias"), ("net0_a_weight", "net0_b_bias"), ("a_weight", "b_bias")], ids=str
)
def test_a_block_is_named_as_its_file_would_be_loaded(names):
    _, model = open_model(Block(), holding(*names))
    assert model.shapes == dict(zip(names, [(4, None), (4,)], strict=True))


def test_a_plan_for_a_live_model_replays(tmp_path):
    def checkpoint(start):
        values = start + np.arange(12, dtype="float32").reshape(3, 4)
        path = tmp_path / f"{start}.safetensors"
        ci.load({"module.fc.kernel": values, "module.fc.bias": values[0]}).export(path)
        return ci.load(path), values

    first, _ = checkpoint(0)
    [finding] = (
        f
        for f in first.diagnose(like=Module({"fc.weight": Meta(4, 3), "fc.bias": Meta(4)}))
        if f.code == "unlike-model"
    )
    first.apply(finding.fixes[0]).recipe.save(tmp_path / "recipe.json")
    second, values = checkpoint(100)
    assert np.array_equal(second.apply(ci.Recipe.load(tmp_path / "recipe.json")).array("fc.weight"), values.T)


@pytest.mark.judge
def test_real_keras_models_and_modules_fit_their_own_files_of_every_kind(tmp_path):
    script = Path(__file__).with_name("live_in_tensorflow.py")
    answers = json.loads(run_in("tf2", script, tmp_path, ROOT, Path(np.__file__).parents[1]).splitlines()[-1])
    # TensorFlow does not save the layers that Keras 3 holds in a list.
    [(severity, message)] = answers.pop("Subclassed-root")["same"]
    assert severity == "error" and "4 missing names" in message
    assert len(answers) == 15
    for name, answer in answers.items():
        [(severity, message)] = answer["other"]
        assert not answer["same"] and severity == "error", name
        assert "mis-shaped" in message and "missing" not in message, name
