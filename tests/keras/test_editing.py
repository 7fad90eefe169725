"""Exports, cuts and other edits of Keras files, against what `real_cuts.py` recorded from Keras 2.15 and 3."""

import json
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.formats.keras.ordering import layer_order
from tests.modern.test_keras_and_gguf import keras_shards
from tests.support import interpreter, run_in

HERE = Path(__file__).parent
MODELS = HERE / "cut_models"
FILES = sorted(path.name for path in MODELS.iterdir() if path.suffix != ".json")


def answers(name):
    stem = Path(name).stem
    return json.loads((MODELS / f"answers{stem[-1]}.json").read_text())[stem[:-1]]


def contents_of(ckpt):
    return state_of(ckpt).contents


def exported(ckpt, folder):
    return ckpt.export(folder).files[0]


def items(path):
    """All that h5py sees, with the types of attributes."""
    with h5py.File(zipfile.ZipFile(path).open("model.weights.h5") if zipfile.is_zipfile(path) else path) as file:
        found = {"": file}
        file.visititems(found.__setitem__)
        return {
            name: (
                {key: (repr(value), item.attrs.get_id(key).dtype) for key, value in item.attrs.items()},
                (item.dtype, item[()].tolist()) if isinstance(item, h5py.Dataset) else None,
            )
            for name, item in found.items()
        }


def weights(ckpt):
    layers = contents_of(ckpt).layers
    return {layer.name: [ckpt.array(row).tolist() for row in layer.rows] for layer in layers if layer.rows}


@pytest.mark.parametrize("name", FILES)
def test_an_unedited_export_has_every_group_attribute_and_value(name, tmp_path):
    report = ci.load(MODELS / name).export(tmp_path)
    assert not report.losses and items(tmp_path / name) == items(MODELS / name)


def test_an_archive_keeps_its_texts_and_a_cut_moves_assets_with_their_layer(tmp_path):
    (file := tmp_path / "m.keras").write_bytes((MODELS / "branched3.keras").read_bytes())
    groups = {layer.name: layer.group for layer in contents_of(ci.load(file)).layers}
    with zipfile.ZipFile(file, "a") as archive:
        for name in ("left", "right", "head"):
            archive.writestr(f"assets/{groups[name]}/vocabulary.txt", name)
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(exported(ci.load(file), tmp_path / "same")) as new:
        assert old.namelist() == new.namelist()
        assert all(old.read(name) == new.read(name) for name in old.namelist() if not name.endswith(".h5"))
    with zipfile.ZipFile(
        exported(ci.load(file).apply("cut-graph", outputs=["right", "left"]), tmp_path / "cut")
    ) as cut:
        assets = {name.split("/")[2]: cut.read(name) for name in cut.namelist() if name.startswith("assets/")}
    assert assets == {"dense": b"right", "dense_1": b"left"}


def test_shards_stay_shards_and_their_index_follows(tmp_path):
    files = keras_shards(tmp_path)
    ci.load(files[0]).export(tmp_path / "same")
    assert json.loads((tmp_path / "same" / files[0].name).read_text()) == json.loads(files[0].read_text())
    assert all(items(tmp_path / "same" / file.name) == items(file) for file in files[1:])
    index = exported(ci.load(files[0]).apply("drop", match="dense_0"), tmp_path / "less")
    assert json.loads(index.read_text())["weight_map"] == {"/layers/dense_1/vars": [files[2].name]}


@pytest.mark.parametrize("name", FILES)
def test_a_cut_orders_layers_as_keras_does_and_each_keeps_its_weights(name, tmp_path):
    ckpt = ci.load(MODELS / name)
    before = weights(ckpt)
    assert layer_order(contents_of(ckpt).config) == [node.name for node in ckpt.graph.nodes]
    for number, answer in enumerate(answers(name)[1:]):
        cut = ci.load(exported(ckpt.apply("cut-graph", outputs=answer["cut"]), tmp_path / str(number)))
        assert list(weights(cut).items()) == [(layer, before[layer]) for layer in answer["order"]]
        assert len(cut.tensors) == sum(len(before[layer]) for layer in answer["order"])
        if name.endswith(".h5"):
            assert [layer for layer, rows in contents_of(cut).listed_weights.items() if rows] == answer["order"]


def test_a_cut_names_the_weights_that_it_drops_by_their_old_paths(tmp_path):
    ckpt = ci.load(MODELS / "branched3.keras")
    rows = {layer.name: layer.rows for layer in contents_of(ckpt).layers}
    report = ckpt.apply("cut-graph", outputs=["right"]).export(tmp_path)
    losses = " ".join(report.losses).replace(",", "").split()
    assert rows["left"][0] in losses and rows["right"][0] not in losses
    assert "The model no longer takes a." in " ".join(report.changes)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("shared", "called 2 times"),
        ("shared@2", "no call 2"),
        ("gru:2", "no output 2"),
        ("nested/dense", "inside the nested model 'nested'"),
        ("lefty", "left"),
    ],
)
def test_a_cut_that_cannot_be_made_says_why(output, cause):
    with pytest.raises(ci.CheckpointError, match=cause):
        ci.load(MODELS / "branched2.h5").apply("cut-graph", outputs=[output])


@pytest.mark.parametrize("name", FILES[:4])
def test_stripping_leaves_only_the_layers_weights(name, tmp_path):
    ckpt = ci.load(MODELS / name)
    bare = ci.load(exported(ckpt.apply("strip-optimizer"), tmp_path))
    assert contents_of(ckpt).training_config and not contents_of(bare).training_config
    assert weights(bare) == weights(ckpt) and len(bare.tensors) == sum(map(len, weights(ckpt).values()))


