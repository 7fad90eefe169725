"""The structure that names imply: its order, its series, what is in sight, and its picture."""

import random
import re

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.stats import all_stats
from ckpt_inspector.core.findings import Finding
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.views.structure import wording
from ckpt_inspector.views.structure.marks import Marks
from ckpt_inspector.views.structure.outline import FIRST_LINES, MOST_LINES, Outline
from ckpt_inspector.views.structure.picture import picture_html
from ckpt_inspector.views.structure.wording import TIMES
from tests.named_models import transformer, zeros
from tests.support import entry


def outline_of(source):
    return Outline(list(ci.load(source).tensors.values()))


def of_names(names):
    return Outline([Tensor(name=name, shape=(2,), dtype="float32") for name in names])


def titles(outline):
    return [wording.title(block).replace(TIMES, "x") for block, _ in outline.walk()][1:]


def block_at(outline, path):
    return next(block for block, _ in outline.walk() if block.path == path)


def test_sorted_names_come_in_the_models_order_with_the_layers_folded():
    assert titles(outline_of(transformer())) == [
        *("model", "embed_tokens.weight", "layers x 12", "input_layernorm.weight", "self_attn"),
        *("q_proj.weight", "k_proj.weight", "v_proj.weight", "o_proj.weight", "post_attention_layernorm.weight"),
        *("mlp", "gate_proj.weight", "up_proj.weight", "down_proj.weight", "norm.weight", "lm_head.weight"),
    ]


def test_an_order_that_the_file_kept_stays_but_numbers_rise():
    names = ["head.w", "stem.w", "block10.w", "block10.b", "block2.w", "block2.b", "aux.w"]
    assert titles(of_names(names)) == ["head.w", "stem.w", "block2", "block10", "aux.w"]


def test_experts_are_a_series_inside_the_layers_and_a_block_is_that_part_of_every_member():
    outline = outline_of(transformer(experts=8))
    assert {"layers x 12", "mlp.experts x 8"} <= set(titles(outline))
    block = block_at(outline, "model.layers.*.mlp.experts.*.up_proj.weight")
    assert block.names == [f"model.layers.{i}.mlp.experts.{e}.up_proj.weight" for i in range(12) for e in range(8)]
    assert block.nbytes == 12 * 8 * 64 * 32 * 4


@pytest.mark.parametrize("odd", [zeros(32, 16), zeros(16, 64), np.zeros((32, 32), "int32")])
def test_a_series_with_one_odd_member_does_not_pretend_to_be_equal(odd):
    outline = outline_of(transformer() | {"model.layers.7.self_attn.k_proj.weight": odd})
    assert "layers x 12 unequal" in titles(outline)
    assert "each" not in wording.note(block_at(outline, "model.layers"))
    notes = [wording.note(block_at(outline, f"model.layers.*.self_attn.{x}_proj.weight")) for x in "qk"]
    assert notes == [f"[32{TIMES}32]", f"[32{TIMES}32]" if odd.shape == (32, 32) else "shapes differ"]


def test_members_of_two_kinds_are_two_runs():
    outline = outline_of(transformer(experts=4, dense=4))
    shown = titles(outline)
    assert shown[2:4] == ["layers x 12 unequal", "0 … 3 x 4"] and "4 … 11 x 8" in shown
    assert len(block_at(outline, "model.layers.[4 … 11].self_attn").names) == 8 * 4


def test_a_repeated_pattern_of_siblings_is_a_series():
    outline = of_names(f"{kind}{i}_{part}" for i in range(10) for kind in ("conv", "bn") for part in ("w", "b"))
    assert titles(outline) == ["conv*", "bn*"] and wording.title(outline.root) == f"All of conv + bn {TIMES} 10"
    assert block_at(outline, "bn*").names == [f"bn{i}_{part}" for i in range(10) for part in ("w", "b")]


