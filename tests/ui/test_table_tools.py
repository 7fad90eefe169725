"""The table's search, scopes, statistics, CSV and way into the fix form."""

import base64
import csv
import io
import re
from dataclasses import replace

import ipywidgets as w
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.stats import all_stats
from ckpt_inspector.ui.fixes import fields
from ckpt_inspector.views.table import search
from ckpt_inspector.views.table.rows import TableRows
from ckpt_inspector.views.table.scopes import Scopes
from tests.tensors import tensor_of
from tests.ui.driving import choose_fix, click, find, pane, shown
from tests.ui.test_table_pane import User

NET = {"a/x/w": 1, "b/w": 10, "a/x/b": 2, "a/w": 3, "b/b": 20, "top": 4}


@pytest.fixture(params=[False, True], ids=["paged", "static"])
def user(request, monkeypatch):
    monkeypatch.setattr("ckpt_inspector.ui.table.stock.PAGE_ROWS", 15)  # so that one page has all of the tree
    made = User(request.param)
    yield made
    made.pane.close()


def grouped(user):
    user.pane.show(TableRows(tensor_of([1.0] * size, name=name) for name, size in NET.items()))
    find(user.pane, w.Checkbox, description="Group by scope").value = True


def lines(user):
    return [line.lstrip("▸▾! ") for line in user.lines()]


def names(user):
    return " ".join(line.split()[0] for line in lines(user))


def test_a_bad_pattern_is_explained_and_the_last_good_one_stays(user):
    user.search.value = r"^FC\d$"
    assert names(user) == "fc2 FC1"
    for bad, cause in [("fc(", "not a regular expression"), ("f{99999999999}", "repeat count")]:
        user.search.value = bad
        assert cause in user.pane.status.error and names(user) == "fc2 FC1"
    user.search.value = "10|abs"
    assert (user.pane.status.error, names(user)) == ("", "fc10 absent")


def test_a_pattern_that_would_run_for_years_is_given_up(monkeypatch):
    monkeypatch.setattr(search, "SECONDS_ALLOWED", 0.05)
    with pytest.raises(ci.CheckpointError, match="takes too long"):
        search.matching(["stage1_unit2_conv1_weight" * 4 + "."], r"(\w|\w\w)+$")


def test_rows_are_filtered_by_role(user):
    user.pane.show(TableRows([tensor_of([1], name="w"), replace(tensor_of([1], name="mean"), role="statistic")]))
    user.role.label = "statistic"
    assert names(user) == "mean"


@pytest.mark.parametrize(
    ("given", "prefixes"),
    [
        ("net/a/w net/a/b net/c/w", ["net/", "net/a/"]),
        ("model.fc.weight model.fc.bias", ["model.fc."]),
        ("stage1_unit2_bn_moving_mean stage1_unit2_bn_moving_var stage1_unit3_w", ["stage1_", "stage1_unit2_bn_"]),
        ("w b /x /y", []),
    ],
)
def test_scopes_are_read_from_names(given, prefixes):
    assert Scopes(given.split()).prefixes == prefixes


def test_scopes_fold_and_their_subtotals_follow_the_filter(user):
    grouped(user)
    assert lines(user)[:2] == ["a/ 3 tensors 48 B", "b/ 2 tensors 240 B"]
    user.fold(0)
    assert names(user) == "a/ a/x/ a/w b/ top"
    user.click("Unfold all")
    assert names(user) == "a/ a/x/ a/x/w a/x/b a/w b/ b/w b/b top"
    user.sort("size")
    assert names(user) == "b/ b/b b/w a/ a/x/ a/x/b a/x/w a/w top"
    user.search.value = "a.*w"
    assert (names(user), lines(user)[0]) == ("a/ a/x/ a/x/w a/w", "a/ 2 tensors 32 B")
    user.search.value = "nothing"
    assert (names(user), user.pane.status.error) == ("", "")


def test_a_folded_scope_is_selected_whole_and_opens_for_a_selection_from_outside(user):
    grouped(user)
    user.pick(2, 1)
    assert user.calls == [["top", "b/w", "b/b"]]
    user.pane.select(["a/x/b"])
    assert (names(user), user.selected()) == ("a/ a/x/ a/x/w a/x/b a/w b/ top", [3])
    user.click("Select all")
    assert (sorted(user.calls[-1]), user.selected()) == (sorted(NET), [2, 3, 4, 5, 6])


