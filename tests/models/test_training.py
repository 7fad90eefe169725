"""A Trainer's checkpoint. The fixture is step 4 of a Llama with two layers, which Transformers 5 saved."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.models.training.orders import orders_of
from ckpt_inspector.models.training.owners import candidates
from tests.models.folders import files_in, llama, write_json

SAVED = Path(__file__).parents[1] / "fixtures" / "trainer" / "checkpoint-4"
EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
QUERY = "model.layers.0.self_attn.q_proj.weight"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "checkpoint-4")


def exported(checkpoint, path):
    checkpoint.export(path)
    return ci.load(path)


def owners(checkpoint):
    states = checkpoint.states()
    return dict(zip(states["parameter"], states["parameter_name"], strict=True))


def findings(checkpoint, **asked):
    return {finding.code: finding for finding in checkpoint.diagnose(**asked)}


def edit_json(path, **keys):
    write_json(path, json.loads(path.read_text()) | keys)


def test_slots_are_rows_of_the_folder_and_not_of_the_weights_file():
    whole, weights = ci.load(SAVED), ci.load(SAVED / "model.safetensors")
    table = whole.table()
    assert list(table[table["role"] != "optimizer"]["name"]) == list(weights.table()["name"])
    assert [owners(whole)[n] for n in (0, 1, 15)] == [EMBEDDING, QUERY, HEAD]
    assert whole.states()["inferred"].all()
    assert not whole.diagnose(target="transformers-5")


def test_metadata():
    metadata = ci.load(SAVED).metadata
    assert (metadata["global_step"], len(metadata["log_history"])) == (4, 4)
    assert metadata["training_args.learning_rate"] == 0.01
    assert metadata["optimizer.param_groups.0.lr"] == pytest.approx(0.01 * 8 / 12)


def test_an_export_keeps_all_and_a_conversion_names_the_rest(folder, tmp_path):
    for name in ("pytorch_model_fsdp_0/.metadata", "global_step4/mp_rank_00_model_states.pt"):
        write_json(folder / name, {})
    ci.load(folder).export(tmp_path / "out")
    assert files_in(tmp_path / "out") == files_in(folder)
    report = ci.load(folder).export(tmp_path / "model.npz")
    assert "optimizer.state.0.exp_avg" in str(report.losses)
    assert len(ci.load(tmp_path / "model.npz").table()) == 21


@pytest.mark.parametrize(
    ("model_type", "first"), [("llama", {"q_proj.weight"}), ("new", {"q_proj.weight", "o_proj.weight"})]
)
def test_an_order_counts_only_for_the_models_known_to_have_it(model_type, first):
    tensors = {"k_proj.weight": (2, 4), "o_proj.weight": (4, 4), "q_proj.weight": (4, 4), "v_proj.weight": (2, 4)}
    group = dict(enumerate([(4, 4), (2, 4), (2, 4), (4, 4)]))
    assert candidates([group], tensors, orders_of(model_type))[0] == first


def test_layers_ascend_by_number_unless_some_are_frozen():
    tensors = {f"layers.{n}.w": (3, 3) for n in sorted(range(11), key=str)}
    assert candidates([dict.fromkeys(range(11), (3, 3))], tensors, [])[2] == {"layers.2.w"}
    assert candidates([dict.fromkeys(range(10), (3, 3))], tensors, [])[2] == set(tensors)


@pytest.mark.parametrize("opened", ["", "model.safetensors"])
@pytest.mark.parametrize("model_type", ["llama", "new"])
def test_slots_follow_new_tokens(folder, tmp_path, opened, model_type):
    edit_json(folder / "config.json", model_type=model_type)
    grown = exported(ci.load(folder / opened).apply("resize", names=[EMBEDDING, HEAD], size=37), tmp_path / "out")
    for name in ("optimizer.state.0.exp_avg", "optimizer.state.15.exp_avg_sq"):
        np.testing.assert_array_equal(grown.array(name), np.pad(ci.load(folder).array(name), [(0, 37 - 34), (0, 0)]))


def test_state_catches_up_with_weights_that_grew_without_it(tmp_path):
    ci.load(SAVED).apply("resize", names=[EMBEDDING], size=37).export(tmp_path / "grown")
    shutil.copy(SAVED / "optimizer.pt", tmp_path / "grown")
    stale = ci.load(tmp_path / "grown")
    finding = findings(stale)["stale-optimizer"]
    assert finding.severity == "error"
    assert not exported(stale.apply(finding.fixes[0]), tmp_path / "out").diagnose()


def test_slots_follow_drop_rename_and_extract(tmp_path):
    before = ci.load(SAVED)
    after = exported(before.apply("drop", match=r"layers\.0\."), tmp_path / "out")
    assert len(owners(after)) == 12
    assert owners(after)[1] == QUERY.replace("0", "1")
    np.testing.assert_array_equal(after.array("optimizer.state.1.exp_avg"), before.array("optimizer.state.8.exp_avg"))
    assert owners(before.apply("rename", pattern="lm_head", to="head"))[15] == "head.weight"
    assert before.apply("extract", prefix="model.").states().empty


def test_a_drop_says_when_the_owner_is_in_doubt(folder, tmp_path):
    edit_json(folder / "config.json", model_type="new")
    report = ci.load(folder).apply("drop", names=[QUERY]).export(tmp_path / "out")
    assert "whose state is whose" in str(report.losses)
    assert "stale-optimizer" in findings(ci.load(tmp_path / "out"))


def test_a_damaged_optimizer_does_not_hide_the_model(folder, tmp_path):
    (folder / "optimizer.pt").write_bytes((SAVED / "optimizer.pt").read_bytes()[:9000])
    checkpoint = ci.load(folder)
    assert len(checkpoint.table()) == 21
    stripped = exported(checkpoint.apply(findings(checkpoint)["unreadable-training-state"].fixes[0]), tmp_path / "out")
    assert [(each.code, each.severity) for each in stripped.diagnose()] == [("fresh-optimizer", "info")]


def test_an_absent_scheduler_and_an_unknown_key(folder):
    (folder / "scheduler.pt").unlink()
    edit_json(folder / "trainer_state.json", mine=1)
    found = findings(ci.load(folder))
    assert (found["fresh-optimizer"].subjects, found["trainer-state-keys"].subjects) == (("scheduler.pt",), ("mine",))


def test_objects_that_a_resume_refuses(folder, tmp_path):
    shutil.copy(SAVED / "training_args.bin", folder / "scheduler.pt")
    finding = findings(ci.load(folder), target="transformers-5")["pickled-objects"]
    assert finding.severity == "error"
    plain = exported(ci.load(folder).apply(finding.fixes[0]), tmp_path / "out")
    assert not plain.diagnose(target="transformers-5")
    assert (tmp_path / "out" / "rng_state.pth").read_bytes() == (SAVED / "rng_state.pth").read_bytes()


def test_a_learning_rate_reaches_the_optimizer_and_the_scheduler(tmp_path):
    edited = ci.load(SAVED).apply("set-metadata", key="learning_rate", value=0.003)
    metadata = exported(edited, tmp_path / "out").metadata
    assert list(metadata["scheduler.base_lrs"]) == [0.003, 0.003]
    assert metadata["optimizer.param_groups.1.lr"] == pytest.approx(0.002)


@pytest.mark.parametrize(("match", "dtype"), [(None, "bfloat16"), ("norm", "float32")])
def test_the_configs_type_follows_a_cast_of_most_weights(tmp_path, match, dtype):
    llama(tmp_path, dtype="float32")
    assert ci.load(tmp_path).apply("cast", dtype="bfloat16", match=match).metadata["dtype"] == dtype
