"""torch.distributed.checkpoint. The real PyTorch wrote the fixtures, in fixtures/dcp/make.py."""

import json
import os
import random
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.folder import LocalFolder
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.editing.state import State
from ckpt_inspector.formats.torch.distributed import assembling, reader, rules, writer
from ckpt_inspector.formats.torch.distributed import index as dcp_index
from ckpt_inspector.formats.torch.distributed.assembling import Assembled, is_tiled
from ckpt_inspector.formats.torch.distributed.index import Chunk, index_pickle, read_index
from ckpt_inspector.formats.torch.distributed.nesting import renamed_path
from ckpt_inspector.formats.torch.distributed.settings import set_dcp_metadata
from ckpt_inspector.formats.torch.file import TorchFile
from tests.safety.samples import complaints, values_of
from tests.support import FIXTURES, copy_case, run_in

WEIGHTS = ["model.embed.weight", "model.head.weight", "model.head.bias"]


def load(case):
    return ci.load(FIXTURES / "dcp" / case)


def counting(*shape, dtype="float32"):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def reopened(ckpt, out):
    ckpt.export(out)
    return ci.load(out)


def owners(ckpt):
    return {name.rpartition(".")[0]: t.slot.parameter_name for name, t in ckpt.tensors.items() if t.slot}


def index_of(folder):
    return read_index(MemorySource(".metadata", (folder / ".metadata").read_bytes()))


def with_chunks(folder, key, change):
    index = index_of(folder)
    entry = index.entries[key]._replace(chunks=change(*index.entries[key].chunks))
    (folder / ".metadata").write_bytes(index_pickle(replace(index, entries={**index.entries, key: entry})).read())


def test_uneven_chunks_on_several_axes_are_whole_tensors():
    ckpt = load("grid")
    wanted = {
        "both": counting(5, 7),
        "inner": counting(2, 3, 5, dtype="bfloat16"),
        "copied": counting(3, 3, dtype="int64"),
        "turned": counting(3, 2).T,
        "empty": counting(0, 2),
    }
    assert values_of(ckpt) == {name: (a.shape, a.dtype.name, a.tobytes()) for name, a in wanted.items()}
    assert ckpt.tensors["both"].details()["Chunks"] == "4, cut on axes 0 and 1"


@pytest.mark.parametrize("seed", range(25))
def test_any_range_of_any_grid(seed, monkeypatch):
    chance = random.Random(seed)
    whole = counting(*(chance.randint(1, 6) for _ in range(chance.randint(1, 4))), dtype="int16")
    cuts = [sorted({0, size, *chance.choices(range(size), k=2)}) for size in whole.shape]
    boxes = list(product(*map(pairwise, cuts)))
    chance.shuffle(boxes)
    chunks = [Chunk(tuple(a for a, _ in box), tuple(b - a for a, b in box), "f", 0, 0) for box in boxes]
    pieces = [MemorySource("f", whole[tuple(slice(*ends) for ends in box)].tobytes()) for box in boxes]
    monkeypatch.setattr(Assembled, "_open", lambda self, number: pieces[number])
    monkeypatch.setattr(assembling, "CHUNK_BYTES", 37)
    data = Assembled("w", whole.shape, "int16", chunks, {"f": pieces[0]})
    assert b"".join(data.chunks()) == whole.tobytes()
    for start, stop in (sorted(chance.sample(range(data.size + 1), 2)) for _ in range(5)):
        assert data.slice(start, stop - start).read() == whole.tobytes()[start:stop]
    assert is_tiled(whole.shape, chunks)
    assert not is_tiled(whole.shape, chunks[1:]) and not is_tiled(whole.shape, [*chunks, chunks[0]])


def test_metadata():
    metadata = load("fsdp2").metadata
    assert [metadata[key] for key in ("step", "optim.param_groups.0.lr")] == [3, 0.02]
    assert metadata["optim.param_groups.0.betas"] == (0.9, 0.999)
    assert dict(load("grid").metadata) == {"args.width": 3}


