"""DeepSpeed ZeRO folders. The format contract compares their weights with those of DeepSpeed's own converter."""

import hashlib
import json
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.errors import ExportError, FixRefusedError
from ckpt_inspector.formats.torch.zero.writing import with_value
from tests.safety.samples import values_of
from tests.support import FIXTURES, copy_case, expected

PARTITIONED = ("stage1", "stage1_bf16", "stage2_bf16", "stage3")
MODEL = "mp_rank_00_model_states.pt"


def opened(case):
    return ci.load(FIXTURES / "deepspeed" / case)


def step_of(case, folder):
    """The folder of the step, in a copy of the run."""
    return copy_case(f"deepspeed/{case}", folder) / "global_step2"


def optimizer_file(rank):
    return f"zero_pp_rank_{rank}_mp_rank_00_optim_states.pt"


def rewrite(path, key, value):
    """Sets one value in the pickle of a rank's file."""
    contents = state_of(ci.load(path)).contents
    (file,) = (rank.file for rank in (*contents.models, *contents.optimizers) if rank.file.name.endswith(path.name))
    output = file.edited(with_value(file.root, key, value), known={}).output()
    with (new := path.with_name("new")).open("wb") as stream:
        output.write(stream)
    new.replace(path)


def said(checkpoint, code, **question):
    return " ".join(finding.message for finding in checkpoint.diagnose(**question) if finding.code == code)


def exported(checkpoint, path):
    checkpoint.export(path)
    return ci.load(path)


@pytest.mark.parametrize("case", PARTITIONED)
def test_moments_are_cut_as_deepspeed_cuts_them_and_have_their_owners(case):
    checkpoint = opened(case)
    wanted = json.loads((FIXTURES / "deepspeed" / case / "reference.json").read_text(encoding="utf-8"))
    slots = {name: tensor.slot for name, tensor in checkpoint.tensors.items() if tensor.slot}
    assert {name: hashlib.sha256(checkpoint.array(name).tobytes()).hexdigest() for name in slots} == wanted
    assert all(name.startswith(f"optimizer.state.{slot.parameter_name}.") for name, slot in slots.items())
    assert checkpoint.diagnose(values=True) == []


@pytest.mark.parametrize("case", ["stage2_bf16", "stage3"])
def test_any_range_of_bytes_is_read_without_the_rest(case):
    data = opened(case).tensors["embed.weight"].dense()
    whole = data.read()
    for start in range(0, len(whole), 7):
        for size in (min(size, len(whole) - start) for size in (1, 6, 61)):
            assert data.slice(start, size).read() == whole[start : start + size]


@pytest.mark.parametrize("case", ["stage0", *PARTITIONED])
def test_a_conversion_is_the_state_dict_and_names_what_it_leaves(case, tmp_path):
    report = opened(case).export(tmp_path / "model.safetensors")
    digests = {name: hashlib.sha256(data).hexdigest() for name, (*_, data) in values_of(ci.load(tmp_path)).items()}
    assert digests == {tensor["name"]: tensor["sha256"] for tensor in expected(f"deepspeed/{case}")["tensors"]}
    assert "exp_avg" in " ".join(report.losses)


def test_metadata_has_the_run_and_not_the_bookkeeping():
    metadata = opened("stage2_bf16").metadata
    assert (metadata["global_steps"], metadata["epoch"], metadata["ds_config.zero_optimization.stage"]) == (2, 4, 2)
    assert [value for key, value in metadata.items() if key.endswith(".lr")] == [0.02, 0.01]
    assert not [key for key in opened("stage1").metadata if "param_shapes" in key or "fragments" in key]


def test_latest_chooses_the_step_and_the_others_are_its_run(tmp_path):
    step = step_of("stage3", tmp_path)
    shutil.copytree(step, step.with_name("global_step10"))
    checkpoint = ci.load(step.parent)
    assert checkpoint.name.startswith("global_step2/")
    assert list(checkpoint.steps()) == ["global_step2", "global_step10"]
    (step.parent / "latest").write_text("global_step11")
    assert ci.load(step.parent).files[0].parent.name == "global_step10"
    assert "tag='global_step10'" in said(ci.load(step.parent), "no-latest")


@pytest.mark.parametrize("rank", range(3))
@pytest.mark.parametrize("case", ["stage1", "stage3"])
def test_a_missing_rank_names_its_file_and_the_tensors(case, rank, tmp_path):
    step = step_of(case, tmp_path)
    (step / optimizer_file(rank)).unlink()
    checkpoint = ci.load(step)
    lost = [name for name, tensor in checkpoint.tensors.items() if not tensor.stored]
    message = said(checkpoint, "damaged-file")
    assert f"{optimizer_file(rank)}: this file is missing" in message and f"not {lost[0]}" in message
    with pytest.raises(ci.CheckpointError, match="salvage"):
        checkpoint.export(tmp_path / "model.safetensors")
    kept = values_of(exported(checkpoint.apply("salvage"), tmp_path / "model.safetensors"))
    assert "frozen.weight" in kept and kept.items() <= values_of(opened(case)).items()


def test_a_missing_model_file_of_stage_3_takes_the_frozen_parameters(tmp_path):
    step = step_of("stage3", tmp_path)
    (step / f"zero_pp_rank_1_{MODEL}").unlink()
    assert "not frozen.weight and frozen.bias." in said(ci.load(step), "damaged-file")


