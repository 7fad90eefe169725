"""The picture of a file with no graph, and the Layers tab, with stock controls."""

import json
import shutil

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.ui.structure import pane as structure_pane
from tests.named_models import transformer
from tests.support import FIXTURES, entry
from tests.ui.driving import click, find, pane, shown


def choose(box, label, **traits):
    dropdown = find(box, w.Dropdown, **traits)
    dropdown.value = next(value for text, value in dropdown.options if text.strip().startswith(label))


def layers_tab(inspector):
    tabs = find(inspector, w.Tab)
    tabs.selected_index = tabs.titles.index("Layers")
    return tabs.children[tabs.selected_index]


def test_a_block_narrows_the_table_until_all_is_chosen(inspect):
    inspector = inspect(transformer(), static=True)
    structure, workspace = pane(inspector, "structure"), inspector.workspace
    choose(structure, "q_proj")
    assert workspace.subset.label == "model.layers.*.self_attn.q_proj.weight"
    assert set(workspace.selection.names) == workspace.subset.names and len(workspace.subset.names) == 12
    choose(structure, "layers")
    click(structure, "Unfold")
    choose(structure, "layers.11")
    assert workspace.subset.label == "model.layers.11"
    choose(structure, "All")
    assert (workspace.subset, workspace.selection.names) == (None, ())


def test_the_picture_follows_fixes_and_gives_way_to_a_graph(inspect):
    inspector = inspect(transformer(), static=True)
    structure = pane(inspector, "structure")
    assert "lm_head" in shown(structure)
    inspector.workspace.apply("drop", names=["lm_head.weight"])
    assert "lm_head" not in shown(structure) and "embed_tokens" in shown(structure)
    inspector.workspace.open("model-symbol.json")
    assert structure.layout.display == "none" and not shown(structure)


def test_a_large_structure_is_read_in_the_background(inspect, monkeypatch):
    monkeypatch.setattr(structure_pane, "QUICK_TENSORS", 10)
    inspector = inspect(transformer(), static=True)
    assert "Reading the structure" in shown(pane(inspector, "structure"))
    inspector.workspace.select_tensors(["lm_head.weight"])
    assert inspector.wait(30) and "ckpt-lit" in shown(pane(inspector, "structure"))


def test_a_layer_leads_to_its_node(inspect):
    inspector = inspect(entry("tvm/graph-executor"), static=True)
    choose(layers_tab(inspector), "tvmgen_default_fused_nn_dense_add", value=-1)
    assert inspector.workspace.selection.names == ("p0", "p1") and find(inspector, w.Tab).selected_index == 0


def test_with_no_graph_the_layers_come_from_the_names(inspect):
    inspector = inspect(entry("torch/torch_zip_training_adam"), static=True)
    tab = layers_tab(inspector)
    assert "3 layers" in shown(tab) and f">{inspector.checkpoint.parameters:,}</th>" in shown(tab)
    choose(tab, "model.4", value=-1)
    assert inspector.workspace.selection.names == ("model.4.weight", "model.4.bias")


def test_tied_weights_count_once(inspect):
    inspector = inspect(entry("torch/torch_zip_tied_views"), static=True)
    tab = shown(layers_tab(inspector))
    assert f">{inspector.checkpoint.parameters:,}</th>" in tab and ">shared<" in tab


@pytest.mark.parametrize("names", [("p0", "p1", "p2"), ("fc_weight_OI8o", "bn_div_expand", "7")])
def test_a_tvm_graph_alone_has_unknown_parameters_and_only_its_real_input(inspect, tmp_path, names):
    document = json.loads((FIXTURES / "tvm/graph-executor/model.json").read_text())
    for node, name in zip((node for node in document["nodes"][1:] if node["op"] == "null"), names, strict=True):
        node["name"] = name
    (tmp_path / "alone.json").write_text(json.dumps(document))
    inspector = inspect(tmp_path / "alone.json", static=True)
    assert list(inspector.workspace.inference.inputs) == ["data"] and tuple(inspector.checkpoint.tensors) == names
    tab = shown(layers_tab(inspector))
    assert "unknown" in tab.partition("<tfoot>")[2].split("ckpt-figure")[1] and "has 80 values" in tab


@pytest.mark.parametrize(("case", "ending"), [("mxnet/psp-fixed-size", ".json"), ("tensorflow/tf1_adam_ema", ".meta")])
def test_other_graphs_alone_keep_their_inputs_and_never_count_zero(inspect, tmp_path, case, ending):
    whole = ci.load(entry(case))
    alone = shutil.copy(next(file for file in whole.files if str(file).endswith(ending)), tmp_path)
    inspector = inspect(alone, static=True)
    assert inspector.checkpoint.graph.inputs == whole.graph.inputs
    total = shown(layers_tab(inspector)).partition("<tfoot>")[2].split("ckpt-figure")[1]
    assert not total.startswith('">0<')