@pytest.mark.parametrize(
    ("case", "slot", "owner", "is_inferred"),
    [
        ("fsdp2", "optim.state.head.weight.exp_avg", "model.head.weight", False),
        ("flattened", "optimizer.state.head.weight.exp_avg", "head.weight", False),
        ("numbered", "optim.state.1.exp_avg", "model.head.weight", True),
    ],
)
def test_a_slot_knows_its_parameter(case, slot, owner, is_inferred):
    tensor = (ckpt := load(case)).tensors[slot]
    assert (tensor.role, tensor.slot.parameter_name, tensor.slot.is_inferred) == ("optimizer", owner, is_inferred)
    assert not ckpt.diagnose()


def test_ranks_that_saved_without_collectives(tmp_path):
    ckpt = load("per_rank")
    assert ckpt.array("cut").tolist() == counting(5, 3).tolist()
    assert [(f.code, f.subjects) for f in ckpt.diagnose()] == [("ranks-differ", ("own",))]
    assert "own (as the other ranks saved it)" in " ".join(ckpt.export(tmp_path / "one.safetensors").losses)
    ((folder := copy_case("dcp/per_rank", tmp_path)) / "__1.metadata").unlink()
    assert "__1.metadata: this file is missing" in complaints(folder)


def test_consolidating_keeps_values_and_nesting(tmp_path):
    ckpt = load("fsdp2")
    assert values_of(reopened(ckpt, tmp_path / "all.safetensors")) == values_of(ckpt)
    nested = reopened(ckpt, tmp_path / "all.pt")
    assert (values_of(nested), dict(nested.metadata)) == (values_of(ckpt), dict(ckpt.metadata))
    model = reopened(ckpt.apply("extract", prefix="model."), tmp_path / "model.safetensors")
    assert values_of(model) == {name.removeprefix("model."): values_of(ckpt)[name] for name in WEIGHTS}


def test_a_tensor_inside_an_item_is_lost_only_where_it_has_no_place(tmp_path):
    assert (ckpt := ci.load(copy_case("dcp/tuple", tmp_path))).export(tmp_path / "all.pt").losses == []
    assert ci.load(tmp_path / "all.pt").array("pair.0").tolist() == [0, 1, 2]
    assert "The objects pair.0." in ckpt.export(tmp_path / "all.safetensors").losses


def test_slots_follow_a_rename(tmp_path):
    after = reopened(load("fsdp2").apply("rename", pattern=r"^model\.head", to="model.out"), tmp_path / "out")
    assert owners(after)["optim.state.out.bias"] == "model.out.bias"
    assert after.metadata["optim.param_groups.0.params"] == ["embed.weight", "out.weight", "out.bias"]
    assert index_of(tmp_path / "out").paths["optim.state.out.bias.step"] == ("optim", "state", "out.bias", "step")


@pytest.mark.parametrize(
    ("path", "name", "wanted"),
    [
        (("model", "a.weight"), "model.b.weight", ("model", "b.weight")),
        (("model", "a.weight"), "net.a.weight", ("net", "a.weight")),
        (("optim", "state", "a.w", "step"), "optim.state.b.w.step", ("optim", "state", "b.w", "step")),
        (("a.weight",), "b.weight", ("b.weight",)),
    ],
)
def test_a_rename_keeps_the_nesting(path, name, wanted):
    assert renamed_path(path, name) == wanted


@pytest.mark.parametrize(
    ("case", "keys"), [("fsdp2", ["head.weight", "head.bias"]), ("numbered", [0, 1])], ids=["named", "numbered"]
)
def test_slots_follow_a_drop(case, keys, tmp_path):
    after = reopened(load(case).apply("drop", names=WEIGHTS[:1]), tmp_path / "out")
    assert after.metadata["optim.param_groups.0.params"] == keys
    assert owners(after) == {f"optim.state.{key}": name for key, name in zip(keys, WEIGHTS[1:], strict=True)}


