"""A name from a file stays text wherever it is shown or written."""

import ast
import json
from html.parser import HTMLParser

import ipywidgets as w
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main

NAMES = (
    "<img src=x onerror=alert(1)>",
    "=cmd()|' /C calc'!A0",
    r"$\frac$",
    "[red]x[/blue]",
    "\x1b]0;title\x07\x1b[2J\u202e",
    "'\"); import os #\n{0}%s",
    "half\udcff",
)


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def path(name, tmp_path):
    """The name is that of a tensor, a node, an operator, an attribute and, as far as it can be, the files."""
    prefix = tmp_path / name.replace("/", "")
    nodes = [{"op": "null", "name": each, "inputs": []} for each in ("data", name)]
    nodes.append({"op": name, "name": f"{name}_op", "attrs": {name: name}, "inputs": [[0, 0, 0], [1, 0, 0]]})
    graph = {"nodes": nodes, "arg_nodes": [0, 1], "heads": [[2, 0, 0]]}
    prefix.with_name(f"{prefix.name}-symbol.json").write_text(json.dumps(graph))
    return ci.load({name: np.array([[1.0, np.nan]], "f4")}).export(f"{prefix}-0000.params").files[0]


class Markup(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert dict(attributes).get("src") != "x" and "onerror" not in dict(attributes)


def test_in_the_terminal_and_the_report(path, tmp_path, capsys):
    report = tmp_path / "report.html"
    for command in (
        ["show"],
        ["check", "--values"],
        ["fix", "--dry-run"],
        ["scan", "--workers", "0"],
        ["report", "--values", "-o", str(report)],
    ):
        assert main([*command, str(path)]) in (0, 1)
    printed = "".join(capsys.readouterr())
    assert printed.replace("\n", "").isprintable()
    assert "[red]x[/blue]" in printed or "[red]" not in path.name
    Markup().feed(report.read_text(encoding="utf-8"))


def test_in_the_widget_and_its_plots(path, name):
    before = set(w.widgets.widget._instances)
    inspector = ci.Inspector(path, static=True)
    inspector.workspace.select_tensors([name])
    ours = [widget for key, widget in w.widgets.widget._instances.items() if key not in before]
    pages = [widget.value for widget in ours if isinstance(widget, w.HTML)]
    assert any("<svg" in page for page in pages)
    for page in (*pages, inspector.checkpoint._repr_html_()):
        Markup().feed(page)
    json.dumps([widget.get_state() for widget in ours], ensure_ascii=False, default=str).encode()
    assert not any("Traceback" in page for page in pages)
    inspector.close()


def test_in_generated_python_and_a_recipe(path, name, tmp_path):
    edited = ci.load(path).apply("cast", names=[name], dtype="float64")
    calls = [node for node in ast.walk(ast.parse(edited.recipe.to_python())) if isinstance(node, ast.Call)]
    assert [call.func.attr for call in calls] == ["load", "apply"]
    assert ci.Recipe.load(edited.recipe.save(tmp_path / "recipe.json")) == edited.recipe


@pytest.mark.parametrize(
    "step",
    [{"fix": "__import__('os')"}, {"fix": "export", "options": {"path": "x"}}, {"fix": "drop", "options": {"self": 1}}],
)
def test_a_recipe_reaches_nothing_but_fixes(step, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"format": "ckpt-inspector-recipe", "version": 1, "steps": [step]}))
    with pytest.raises(ci.CheckpointError, match=r"there is no (fix|option)"):
        ci.load({"a": [1.0]}).apply(ci.Recipe.load(tmp_path / "r.json"))
