"""Input shapes in the Inspector: the field, the graph, the Layers tab and the form."""

import re
from dataclasses import replace

import anywidget
import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import OptionError
from ckpt_inspector.core.options import Option
from ckpt_inspector.core.shapes import Inference, Mismatch
from ckpt_inspector.ui import layers
from ckpt_inspector.ui.fixes.fields import Field
from ckpt_inspector.ui.graph.pane import GraphPane
from ckpt_inspector.views.dimensions import compact
from ckpt_inspector.views.graph import scene
from ckpt_inspector.views.graph.diagram import build_diagram
from ckpt_inspector.views.graph.folding import fold
from ckpt_inspector.views.graph.shape_labels import label_shapes
from tests.graphs import chain, layered
from tests.support import entry
from tests.ui.driving import choose_fix, click, find, open_tab, pane, shown

PSP = "mxnet/psp-fixed-size"
NEW = (1, 3, 61, 75)


@pytest.fixture
def inspector():
    made = ci.Inspector(entry(PSP), static=True)
    yield made
    made.close()


def enter(inspector, text):
    find(pane(inspector, "inputs"), w.Text).value = text


def errors(inspector):
    return [finding.code for finding in inspector.workspace.findings if finding.severity == "error"]


def test_a_shape_fails_is_fixed_and_outlives_undo_but_not_the_checkpoint(inspector):
    field = find(pane(inspector, "inputs"), w.Text)
    assert field.placeholder.startswith("?, 3, ")
    enter(inspector, "1x3x61x75")
    assert errors(inspector) == ["input-shape"]
    assert " failed" in shown(inspector) and "Fails at psp_concat0" in shown(inspector)
    click(inspector, "Set the sizes for this input")
    assert not errors(inspector) and ">fits<" in shown(inspector) and " failed" not in shown(inspector)
    assert f">{compact(NEW)}</text>" in shown(inspector)
    click(inspector, "Undo")
    inspector.workspace.set_target("mxnet-1.9")
    inspector.workspace.check_values()
    assert (errors(inspector), field.value) == (["input-shape"], "1, 3, 61, 75")
    inspector.workspace.open(entry(PSP))
    assert (errors(inspector), inspector.workspace.inputs, field.value) == ([], {}, "")


def test_bad_text_changes_nothing_and_an_empty_field_forgets_the_shape(inspector):
    enter(inspector, "1,3,61,75")
    enter(inspector, "1,<b>")
    assert "&lt;b&gt;&#x27; is not a shape" in shown(inspector)
    assert inspector.workspace.inputs == {"data": NEW}
    enter(inspector, "")
    assert inspector.workspace.inputs == {} and not errors(inspector)
    with pytest.raises(OptionError, match="Did you mean 'data'"):
        inspector.workspace.set_input("date", NEW)


def test_the_shape_of_an_input_that_a_fix_removes_comes_back_with_it(inspector):
    workspace = inspector.workspace
    workspace.open(entry("mxnet/module-epochs"))
    workspace.set_input("softmax_label", (2,))
    workspace.apply("strip-training-head")
    assert workspace.inputs == {}
    workspace.undo()
    assert workspace.inputs == {"softmax_label": (2,)}


def test_without_a_graph_there_is_no_field_and_no_operator(inspector):
    inputs = pane(inspector, "inputs")
    inspector.workspace.open(entry("mxnet/v2-dtypes"))
    assert inputs.layout.display == "none"
    assert "layers are read from the tensors" in shown(open_tab(inspector, "Layers"))


def test_new_shapes_need_no_new_layout(monkeypatch):
    view = GraphPane()
    view.show(chain(3), {})
    canvas = find(view, anywidget.AnyWidget)
    serial = canvas.scene["serial"]
    monkeypatch.setattr(scene, "lay_out", None)
    view.show_shapes(Inference({}, {}, [((2, None),), (None,), ((1,), (2,))], [0] * 3, [Mismatch(1, "at step1")]))
    assert canvas.shape_labels == {"scene": serial, "labels": f"{compact((2, None))}\n\n1 +1", "failed": [1]}
    assert canvas.scene["serial"] == serial