def test_slots_follow_a_resize_and_large_tensors_are_written_in_bands(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_NEW_CHUNK_BYTES", 40)
    before = load("fsdp2")
    after = reopened(before.apply("resize", names=WEIGHTS[:1], size=7), tmp_path / "out")
    for name in (WEIGHTS[0], "optim.state.embed.weight.exp_avg", "optim.state.embed.weight.exp_avg_sq"):
        assert after.tensors[name].shape == (7, 3)
        assert after.array(name)[:5].tolist() == before.array(name).tolist()
    assert after.tensors[WEIGHTS[0]].details()["Chunks"] == "3, cut on axis 0"


@pytest.mark.parametrize("case", ["fsdp2", "numbered", "flattened"])
def test_strip_optimizer(case, tmp_path):
    after = reopened(load(case).apply("strip-optimizer"), tmp_path / "out")
    assert len(after.tensors) == 3 and set(after.metadata) <= {"step"}


def test_set_metadata(tmp_path):
    ckpt, key = load("fsdp2"), "optim.param_groups.0.betas"
    after = reopened(ckpt.apply("set-metadata", key=key, value=[0.5, 0.6]), tmp_path / "out")
    assert (dict(after.metadata), values_of(after)) == ({**ckpt.metadata, key: (0.5, 0.6)}, values_of(ckpt))
    with pytest.raises(ci.CheckpointError, match="no plain value 'stpe'"):
        ckpt.apply("set-metadata", key="stpe", value=1)


def scheduled(case, groups, rate=0.02):
    """The fixture, as if a scheduler had halved its rate."""
    contents = reader.read(LocalFolder(FIXTURES / "dcp" / case), ".metadata")
    values = {f"{group}.{name}": value for group in groups for name, value in (("lr", rate), ("initial_lr", 0.04))}
    values |= {"schedule.base_lrs": [0.04], "schedule.last_epoch": 3}
    items = {key: TorchFile(name=key, root=value) for key, value in values.items()}
    paths = {key: (*contents.paths[f"{key.rpartition('.')[0]}.lr"][:-1],) for key in items if "param_groups" in key}
    paths = {key: (*path, key.removeprefix(".".join(map(str, path)) + ".")) for key, path in paths.items()}
    paths |= {key: tuple(key.split(".")) for key in items if key not in paths}
    return replace(contents, items={**contents.items, **items}, paths={**contents.paths, **paths}).with_owners()


@pytest.mark.parametrize(
    ("case", "groups"),
    [
        ("fsdp2", ["optim.param_groups.0"]),
        ("flattened", [f"optimizer.param_groups.{name.removeprefix('model.')}" for name in WEIGHTS]),
    ],
)
@pytest.mark.parametrize(("rate", "base"), [(0.02, 0.01), (np.nan, 0.005)])
def test_a_new_rate_reaches_the_whole_group_and_its_schedule(case, groups, rate, base):
    edit = set_dcp_metadata.edit(scheduled(case, groups, rate), key=f"{groups[0]}.lr", value=0.005)
    values = edit.contents.plain_values
    assert {(values[f"{group}.lr"], values[f"{group}.initial_lr"]) for group in groups} == {(0.005, base)}
    assert values["schedule.base_lrs"] == [base]


def test_the_schedule_goes_with_its_optimizer():
    edit = rules._strip_optimizer.edit(scheduled("fsdp2", ["optim.param_groups.0"]))
    assert not [key for key in edit.contents.paths if key.startswith(("schedule", "optim"))]


@pytest.mark.parametrize("value", ["1e-4", -1])
def test_what_is_no_rate_is_refused(value):
    with pytest.raises(ci.CheckpointError, match="number"):
        load("fsdp2").apply("set-metadata", key="optim.param_groups.0.lr", value=value)


def with_arrays(case, arrays):
    state = state_of(load(case))
    return ci.Checkpoint(State(state.origin, state.contents.with_values(dict(ci.load(arrays).tensors))))


@pytest.mark.parametrize("case", ["fsdp2", "numbered", "flattened"])
def test_state_that_fits_no_weight_is_stale(case, tmp_path):
    assert not load(case).diagnose()
    name = "embed.weight" if case == "flattened" else WEIGHTS[0]
    ckpt = reopened(with_arrays(case, {name: counting(17, 2)}), tmp_path / "out")
    assert [finding.code for finding in ckpt.diagnose()] == ["stale-optimizer"]


def test_a_moving_average_follows_a_resize():
    tensors = load("fsdp2").tensors
    ckpt = with_arrays("fsdp2", {name.replace("model", "ema"): counting(*tensors[name].shape) for name in WEIGHTS})
    assert ckpt.apply("resize", names=WEIGHTS[:1], size=20).tensors["ema.embed.weight"].shape[0] == 20


def test_a_subfolder_is_named_as_lost(tmp_path):
    folder = copy_case("dcp/fsdp2", tmp_path)
    (folder / "tokenizer").mkdir()
    (folder / "tokenizer" / "vocab.json").write_text("{}", encoding="utf-8")
    ckpt = ci.load(folder)
    for name, each in {"same": ckpt, "edited": ckpt.apply("strip-optimizer"), "whole.pt": ckpt}.items():
        assert "The files tokenizer/." in each.export(tmp_path / name).losses


def test_compressed_chunks_are_refused_by_name(tmp_path, monkeypatch):
    folder, plain = copy_case("dcp/fsdp2", tmp_path), dcp_index._object
    zstd = {"_StorageInfo": {"transform_descriptors": ["stream.zstd/1"]}}
    monkeypatch.setattr(dcp_index, "_object", lambda name, held, *at: plain(name, held | zstd.get(name, {}), *at))
    with_chunks(folder, WEIGHTS[0], lambda *chunks: chunks)
    assert "chunks that were passed through stream.zstd/1" in complaints(folder)


def test_a_tensor_cannot_take_the_key_of_another_item():
    with pytest.raises(ci.CheckpointError, match="step"):
        load("fsdp2").apply("rename", pattern=r"^model\.head\.bias", to="step")


def test_a_missing_rank_names_the_file_and_its_tensors(tmp_path):
    folder = copy_case("dcp/grid", tmp_path)
    lost = index_of(folder).entries["both"].chunks[-1].file
    (folder / lost).unlink()
    said = complaints(folder)
    assert f"{lost}: this file is missing" in said and "That affects both." in said
    with pytest.raises(ci.CheckpointError, match="salvage"):
        ci.load(folder).export(tmp_path / "all.safetensors")
    kept = {name: values for name, values in values_of(load("grid")).items() if name != "both"}
    assert values_of(reopened(ci.load(folder).apply("salvage"), tmp_path / "out")) == kept


@pytest.mark.parametrize(("new_name", "said"), [(None, "left out the hidden file"), (".metadata.tmp", "not finish")])
def test_missing_metadata(new_name, said, tmp_path):
    metadata = copy_case("dcp/fsdp2", tmp_path) / ".metadata"
    metadata.rename(metadata.with_name(new_name)) if new_name else metadata.unlink()
    assert ".metadata: this file is missing" in (told := complaints(metadata.parent)) and said in told


def test_a_pointer_in_place_of_the_metadata(tmp_path):
    folder = copy_case("dcp/fsdp2", tmp_path)
    (folder / ".metadata").write_text("version https://git-lfs.github.com/spec/v1\nsize 7375\n")
    assert ".metadata: this is a Git LFS pointer" in complaints(folder)


def test_a_file_of_another_save(tmp_path):
    folder = copy_case("dcp/fsdp2", tmp_path)
    (folder / "__0_0.distcp").write_bytes((FIXTURES / "dcp/flattened/__0_0.distcp").read_bytes())
    assert "belongs to another save" in complaints(folder)


def test_a_cut_file(tmp_path):
    os.truncate((folder := copy_case("dcp/fsdp2", tmp_path)) / "__1_0.distcp", 5000)
    assert "__1_0.distcp" in (said := complaints(folder)) and "ends at byte 5,000" in said


def test_a_flipped_bit_stops_an_export(tmp_path):
    folder = copy_case("dcp/grid", tmp_path)
    file = folder / next(chunk.file for chunk in index_of(folder).entries["both"].chunks if chunk.offsets == (0, 0))
    row = counting(4).tobytes()
    file.write_bytes(file.read_bytes().replace(row, b"\1" + row[1:]))
    with pytest.raises(ci.CheckpointError, match="its chunk of both does not match its checksum"):
        ci.load(folder).export(tmp_path / "all.safetensors")
    assert not (tmp_path / "all.safetensors").exists()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda a, b: [a], "of its 15 elements"),
        (lambda a, b: [a._replace(offsets=(1, 0)), b], "overlap or pass the edge"),
        (lambda a, b: [a._replace(offsets=(0,)), b], "does not fit its axes"),
        (lambda a, b: [a._replace(file="../elsewhere"), b], "outside its folder"),
        (lambda a, b: [a._replace(start=-1), b], "impossible range"),
        (lambda a, b: [a._replace(length=4), b], "fewer bytes than elements"),
        (lambda a, b: [a._replace(file=b.file, start=b.start, length=b.length), b], "does not hold what"),
    ],
)
def test_chunks_that_do_not_add_up(change, said, tmp_path):
    with_chunks(folder := copy_case("dcp/fsdp2", tmp_path), WEIGHTS[0], change)
    assert said in complaints(folder)