def test_statistics_fill_in_sort_and_mark_rows(user):
    tensors = [tensor_of([0.0, 4.0], name="w"), tensor_of([np.nan, -np.inf, -1e-7], name="bad")]
    stats = all_stats(tensors[:1])
    user.pane.show(TableRows(tensors))
    find(user.pane, w.ToggleButton, description="Statistics").value = True
    user.pane.show_stats(stats)
    user.sort("min")
    assert lines(user) == ["w 0 4 2 2 50% 0", "bad … … … … … …"]
    stats.update(all_stats(tensors))
    user.pane.show_stats(stats)
    assert lines(user) == ["bad -1e-7 -1e-7 -1e-7 0 0 2", "w 0 4 2 2 50% 0"]
    assert user.lines()[0].startswith("!") if user.static else user.view.listing["rows"][0].marks == "flawed"
    find(user.pane, w.ToggleButton, description="1 with NaN/inf").value = True
    assert names(user) == "bad"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("*weight", [0, 2]),
        ("conv*", [0, 1]),
        ("net*wei", [2]),
        ("*conv[2-9]*", [2]),
        ("?onv1.b*", [1]),
        ("v1.*s$", [1]),
    ],
)
def test_a_glob_is_taken_as_one(text, found):
    assert search.matching(["conv1.weight", "conv1.bias_weights", "net.conv2.weight"], text) == found


def test_a_column_with_one_value_is_a_caption_until_it_is_asked_for(user):
    user.pane.show(TableRows(replace(tensor_of(1.0, name=name), collection="arg") for name in "ab"))
    assert (lines(user)[0], user.footer()) == ("a scalar 8 B", "2 tensors · all float64, dense, in arg")
    find(user.pane, w.ToggleButton, description="All columns").value = True
    assert (lines(user)[0], user.footer()) == ("a scalar float64 default arg 8 B", "2 tensors")


def test_the_common_start_is_that_of_most_names():
    given = ["lm_head.weight", *(f"model.layers.{n}.weight" for n in range(10, 19))]
    assert TableRows(tensor_of([1], name=name) for name in given).common_start == "model.layers."


@pytest.fixture
def inspector(tmp_path):
    arrays = {"=cmd()": [-1.5], "other": [1.0], " @c,\n": [2.0, 3.0], "fc": [0.0]}
    np.savez(tmp_path / "w.npz", **{name: np.array(values, "float32") for name, values in arrays.items()})
    made = ci.Inspector(tmp_path / "w.npz", static=True)
    find(pane(made, "table-pane"), w.Text).value = "c"
    find(pane(made, "table-pane"), w.ToggleButton, description="Tools").value = True
    yield made
    made.close()


def test_the_csv_is_filtered_and_sorted_and_holds_no_formula(inspector, tmp_path):
    for _ in ("descending", "ascending"):
        find(inspector, w.Button, tooltip="Sort by size").click()
    for label in ("Save CSV on the server", "Save CSV on the server", "Download CSV"):
        click(inspector, label)
    saved = (tmp_path / "tensors.csv").read_bytes()
    rows = csv.DictReader(io.StringIO(saved.decode("utf-8-sig")))
    assert [(row["name"], row["min"]) for row in rows] == [("'=cmd()", "-1.5"), ("fc", "0.0"), (r"' @c,\n", "2.0")]
    assert (tmp_path / "tensors-2.csv").read_bytes() == saved
    assert base64.b64decode(re.search(r'text/csv;base64,(.*?)"', shown(inspector))[1]) == saved


@pytest.mark.parametrize("most_shown", [1, 500])
def test_a_fix_is_applied_to_all_that_match(inspector, monkeypatch, most_shown):
    monkeypatch.setattr(fields, "MOST_NAMES_SHOWN", most_shown)
    click(inspector, "Select all")
    click(inspector, "Fix selected…")
    form = pane(inspector, "form")
    assert find(inspector, w.Tab).children[find(inspector, w.Tab).selected_index] is pane(inspector, "fixes")
    choose_fix(inspector, "Drop tensors")
    click(form, "Apply")
    assert list(inspector.checkpoint.tensors) == ["other"]