def test_the_model_file_alone_is_called_rounded(tmp_path):
    step = step_of("stage2_bf16", tmp_path)
    for file in step.glob("*_optim_states.pt"):
        file.unlink()
    checkpoint = ci.load(step)
    assert checkpoint.tensors["mix.weight"].dtype == "bfloat16"
    assert "float32 weights" in said(checkpoint, "no-partitions")


def test_a_rank_from_another_step_is_not_mixed_in(tmp_path):
    step = step_of("stage3", tmp_path)
    rewrite(step / optimizer_file(1), "optimizer_state_dict.optimizer_state_dict.state.0.step", 1)
    checkpoint = ci.load(step)
    assert f"{optimizer_file(1)}: it is from the optimizer's step 1" in said(checkpoint, "damaged-file")
    assert not checkpoint.tensors["mix.weight"].stored


def test_the_rank_of_an_earlier_run_is_named_and_not_read(tmp_path):
    step = step_of("stage1", tmp_path)
    shutil.copy(step / optimizer_file(0), step / optimizer_file(3))
    assert optimizer_file(3) in said(ci.load(step), "stray-ranks")
    assert values_of(ci.load(step)) == values_of(opened("stage1"))


@pytest.mark.parametrize(("case", "file"), [("stage1", MODEL), ("stage3", f"zero_pp_rank_0_{MODEL}")])
def test_shapes_that_do_not_fill_the_partitions_assemble_nothing(case, file, tmp_path):
    step = step_of(case, tmp_path)
    rewrite(step / file, "param_shapes.0.embed.weight", (3, 3))
    checkpoint = ci.load(step)
    assert "do not add up" in said(checkpoint, "unread-file")
    assert not checkpoint.tensors["embed.weight"].stored


@pytest.mark.parametrize(
    ("file", "variant"),
    [
        ("mp_rank_01_model_states.pt", "tensor or pipeline parallelism"),
        ("layer_01-model_00-model_states.pt", "by pipeline parallelism"),
        ("layer_0_expert_1_mp_rank_00_model_states.pt", "mixture of experts"),
        ("zero/optimizer_state.pt", "universal checkpoints"),
    ],
)
def test_a_variant_is_refused_by_name(file, variant, tmp_path):
    step = step_of("stage1", tmp_path)
    (step / file).parent.mkdir(exist_ok=True)
    shutil.copy(step / MODEL, step / file)
    checkpoint = ci.load(step)
    assert variant in said(checkpoint, "unread-file")
    with pytest.raises(ci.CheckpointError):
        checkpoint.export(tmp_path / "model.safetensors")


def test_another_number_of_ranks_is_explained():
    error = "The checkpoint being loaded used a DP world size of 3 but the current world size is 8."
    assert "split over 3 ranks, and the job has 8" in said(opened("stage1"), "other-world-size", error=error)


def test_slots_and_ties_follow_their_parameter():
    checkpoint = opened("stage3")
    resized = checkpoint.apply("resize", names=["embed.weight"], axis=0, size=9).tensors
    assert resized["head.weight"].shape == resized["optimizer.state.embed.weight.exp_avg"].shape == (9, 5)
    renamed = checkpoint.apply("rename", pattern="^mix", to="blend").tensors
    assert renamed["optimizer.state.blend.bias.exp_avg"].slot.parameter_name == "blend.bias"
    dropped = checkpoint.apply("drop", names=["mix.weight", "embed.weight"]).tensors
    assert not [name for name in dropped if "mix.weight" in name]
    assert dropped["optimizer.state.head.weight.exp_avg"].slot.parameter_name == "head.weight"


def test_a_new_shape_is_converted_but_not_partitioned(tmp_path):
    resized = opened("stage3").apply("resize", names=["embed.weight"], axis=0, size=9)
    with pytest.raises(ExportError, match=r"embed\.weight.*not laid out anew"):
        resized.export(tmp_path / "out")
    assert exported(resized, tmp_path / "model.safetensors").tensors["head.weight"].shape == (9, 5)


@pytest.mark.parametrize("case", ["stage1", "stage3"])
def test_new_values_go_back_into_the_partitions(case, tmp_path):
    averaged = opened(case).apply("average", sources=[str(FIXTURES / "deepspeed" / "stage1_bf16")])
    assert not np.array_equal(averaged.array("mix.weight"), opened(case).array("mix.weight"))
    assert values_of(exported(averaged, tmp_path / "out")) == values_of(averaged)


@pytest.mark.parametrize("case", PARTITIONED)
def test_stripping_the_optimizer_keeps_the_float32_weights(case, tmp_path):
    weights = {name: held for name, held in values_of(opened(case)).items() if not name.startswith("optimizer.")}
    assert values_of(exported(opened(case).apply("strip-optimizer"), tmp_path / "out")) == weights


def test_a_learning_rate_is_set_for_every_rank(tmp_path):
    key = "optimizer_state_dict.base_optimizer_state.param_groups.1.lr"
    opened("stage1").apply("set-metadata", key=key, value=0.5).export(tmp_path / "out")
    for rank in range(3):  # the lowest that is left gives the metadata
        assert ci.load(tmp_path / "out").metadata[key] == 0.5
        (tmp_path / "out" / "global_step2" / optimizer_file(rank)).unlink()
    with pytest.raises(FixRefusedError, match="describes the partitions"):
        opened("stage1").apply("set-metadata", key="dp_world_size", value=8)