def test_optimizer_state_is_folded_by_slot_and_unfolds_into_its_parameters():
    outline = outline_of(entry("torch/torch_zip_training_adam"))
    assert titles(outline)[-1] == "optimizer.state x 6 unequal"  # the model is opened first
    outline.toggle(block_at(outline, "optimizer.state"))
    assert titles(outline)[-4:] == ["optimizer.state x 6 unequal", "step", "exp_avg", "exp_avg_sq"]
    outline.unfold(block_at(outline, "optimizer.state"))
    assert wording.note(block_at(outline, "optimizer.state.0")) == "of model.0.weight"
    outline.unfold(block_at(outline, "optimizer.state"))
    assert titles(outline)[-1] == "exp_avg_sq"


@pytest.mark.parametrize("seed", range(20))
def test_the_closed_blocks_hold_each_tensor_once_however_they_are_folded(seed):
    chance = random.Random(seed)
    words, ends = ["a", "b1", "b2", "b3", "b4", "", *"012345"], chance.choice([".", "/", "_", "._/"])
    names = list(
        dict.fromkeys(
            "".join(chance.choice(words) + chance.choice(ends) for _ in range(chance.randrange(3))) + tail
            for _ in range(chance.choice([1, 10, 150]))
            for tail in chance.choice([["w"], ["w", "b"], [""], list("0123")])
        )
    )
    outline = of_names(sorted(names) if seed % 2 else names)
    for _ in range(30):
        blocks = [block for block, _ in outline.walk()]
        assert sorted(name for block in blocks if not outline.inside(block) for name in block.names) == sorted(names)
        assert picture_html(outline, Marks(outline.structure), is_live=True).count("data-line") == len(blocks)
        chance.choice([outline.toggle, outline.unfold])(chance.choice(blocks))


@pytest.mark.parametrize("pattern", ["{0}", "layers.{1}.experts.{2}.w", "{0:x}z.w", "a." * 100 + "{0}"])
def test_very_many_tensors_make_few_lines(pattern):
    outline = of_names(pattern.format(i, i // 100, i % 100) for i in range(5000))
    assert len(titles(outline)) <= FIRST_LINES + 100
    for _ in range(40):
        closed = [block for block, _ in outline.walk() if block.branch.children and not outline.is_open(block)]
        if closed:
            outline.toggle(closed[0])
        assert len(titles(outline)) <= MOST_LINES


def test_faults_and_the_selection_are_marked_on_the_innermost_block_in_sight():
    arrays = transformer() | {"model.layers.3.mlp.up_proj.weight": np.full((64, 32), np.nan, "float32")}
    outline = outline_of(arrays)
    marks = Marks(outline.structure)
    marks.set_stats(all_stats(outline.structure.tensors))
    marks.set_findings([Finding("x", "warning", "", ("lm_head.weight", "a file"))])
    marks.set_selected(["model.layers.9.self_attn.v_proj.weight"])
    html = picture_html(outline, marks, is_live=True)
    marked = re.findall(r'aria-label="([^,"]*),[^"]*1 tensor with ([^"]*)"', html)
    assert marked == [("up_proj.weight", "NaN"), ("lm_head.weight", "a warning")]
    assert re.findall(r'ckpt-lit"[^>]* aria-label="([^,]*)', html) == ["v_proj.weight"]


def test_names_stay_text():
    outline = of_names(['<img src=x>."onclick="a', "<b>\n", ""])
    html = picture_html(outline, Marks(outline.structure), is_live=True)
    assert "<img" not in html and '"onclick' not in html and "<b>" not in html and "(no name)" in html


def test_the_api_lists_the_blocks():
    checkpoint = ci.load(transformer())
    rows = checkpoint.structure().set_index("path")
    assert rows.loc["", "nbytes"] == checkpoint.table()["nbytes"].sum() == rows[rows["depth"] == 1]["nbytes"].sum()
    assert rows.loc["model.layers", ["repeats", "equal", "tensors"]].tolist() == [12, True, 108]
