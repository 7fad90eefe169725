import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.mxnet.building import exported_graph, finding, node, write_model
from tests.support import entry, run_in

RESIZE = "_contrib_BilinearResize2D"
NEW = {"data": (1, 3, 61, 75)}


def conv(name, source, stride=1):
    settings = {"num_filter": 2, "kernel": (3, 3), "pad": (1, 1), "stride": (stride, stride), "no_bias": True}
    return "Convolution", name, [source, f"{name}_weight"], settings


# Exported at 32x32. The lateral branch comes after the resize that has to follow it, and `fixed` follows nothing.
PYRAMID = [
    conv("c1", "data", 2),
    conv("c2", "c1", 2),
    (RESIZE, "up", ["c2"], {"height": 16, "width": 16}),
    conv("smooth", "up"),
    conv("lateral", "c1"),
    ("elemwise_add", "merged", ["smooth", "lateral"]),
    (RESIZE, "full", ["merged"], {"height": 32, "width": 32}),
    ("softmax", "mask", ["full"], {"axis": 1}),
    (RESIZE, "fixed", ["c2"], {"height": 4, "width": 4}),
    ("Flatten", "features", ["fixed"]),
]


@pytest.fixture
def psp():
    return ci.load(entry("mxnet/psp-fixed-size"))


@pytest.fixture
def pyramid(tmp_path):
    return ci.load(write_model(tmp_path, PYRAMID, heads=["mask", "features"]))


def sizes(graph):
    return [(int(n["attrs"]["height"]), int(n["attrs"]["width"])) for n in graph["nodes"] if n["op"] == RESIZE]


def test_the_first_failing_node_is_named_with_both_shapes(psp):
    found = finding(psp, "input-shape", inputs=NEW)
    assert (found.severity, found.subjects) == ("error", ("psp_concat0",))
    assert "8, 10)" in found.message and "6, 6)" in found.message
    assert finding(psp, "input-shape", inputs={"data": (1, 3, 48, 48)}) is None
    for fix in found.fixes:
        assert finding(psp.apply(fix), "input-shape", inputs=NEW) is None
    with pytest.raises(ci.CheckpointError, match="psp_concat0"):
        psp.shapes(NEW)


def test_sizes_come_from_inference_and_not_from_a_ratio(psp, tmp_path):
    graph = exported_graph(psp.apply("set-input-size", inputs=NEW), tmp_path)
    assert sizes(graph) == [(8, 10)] * 4 + [(61, 75)] * 2
    assert node(graph, "psp_adaptiveavgpooling2d3")["attrs"]["output_size"] == "6"


def test_a_resize_that_follows_nothing_stays(pyramid, tmp_path):
    resized = pyramid.apply("set-input-size", inputs=NEW)
    assert sizes(exported_graph(resized, tmp_path / "out")) == [(31, 38), (61, 75), (4, 4)]
    assert "Left fixed" in resized.history[-1].changes[-1]


def test_dynamic_sizes_reorder_the_nodes(pyramid, tmp_path):
    dynamic = pyramid.apply("set-input-size", dynamic=True)
    graph = exported_graph(dynamic, tmp_path / "out")
    assert [graph["nodes"][edge[0]]["name"] for edge in node(graph, "up")["inputs"]] == ["c2", "lateral"]
    assert dynamic.shapes({"data": (2, 3, 19, 40)})["mask_output"] == (2, 2, 19, 40)


@pytest.mark.judge
@pytest.mark.parametrize("env", ["mx16", "mx19"])
def test_mxnet_runs_the_reordered_graph(env, pyramid, tmp_path):
    pyramid.apply("set-input-size", dynamic=True).export(tmp_path / "out")
    run = (
        "import sys, mxnet as mx; print(mx.sym.load(sys.argv[1]).simple_bind(mx.cpu(), data=(2, 3, 19, "
        "40)).forward()[0].asnumpy().shape)"
    )
    assert run_in(env, "-c", run, tmp_path / "out/model-symbol.json").strip() == "(2, 2, 19, 40)"


def test_an_input_that_no_resize_can_mend_is_refused():
    ckpt = ci.load(entry("mxnet/v1-module"))
    assert finding(ckpt, "input-shape", inputs=NEW).fixes == ()
    with pytest.raises(ci.CheckpointError, match="would still fail at"):
        ckpt.apply("set-input-size", inputs=NEW)


@pytest.mark.parametrize(
    ("inputs", "message"), [({"dta": (1,)}, "Did you mean 'data'"), ({"data": "1x3"}, "lists of sizes")]
)
def test_bad_inputs(psp, inputs, message):
    with pytest.raises(ci.CheckpointError, match=message):
        psp.shapes(inputs)


def test_a_weight_that_contradicts_the_graph(tmp_path):
    arrays = {"arg:c1_weight": (2, 3, 3, 3), "arg:c2_weight": (5, 2, 3, 3)}
    found = finding(ci.load(write_model(tmp_path, PYRAMID[:2], arrays)), "weight-shape")
    assert (found.severity, found.subjects) == ("error", ("c2_weight",))
    assert "(5, 2, 3, 3)" in found.message and "(2, 2, 3, 3)" in found.message


def test_pasted_errors(psp):
    error = "AttributeError: 'Symbol' object has no attribute 'shape'"
    for first in (ci.explain(error)[0], psp.diagnose(error=error)[0]):
        assert "hybrid_forward" in first.message and 'mode="like"' in first.snippet
    first = psp.diagnose(error="MXNetError: Error in operator psp_concat0: [12:00] Incompatible input shape")[0]
    assert first.explains_error and first.fixes[0].id == "set-input-size"


def test_the_command_line_checks_an_input(capsys):
    assert main(["check", str(entry("mxnet/psp-fixed-size")), "--input", "data=1x3x61x75"]) == 1
    assert "--apply 'set-input-size inputs=" in capsys.readouterr().out
