"""Which occurrences of the fixes that rename are safe."""

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding, write_model

ONE_LAYER = [("FullyConnected", "fc", ["data", "fc_weight"], {"num_hidden": 2, "no_bias": True})]


def saved(path, names):
    return ci.load(ci.load({name: np.eye(2, dtype="f4") for name in names.split()}).export(path).files[0])


@pytest.mark.parametrize(
    ("stored", "wanted", "safety"),
    [
        ("model.a.weight model.b.weight", "a.weight b.weight", "safe"),
        ("a.weight", "net.a.weight", "safe"),
        ("net1_a_weight net1_b_weight", "net0_a_weight net0_b_weight", "safe"),
        ("scope_1/a/kernel", "scope/a/kernel", "safe"),
        ("model.a.weight", "a.weight b.weight", "review"),
        ("encoder.a.weight encoder.b.weight", "decoder.a.weight decoder.b.weight", "review"),
        ("body.weight aux_classifier.weight", "body.weight pooler.weight", "review"),
        ("aux_classifier.weight", "pooler.weight", "review"),
        ("head2.weight", "head1.weight", "review"),
        ("layers.2.weight layers.3.weight", "layers.0.weight layers.1.weight", "review"),
        ("dense/kernel", "dense.weight", "review"),
    ],
)
def test_match_names_is_safe_only_for_the_whole_model_under_another_prefix(stored, wanted, safety, tmp_path):
    ckpt, like = saved(tmp_path / "a.safetensors", stored), saved(tmp_path / "b.safetensors", wanted)
    (fix,) = finding(ckpt, "unlike-model", like=like).fixes
    assert (fix.id, fix.safety) == ("match-names", safety)
    assert ckpt.apply("match-names", like=like).history[-1].safety == safety
    assert ("certain" in ckpt.apply(fix).history[-1].changes[0]) == (safety == "safe")


@pytest.mark.parametrize(
    ("file", "name", "doubt"),
    [("a.npz", "net.dense.weight", "is not transposed"), ("a.safetensors", "dense/kernel", "as its name suggests")],
)
def test_a_square_kernel_of_an_unknown_framework_is_named(file, name, doubt, tmp_path):
    ckpt, like = saved(tmp_path / file, name), saved(tmp_path / "b.pt", "dense.weight")
    (fix,) = finding(ckpt, "unlike-model", like=like).fixes
    assert fix.safety == "review" and "Check dense.weight" in fix.note and doubt in fix.note
    assert doubt in ckpt.apply(fix).history[-1].changes[0]


@pytest.mark.parametrize(
    ("stored", "stripped", "safety"),
    [
        ("module.a module.module_b", "a module_b", "safe"),
        ("net.module.module.a", "net.a", "safe"),
        ("a._orig_mod.w b.w", "a.w b.w", "safe"),
        ("module.blocks.0.module.w module.head", "blocks.0.module.w head", "safe"),
        ("blocks.0.module.w", "blocks.0.w", "review"),
        ("head.module.w heads.w", "head.w heads.w", "review"),
    ],
)
def test_module_is_a_wrapper_for_certain_only_around_the_whole_model(stored, stripped, safety, tmp_path):
    ckpt = saved(tmp_path / "a.safetensors", stored)
    assert finding(ckpt, "wrapper-prefix").fixes[0].safety == safety
    after = ckpt.apply("strip-wrapper")
    assert (set(after.tensors), after.history[-1].safety) == (set(stripped.split()), safety)


def test_a_module_beside_other_names_is_a_layer(tmp_path):
    assert finding(saved(tmp_path / "a.safetensors", "head.module.w head.bias"), "wrapper-prefix") is None


def test_rename_is_safe_where_the_graph_follows(tmp_path):
    def safety(ckpt, pattern, to):
        return ckpt.apply("rename", pattern=pattern, to=to).history[-1].safety

    assert safety(saved(tmp_path / "a.safetensors", "q k"), "q", "v") == "review"
    assert safety(ci.load(write_model(tmp_path, ONE_LAYER, {"arg:fc_weight": (2, 3)})), "fc", "out") == "safe"
    assert safety(ci.load(write_model(tmp_path, ONE_LAYER, {"arg:old_weight": (2, 3)})), "old", "fc") == "review"