def test_with_many_chunks_the_verdict_says_what_was_not_read(monkeypatch):
    assert load("fsdp2").verdicts().verdict.tolist() == ["loads"]
    monkeypatch.setattr(reader, "_MOST_OPENED", 3)
    (row,) = load("fsdp2").verdicts().itertuples()
    assert row.verdict == "unchecked" and "start of the last chunk" in row.reason


_RESUME = """
import json, sys, torch, torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
edited, original, consolidated = sys.argv[1:]
model = torch.nn.Sequential()
model.embed, model.out = torch.nn.Embedding(7, 3), torch.nn.Linear(3, 1)
optimizer = torch.optim.Adam(model.parameters())
state = dict(zip(("model", "optim"), get_state_dict(model, optimizer)))
dcp.load(state, checkpoint_id=edited)
set_state_dict(model, optimizer, model_state_dict=state["model"], optim_state_dict=state["optim"])
loaded = [model.embed.weight.tolist(), optimizer.state[model.out.weight]["exp_avg"].tolist()]
model(torch.arange(7)).sum().backward()
optimizer.step()
def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.tolist() if torch.is_tensor(value) else value
dcp_to_torch_save(original, consolidated + ".theirs")
assert plain(torch.load(consolidated)) == plain(torch.load(consolidated + ".theirs"))
print(json.dumps([*loaded, optimizer.param_groups[0]["lr"], optimizer.state[model.out.bias]["step"].item()]))
"""


@pytest.mark.judge
def test_pytorch_resumes_from_an_edit_and_consolidates_alike(tmp_path):
    (ckpt := load("fsdp2")).export(tmp_path / "all.pt")
    edited = (
        ckpt.apply("rename", pattern=r"^model\.head", to="model.out")
        .apply("resize", names=WEIGHTS[:1], size=7)
        .apply("set-metadata", key="optim.param_groups.0.lr", value=0.5)
    )
    edited.export(tmp_path / "out")
    printed = run_in("modern", "-c", _RESUME, tmp_path / "out", FIXTURES / "dcp/fsdp2", tmp_path / "all.pt")
    wanted = [edited.array(WEIGHTS[0]).tolist(), ckpt.array("optim.state.head.weight.exp_avg").tolist(), 0.5, 2]
    assert json.loads(printed.splitlines()[-1]) == wanted
