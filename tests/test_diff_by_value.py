"""Tolerances, pairs by value, their recipes, and Markdown."""

import json

import ml_dtypes
import numpy as np
import pytest
from markdown_it import MarkdownIt

import ckpt_inspector as ci
from ckpt_inspector.analysis import arrangements, partners
from ckpt_inspector.cli import main


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("f4")


def diff(a, b, **options):
    return ci.diff(ci.load(a), ci.load(b), **options)


def saved(folder, a, b):
    return [str(ci.load(x).export(folder / f"{name}.safetensors").files[0]) for name, x in (("a", a), ("b", b))]


@pytest.fixture(params=["kept", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(partners, "_KEPT_BYTES", 0)
        monkeypatch.setattr(arrangements, "BLOCK_ELEMENTS", 500)


@pytest.mark.parametrize(
    ("a", "b", "options", "status"),
    [
        ([100.0, 1], [100.05, 1], {"rtol": 1e-3}, "close"),
        ([100.0, 1], [100, 1.05], {"rtol": 1e-3}, "changed"),
        ([0.0], [1e-9], {"rtol": 0.5}, "changed"),
        ([0.0], [1e-9], {"atol": 1e-8}, "close"),
        ([np.nan, -np.inf, 1], [np.nan, -np.inf, 1.01], {"rtol": 0.1}, "close"),
        ([np.inf], [1.0], {"rtol": 1}, "changed"),
        ([1.0], [np.nan], {"atol": 9}, "changed"),
        ([2**62], [2**62 + 1], {"atol": 0.5}, "changed"),
        ([0.1], np.float16([0.1]), {"rtol": 1e-3}, "close"),
    ],
)
def test_tolerances_hold_for_each_element(a, b, options, status):
    assert diff({"w": np.array(a)}, {"w": np.array(b)}, **options).status["w"] == status


@pytest.mark.parametrize("options", [{"rtol": -1}, {"atol": float("nan")}, {"rtol": "1"}, {"by": "shape"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ci.CheckpointError, match=r"number of 0 or more|paired by"):
        diff({"w": noise(1)}, {"w": noise(1)}, **options)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_worst_comes_first_at_any_scale(scale):
    w = noise(50) * np.float32(scale)
    found = diff(dict.fromkeys("abcde", w), {"a": w, "b": w * 1.25, "c": w * 2, "d": w * np.nan})
    assert list(found.name) == list("edcba")
    assert list(found.rel_diff[2:]) == pytest.approx([1, 0.25, 0], rel=1e-5)


@pytest.mark.parametrize(
    ("shape", "convert", "how"),
    [
        ((3, 3, 8, 8), lambda w: w.transpose(3, 2, 0, 1), "transposed by (3, 2, 0, 1)"),
        ((40, 40), lambda w: w.T.astype("f2"), "transposed by (1, 0), cast to float16"),
        ((40,), lambda w: w.astype(ml_dtypes.bfloat16), "cast to bfloat16"),
        ((40,), lambda w: w.astype("f8"), "cast to float64"),
        ((6, 4), lambda w: w.reshape(4, 6), "reshaped to (4, 6)"),
        ((6, 4), lambda w: w.T[..., None, None], "transposed by (1, 0), reshaped to (4, 6, 1, 1)"),
        ((6, 5), lambda w: w.T.reshape(5, 2, 3), "transposed by (1, 0), reshaped to (5, 2, 3)"),
        ((6, 5), lambda w: w.reshape(2, 3, 5).transpose(1, 0, 2), "reshaped to (2, 3, 5), transposed by (1, 0, 2)"),
    ],
)
def test_a_conversion_is_found_and_replays_on_other_values(shape, convert, how, either_way):
    def checkpoints(seed):
        a = {f"old{n}": noise(*shape, seed=seed + n) for n in range(3)}
        return ci.load(a), ci.load({f"new{2 - n}": convert(a[f"old{n}"]).copy() for n in range(3)})

    found = ci.diff(*checkpoints(0), by="value")
    assert list(found.other) == ["new2", "new1", "new0"]
    assert set(zip(found.status, found.how, strict=True)) == {("same", f"renamed, {how}")}
    a, b = checkpoints(10)
    assert set(ci.diff(a.apply(ci.diff_recipe(*checkpoints(0))), b).status) == {"same"}


def test_what_a_converter_got_wrong_is_never_the_same(either_way):
    a = {name: noise(30, 30, seed=n) for n, name in enumerate(["lost", "flipped", "nudged", "huge", "one"])}
    a["huge"][0, 0] = 1e6
    with np.errstate(over="ignore"):
        b = {"fresh": noise(30, 30, seed=9), "f": a["flipped"][::-1], "n": a["nudged"].T * 1.0001}
        b |= {"h": a["huge"].astype("f2"), "o": a["one"].copy()}
    b["o"][7, 7] += 0.5
    found = diff(a, b, by="value", rtol=1e-3)
    assert {row.name: (row.status, row.other) for row in found.itertuples()} == {
        "lost": ("only_a", ""),
        "fresh": ("only_b", ""),
        "flipped": ("changed", "f"),
        "nudged": ("close", "n"),
        "huge": ("changed", "h"),
        "one": ("changed", "o"),
    }
    assert found.how["flipped"] == "renamed, reordered"
    with pytest.warns(ci.core.errors.CheckpointWarning, match="does not give exactly the fresh"):
        ci.diff_recipe(ci.load(a), ci.load(b))


def test_equal_tensors_follow_their_layer_and_say_that_they_are_alike(either_way):
    a, b = {}, {}
    for old, new in enumerate([2, 0, 1]):
        a[f"d{old}/kernel"] = b[f"fc{new}.weight"] = noise(4, 4, seed=old)
        a[f"d{old}/bias"], b[f"fc{new}.bias"] = np.zeros(4, "f4"), np.zeros(4, "f4")
    found = diff(a, b, by="value")
    assert [found.other[f"d{n}/bias"] for n in range(3)] == ["fc2.bias", "fc0.bias", "fc1.bias"]
    assert found.how["d0/bias"] == "renamed, one of 3 alike"


def test_swaps_odd_types_and_unrelated_scales(either_way):
    odd = {"empty": np.zeros((0, 2)), "flag": np.array(True), "z": np.array([1j, 2])}
    a = {"q": noise(9), "k": noise(9, seed=1), "ids": np.arange(5), "gamma": 1 + noise(64) / 20} | odd
    b = {"k": a["q"], "q": a["k"], "i": np.arange(5, dtype="i4"), "g": 1 + noise(64, seed=1) / 20} | odd
    found = diff(a, b, by="value")
    assert found.other.to_dict() == {"q": "k", "k": "q", "ids": "i", "gamma": "", "g": ""} | {x: x for x in odd}
    assert set(found.status[2:]) == {"same"}


def test_swapped_names_are_a_difference(tmp_path, capsys):
    q, k = noise(9), noise(9, seed=1)
    a, b = saved(tmp_path, {"q": q, "k": k, "v": q + k}, {"q": k, "k": q, "value": q + k})
    assert main(["diff", a, b, "--by", "value"]) == 1
    assert "2 misnamed" in capsys.readouterr().out
    assert main(["diff", a, b, "--by", "value", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["agrees"] is False
    rows = ci.diff(a, b, by="value")
    assert set(rows.name[rows.reason == "B has other values under this name."]) == {"q", "k"}


def test_the_command_saves_a_recipe_that_fix_replays(tmp_path, capsys):
    a, b = saved(tmp_path, {"kernel": noise(4, 3)}, {"weight": noise(4, 3).T.astype("f2")})
    recipe = str(tmp_path / "recipe.json")
    assert main(["diff", a, b, "--by", "value", "--save-recipe", recipe, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["tensors"][0]["other"] == "weight"
    assert set(ci.diff(ci.load(a).apply(ci.Recipe.load(recipe)), b).status) == {"same"}
    assert main(["diff", a, b, "--save-recipe", recipe]) == 2


def test_names_stay_text_in_markdown(tmp_path, capsys):
    names = ["a|b", "`<b>x</b>`", "[x](y) *z* @me", "two\nlines"]
    paths = saved(tmp_path, dict.fromkeys(names, noise(2)), dict.fromkeys(names, noise(2) * 2))
    assert main(["diff", *paths, "--markdown"]) == 1
    tokens = MarkdownIt().enable("table").parse(capsys.readouterr().out)
    cells = [tokens[at + 2].children for at, token in enumerate(tokens) if token.type == "tr_open"][1:]
    assert {(cell.type, cell.content) for (cell,) in cells} == {("code_inline", x.replace("\n", "\\n")) for x in names}
