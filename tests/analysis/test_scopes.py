import gc
import gzip
import json
import random
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.scopes import MAX_DEPTH, find_scopes
from ckpt_inspector.core.bulk import in_bulk, lasting
from ckpt_inspector.core.graph import Graph
from ckpt_inspector.views.graph.diagram import build_diagram
from ckpt_inspector.views.graph.folding import first_unfolded, paths_to
from ckpt_inspector.views.graph.scene import build_scene
from tests.graphs import REAL_GRAPHS, data, graph_of, operator, parameter, write_symbol
from tests.support import ROOT, entry

SHARED = ROOT.parent / "shared"
TIMES = "\N{MULTIPLICATION SIGN}"


def with_scopes(*nodes):
    operators = [position for position, node in enumerate(nodes) if node.kind == "operator"]
    scopes = find_scopes([n.name for n in nodes], [n.op for n in nodes], [n.inputs for n in nodes], operators)
    return graph_of(*(replace(node, scope=scope) for node, scope in zip(nodes, scopes, strict=True)))


def in_a_row(names, op=None):
    """Each operator is of the kind that its name ends in, unless `op` is given."""
    return with_scopes(data("x"), *(operator(name, i, op=op or name[-4:]) for i, name in enumerate(names)))


def scopes_of(graph):
    return ["|".join(node.scope) for node in graph.nodes if node.kind == "operator"]


def first_scene(graph):
    flat = build_diagram(graph)
    return build_scene(graph, {}, flat, first_unfolded(graph, flat))


def folded_titles(scene):
    return [card.title for card in scene.cards if card.unfolds]


@pytest.mark.parametrize("separator", "/._")
def test_every_separator_gives_the_same_scopes(separator):
    names = ["net a conv", "net a relu", "net b conv", "net b relu", "pool"]
    assert scopes_of(in_a_row(name.replace(" ", separator) for name in names)) == ["net|a"] * 2 + ["net|b"] * 2 + [""]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["net0_stage1_conv0_fwd", "net0_stage1__plus0", "net0_dense0_fwd"], ["net0|stage1", "net0|stage1", "net0"]),
        (["a_b/c.d/one", "a_b/c.d/two"], ["a_b|c.d"] * 2),
        (["/features/0/Conv", "features.0.act_1"], ["features|0"] * 2),
        (["conv4_1", "relu4_1", "conv4_2"], ["", "", ""]),
        (["unit1_conv", "unit1_relu", "_plus0", "unit2_conv", "unit2_relu"], ["unit1"] * 3 + ["unit2"] * 2),
        (["", "_", "/", "."], [""] * 4),
    ],
)
def test_names(names, expected):
    assert scopes_of(in_a_row(names)) == expected


def test_the_words_of_an_operators_own_name_are_no_scope():
    assert scopes_of(in_a_row(["net_slice_axis0", "net_slice_axis1"], op="slice_axis")) == ["net", "net"]


def test_a_weight_goes_with_its_operator():
    graph = with_scopes(data("x"), parameter("w"), operator("a_mul", 0, 1), operator("a_relu", 2))
    assert graph.nodes[1].scope == ("a",)


@pytest.mark.parametrize("separator", "/_")
def test_depth_is_bounded(separator):
    graph = in_a_row([f"a{separator}" * 5000 + leaf for leaf in ("one", "two")])
    assert len(graph.nodes[1].scope) == MAX_DEPTH
    assert len(first_scene(graph).cards) == 4


def test_repeated_siblings_start_as_one_box():
    graph = in_a_row(f"stage1_unit{unit}_{op}" for unit in range(1, 601) for op in ("conv", "relu"))
    assert folded_titles(first_scene(graph)) == [f"+ stage1/unit {TIMES} 600"]
    assert graph.nodes[60].scope == ("stage1", f"unit {TIMES} 600", "unit26 … unit50", "unit30")


def test_series_that_look_alike_stay_apart():
    graph = in_a_row([*["relu"] * 4, "pool", *["relu"] * 4])
    assert scopes_of(graph) == [*[f"relu {TIMES} 4"] * 4, "", *[f"relu {TIMES} 4 (2)"] * 4]


@pytest.mark.parametrize(
    "names",
    [
        [f"unit{unit}_{op}" for unit in range(1500) for op in ("conv", "relu")],
        ["conv", "norm", "relu"] * 1100,
        ["relu"] * 3000,
        [f"{number:04}" for number in range(3000)],
    ],
    ids=["scopes", "blocks", "namesakes", "no pattern"],
)
def test_each_click_adds_a_bounded_number_of_boxes(names):
    graph = in_a_row(names)
    flat = build_diagram(graph)
    unfolded = set(first_unfolded(graph, flat))
    scene = build_scene(graph, {}, flat, unfolded)
    assert len(scene.cards) <= 100
    while scope := scene.cards[scene.diagram.holders[1234][0]].unfolds:
        unfolded.update(paths_to(scope))
        before, scene = scene, build_scene(graph, {}, flat, unfolded)
        assert 0 < len(scene.cards) - len(before.cards) < 40
    assert scene.diagram.boxes[scene.diagram.holders[1234][0]].node == 1234