@pytest.mark.parametrize("name", ["stacked2.h5", "stacked2.keras"])
def test_weights_that_no_longer_fit_are_converted_and_never_exported(name, tmp_path):
    ckpt = ci.load(MODELS / name)
    kernel = ckpt.graph.nodes[-1].tensors[0]
    edits = [
        ckpt.apply("drop", names=[kernel]),
        ckpt.apply("reshape", names=[kernel], shape=[9]),
        ckpt.apply("rename-each", names={kernel: "head.weight"}),
        ckpt.apply("cast", dtype="bfloat16"),
    ]
    for number, edited in enumerate(edits):
        with pytest.raises(ci.CheckpointError, match=r"no longer fit|only Keras 3 reads bfloat16"):
            edited.export(tmp_path / "out")
        assert list(ci.load(exported(edited, tmp_path / f"{number}.safetensors")).tensors)


def test_a_layer_of_bare_weights_is_renamed_in_lists_too_long_for_one_attribute(tmp_path):
    names = [f"{n}".ljust(30_000, "x") for n in range(3)]
    with h5py.File(tmp_path / "w.h5", "w") as file:
        file.attrs["keras_version"] = "2.2.4"
        file.attrs.update(layer_names0=np.bytes_(names[:2]), layer_names1=np.bytes_([names[2], "old"]))
        for name in names:
            file.create_group(name).attrs["weight_names"] = []
        file["old/old/kernel:0"] = [1.0]
        file["old"].attrs["weight_names"] = ["old/kernel:0"]
    ckpt = ci.load(tmp_path / "w.h5").apply("rename-each", names={"old/old/kernel:0": "new/new/kernel:0"})
    with h5py.File(exported(ckpt, tmp_path / "out")) as file:
        assert [name.decode() for n in "01" for name in file.attrs[f"layer_names{n}"]] == [*names, "new"]
        assert list(file["new"].attrs["weight_names"]) == [b"new/kernel:0"] and "old" not in file


@pytest.mark.judge
@pytest.mark.parametrize(("env", "major"), [("keras2", "2"), ("tf2", "3")])
def test_real_keras_gives_the_recorded_outputs_of_exports_and_cuts(env, major, tmp_path):
    jobs = {}
    for name in (name for name in FILES if Path(name).stem.endswith(major)):
        ckpt, (whole, *cuts) = ci.load(MODELS / name), answers(name)
        edits = [(ckpt, whole, 1e-5), (ckpt.apply("strip-optimizer").apply("cast", dtype="float16"), whole, 1e-2)]
        edits += [(ckpt.apply("cut-graph", outputs=answer["cut"]), answer, 1e-5) for answer in cuts]
        for edited, answer, tolerance in edits:
            jobs[str(exported(edited, tmp_path / str(len(jobs))))] = answer["outputs"], tolerance
    (tmp_path / "jobs.json").write_text(json.dumps(list(jobs)))
    found = json.loads(run_in(env, HERE / "real_cuts.py", "load", tmp_path / "jobs.json").splitlines()[-1])
    for (path, (wanted, tolerance)), outputs in zip(jobs.items(), found, strict=True):
        np.testing.assert_allclose(np.concatenate(outputs), np.concatenate(wanted), atol=tolerance, err_msg=path)


@pytest.mark.judge
def test_verify_with_runs_the_export_and_the_original(tmp_path):
    report = ci.load(MODELS / "branched2.h5").export(tmp_path, verify_with=interpreter("keras2"))
    assert "outputs agree with the original's" in " ".join(report.checked)


@pytest.mark.parametrize("name", FILES)
def test_a_cut_after_a_conversion_keeps_each_layers_weights(name, tmp_path):
    ckpt, to = ci.load(MODELS / name), "3" if "2" in name else "2"
    before, converted = weights(ckpt), ckpt.apply("retarget-version", version=to)
    for number, answer in enumerate(answers(name)[1:]):
        cut = ci.load(exported(converted.apply("cut-graph", outputs=answer["cut"]), tmp_path / str(number)))
        assert weights(cut) == {layer: before[layer] for layer in answer["order"]}
        assert cut.verdicts().loc[f"keras-{to}", "verdict"] == "loads"


@pytest.mark.parametrize("name", ["stacked2.h5", "stacked3.keras"])
def test_a_model_that_has_lost_one_weight_is_not_said_to_load(name):
    ckpt = ci.load(MODELS / name)
    rows = next(layer.rows for layer in contents_of(ckpt).layers if len(layer.rows) > 1)
    assert "loads" not in set(ckpt.apply("drop", names=[rows[-1]]).verdicts()["verdict"])


def test_a_suffix_that_keras_would_misread_is_refused(tmp_path):
    with h5py.File(tmp_path / "m.weights.h5", "w") as file:
        file.create_group("vars")
        file["layers/dense/vars/0"] = np.ones(2, "f4")
    for source, wrong, right in (
        (MODELS / "stacked2.h5", "x.weights.h5", "x.h5"),
        (tmp_path / "m.weights.h5", "y.h5", "y.weights.h5"),
    ):
        with pytest.raises(ci.CheckpointError, match=f"Name it {right}"):
            ci.load(source).export(tmp_path / wrong)
        assert not (tmp_path / wrong).exists() and ci.load(source).export(tmp_path / right).files[0].name == right
