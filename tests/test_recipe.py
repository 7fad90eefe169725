"""A recipe replays what was done, or says that it cannot."""

import json

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.support import entry


@pytest.fixture
def files(tmp_path):
    paths = {name: tmp_path / f"{name}.safetensors" for name in ("model", "ones", "sevens")}
    for path, value in zip(paths.values(), (0, 1, 7), strict=True):
        ci.load({"w": np.full(2, value, "f4")}).export(path)
    return paths


def filled(checkpoint, source):
    return checkpoint.apply("fill-missing", source=source, names=["w"])


def test_the_edits_of_a_donor_are_replayed(files, tmp_path):
    edited = filled(ci.load(files["model"]), filled(ci.load(files["ones"]), files["sevens"]))
    file = edited.recipe.save(tmp_path / "recipe.json")
    assert json.loads(file.read_text())["version"] == 2
    replayed = ci.load(files["model"]).apply(ci.Recipe.load(file))
    assert replayed.array("w").tolist() == [7, 7] and replayed.recipe == edited.recipe
    exec(edited.recipe.to_python(), scope := {})
    assert scope["ckpt"].array("w").tolist() == [7, 7]


def test_a_plain_recipe_is_still_version_1(files):
    assert json.loads(filled(ci.load(files["model"]), files["ones"]).recipe.to_json())["version"] == 1


def test_arrays_in_memory_are_replayed_and_not_saved(files, tmp_path):
    recipe = filled(ci.load(files["model"]), {"w": np.full(2, 3, "f4")}).recipe
    assert ci.load(files["ones"]).apply(recipe).array("w").tolist() == [3, 3]
    with pytest.raises(ci.CheckpointError, match="'source' of fill-missing is arrays in memory"):
        recipe.save(tmp_path / "recipe.json")
    assert not list(tmp_path.glob("*recipe*"))


@pytest.mark.parametrize("is_in_a_file", [True, False])
def test_an_offered_fix_fits_the_model_as_it_was_given(is_in_a_file, files):
    model = ci.load(files["ones"] if is_in_a_file else {"w": np.ones(2, "f4")}).apply("rename", pattern="^", to="net.")
    checkpoint = ci.load(files["model"])
    [finding] = checkpoint.diagnose(like=model)
    assert list(checkpoint.apply(finding.fixes[0]).tensors) == ["net.w"]


def test_load_options_are_saved_and_demanded(tmp_path):
    path = entry("tvm/params-dtypes")
    edited = ci.load(path, type_codes="new").apply("rename", pattern="^", to="x_")
    file = edited.recipe.save(tmp_path / "recipe.json")
    recipe = ci.Recipe.load(file)
    with pytest.raises(ci.CheckpointError, match="opened with type_codes='new'"):
        ci.load(path).apply(recipe)
    assert ci.load(path, **recipe.load_options).apply(recipe).table().equals(edited.table())
    assert main(["fix", str(path), "--recipe", str(file), "--dry-run"]) != 2


@pytest.mark.parametrize(("version", "said"), [("1", 'must be a number such as 1; it is "1"'), (3, "Upgrade")])
def test_a_wrong_version_is_named(version, said, tmp_path):
    (file := tmp_path / "r.json").write_text(
        json.dumps({"format": "ckpt-inspector-recipe", "version": version, "steps": []})
    )
    with pytest.raises(ci.CheckpointError, match=said):
        ci.Recipe.load(file)