def test_a_small_graph_starts_open(tmp_path):
    graph = ci.load(write_symbol("inceptionv3", tmp_path)).graph
    assert first_scene(graph).diagram == build_diagram(graph)
    assert any(card.folds for card in first_scene(graph).cards)


def test_the_steps_for_each_class_of_a_detector_start_as_one_box(tmp_path):
    graph = ci.load(write_symbol("ssd_512_mobilenet", tmp_path)).graph
    scene = first_scene(graph)
    (box,) = (box for box in scene.diagram.boxes if box.kind == "scope")
    assert [graph.nodes[member].op for member in box.members[:6]] == ["slice_axis", "slice_axis", "Concat"] * 2
    assert len(box.members) >= 3 * 19


def test_unrolled_steps_fold_into_one_box(tmp_path):
    graph = ci.load(write_symbol("lstm_unrolled", tmp_path)).graph
    steps = {node.name.split("_")[1] for node in graph.nodes if node.name.endswith("_i2h")}
    assert f"+ lstm/t {TIMES} {len(steps)}" in folded_titles(build_scene(graph, {}, unfolded={("lstm",)}))


def foldings(graph, flat):
    """Folded, as it starts, level by level to fully unfolded, and at random."""
    scopes = sorted({path for node in graph.nodes for path in paths_to(node.scope)})
    yield first_unfolded(graph, flat)
    for depth in range(max(map(len, scopes), default=0) + 1):
        yield {scope for scope in scopes if len(scope) <= depth}
    rng = random.Random(0)
    for _ in range(4):
        yield {path for scope in rng.sample(scopes, len(scopes) // 4) for path in paths_to(scope)}


def check_every_folding(graph: Graph):
    flat = build_diagram(graph)
    for unfolded in foldings(graph, flat):
        scene = build_scene(graph, {}, flat, unfolded)
        boxes = [box for box in scene.diagram.boxes if box.kind != "output"]
        shown = sorted(node for box in boxes for node in box.members or (box.node,))
        assert shown == [box.node for box in flat.boxes if box.kind != "output"]
        sorter = TopologicalSorter()
        for source, target in scene.diagram.links:
            sorter.add(target, source)
        sorter.prepare()  # raises on a cycle
        rects = sorted(scene.layout.rects, key=lambda rect: rect.y)
        for index, upper in enumerate(rects):
            for lower in rects[index + 1 :]:
                if lower.y >= upper.y + upper.height:
                    break
                assert upper.x + upper.width <= lower.x or lower.x + lower.width <= upper.x


@pytest.mark.parametrize("name", REAL_GRAPHS)
def test_no_folding_makes_a_cycle_or_an_overlap(name, tmp_path):
    check_every_folding(ci.load(write_symbol(name, tmp_path)).graph)


def test_nor_in_a_tensorflow_graph():
    check_every_folding(ci.load(entry("tensorflow/tf1_adam_ema")).graph)


@pytest.mark.judge
def test_nor_in_any_graph_of_the_corpus(tmp_path):
    cases = sorted((SHARED / "corpus" / "mxnet-shapes").glob("*.json.gz"))
    assert len(cases) >= 15
    for case in cases:
        path = tmp_path / "model-symbol.json"
        path.write_text(json.dumps(json.loads(gzip.decompress(case.read_bytes()))["symbol"]), encoding="utf-8")
        check_every_folding(ci.load(path).graph)


@pytest.mark.judge
def test_a_thousand_tensorflow_nodes_open_as_their_few_layers():
    graph = ci.load(SHARED / "public" / "tf1_mtcnn_pnet").graph
    scene = first_scene(graph)
    assert folded_titles(scene) == [f"+ conv{name}" for name in ("1", "2", "3", "4_1", "4_2", "4_3")]
    assert len(scene.cards) < 20
    check_every_folding(graph)


def test_the_collector_is_left_as_it_was():
    with pytest.raises(KeyError), in_bulk():
        with in_bulk():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()


def test_what_is_built_to_last_is_old_at_once_and_can_still_be_collected():
    with lasting():
        cycle = [[] for _ in range(100_000)]
        cycle.append(cycle)
    assert gc.isenabled() and not gc.get_freeze_count()
    assert any(each is cycle for each in gc.get_objects(generation=2))