def test_a_folded_scope_shows_what_leaves_it_and_what_fails_in_it():
    graph = layered()
    found = Inference({}, {}, [((position,),) for position in range(len(graph.nodes))], [])
    diagram = fold(graph, build_diagram(graph), {("net",)})
    labels = label_shapes(graph, diagram, replace(found, mismatches=[Mismatch(7, "")]))
    assert (labels.texts, labels.failed) == ({0: "0", 1: "4", 2: "8"}, {2})


def test_layers_are_counted_only_in_view_and_say_what_is_unknown(inspector, monkeypatch):
    calls, count = [], layers.layers_of
    monkeypatch.setattr(layers, "layers_of", lambda *arguments: calls.append(1) or count(*arguments))
    enter(inspector, "?,3,?,?")
    assert not calls
    tab = open_tab(inspector, "Layers")
    assert f">{inspector.checkpoint.summary()['Parameters']}</th>" in shown(tab) and "are unknown" in shown(tab)
    enter(inspector, "1,3,61,75")
    assert "at least" in shown(tab) and ">partial<" in shown(tab)
    click(inspector, "Set the sizes for this input")
    assert "unknown" not in shown(tab) and ">partial<" not in shown(tab)
    assert f">{sum(inspector.workspace.inference.multiply_adds):,}</th>" in shown(tab)


def test_layers_come_a_page_at_a_time_in_the_chosen_order(inspector, monkeypatch):
    monkeypatch.setattr(layers, "PAGE_ROWS", 4)
    tab = open_tab(inspector, "Layers")
    find(tab, w.Dropdown).value = "parameters"
    pages = []
    for _ in range(2):
        pages.append([int(n.replace(",", "")) for n in re.findall(r'<td class="ckpt-figure">([\d,]+)<', shown(tab))])
        click(tab, "Next")
    assert [len(page) for page in pages] == [4, 4]
    assert pages[0] + pages[1] == sorted(pages[0] + pages[1], reverse=True) and pages[0] != pages[1]


def test_the_form_takes_its_shapes_from_the_field(inspector):
    form = choose_fix(inspector, "Set the input size")
    enter(inspector, "1,3,61,75")
    assert find(form, w.Textarea).value == "data: 1, 3, 61, 75"
    find(form, w.Textarea).value = "1x3x80x80"
    click(form, "Apply")
    assert inspector.checkpoint.history[-1].step.options == {"inputs": {"data": [1, 3, 80, 80]}}


def typed(kind, text):
    field = Field(Option("value", kind, ""), lambda: ("a", "b:0"), make_browser=None)
    field.control.value = text
    return field.value


def test_fields_read_shapes_and_numbers():
    assert typed("shapes", "a: 1x?\n\nb:0: ()") == {"a": (1, None), "b:0": ()}
    assert (typed("number", " 1e-3"), typed("number", " "), typed("shapes", "")) == (0.001, None, None)
    zero = Field(Option("value", "number", "", default=0), tuple, make_browser=None)
    assert (zero.control.value, zero.value) == ("0", 0)
    for kind, message in (("shapes", "must be 'name: shape'"), ("number", "must be a number")):
        with pytest.raises(OptionError, match=message):
            typed(kind, "1,2")


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("AttributeError: 'Symbol' object has no attribute 'shape'", "hybrid_forward"),
        ("AttributeError: 'Parameter' object has no attribute 'stype'", ".data()"),
    ],
)
def test_an_empty_inspector_explains_an_error_with_a_snippet(error, advice):
    empty = ci.Inspector(static=True)
    find(pane(empty, "findings"), w.Textarea).value = error
    explanation, snippet = shown(pane(empty, "finding")).split('<pre class="ckpt-code">')
    empty.close()
    assert advice in explanation and advice in snippet
