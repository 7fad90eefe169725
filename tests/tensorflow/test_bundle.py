from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ckpt_inspector as ci
from ckpt_inspector.core import progress
from ckpt_inspector.core.folder import LocalFolder
from ckpt_inspector.formats.tensorflow.bundles import bundle
from ckpt_inspector.formats.tensorflow.bundles.slices import piece_key, tile
from tests.support import FIXTURES, entry
from tests.tensorflow.bundles import edit_entry, flip, in_shard, partitioned, records, rewrite, save, tensor

GRID = np.arange(35, dtype="f4").reshape(5, 7)
COLUMNS = [((0, -1), (0, 3)), ((0, -1), (3, 4))]
WORDS = np.array([[b"", b"\xff\0"], [b"x" * 300, b"word"]], object)
DATA = "m.data-00000-of-00001"
UNKNOWN_FIELD = b"\xf8\x07\x2a"


def errors(checkpoint, **options):
    return [finding for finding in checkpoint.diagnose(**options) if finding.severity == "error"]


def stored(checkpoint):
    table = checkpoint.table()
    return dict(zip(table["name"], table["stored"], strict=True))


@pytest.mark.parametrize(
    "case", ["tf1_dtypes", "tf1_many_blocks", "tf1_sliced_sharded", "tf2_object_slots", "savedmodel_tf2"]
)
def test_an_unedited_bundle_comes_out_the_same(case, tmp_path):
    checkpoint = ci.load(entry(f"tensorflow/{case}"))
    assert not errors(checkpoint, values=True)
    files = [path for path in checkpoint.export(tmp_path).files if path.suffix.startswith((".index", ".data"))]
    assert len(files) >= 2
    for path in files:
        assert path.read_bytes() == (FIXTURES / "tensorflow" / case / path.relative_to(tmp_path)).read_bytes()


def test_keys_of_pieces():
    assert piece_key(b"w", ((3, 67), (0, -1))) == b"\0w\0\1\1\2\x83\xc0\x43\x80\x7f"
    assert piece_key(b"\0\xff", ()) == b"\0\0\xff\xff\0\0\1\0"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sets(st.integers(1, 6), min_size=1, max_size=3), min_size=1, max_size=3), st.data())
def test_any_run_of_a_partitioned_tensor_is_read(cuts, data):
    axes = [[(low, high - low) for low, high in pairwise([0, *sorted(axis)])] for axis in cuts]
    array = np.arange(np.prod([max(axis) for axis in cuts]), dtype="i2").reshape([max(axis) for axis in cuts])
    start = data.draw(st.integers(0, array.nbytes))
    count = data.draw(st.integers(0, array.nbytes - start))
    assert tile(list(product(*axes)), array.shape)
    assert partitioned("w", array, list(product(*axes))).data.read(start, count) == array.tobytes()[start:][:count]


@pytest.mark.parametrize(
    "slices", [[], [((0, 2),)], [((0, 2),), ((1, 2),)], [((0, 2),), ((3, 2),)], [((0, 4), (0, 1))]]
)
def test_slices_with_gaps_or_overlaps_make_no_whole(slices):
    assert not tile(slices, (4,))


def test_a_renamed_variable_keeps_its_slices_and_shards(tmp_path):
    prefix = save(tmp_path, [partitioned("w", GRID, COLUMNS, shards=2)], shards=2)
    ci.load(prefix).apply("rename", pattern="w", to="v").export(tmp_path / "out")
    assert set(records(tmp_path / "out/m.index")) == {b"", b"v", *(piece_key(b"v", piece) for piece in COLUMNS)}
    assert (tmp_path / "out/m.data-00001-of-00002").read_bytes() == GRID[:, 3:].tobytes()
    np.testing.assert_array_equal(ci.load(tmp_path / "out").array("v"), GRID)


def test_a_lost_piece_is_damage(tmp_path):
    prefix = save(tmp_path, [partitioned("w", GRID, COLUMNS), tensor("b", GRID)])
    rewrite(tmp_path / "m.index", {piece_key(b"w", COLUMNS[0]): None})
    assert stored(ci.load(prefix)) == {"b": True, "w": False}
    assert "slices of w" in errors(ci.load(prefix))[0].message


@pytest.mark.parametrize("endianness", [None, 1])
def test_values_survive_in_either_byte_order(endianness, tmp_path):
    arrays = {"a": GRID, "c": GRID * np.complex64(1 + 2j), "e": GRID[:0], "s": WORDS, "t": GRID > 3}
    tensors = [tensor(name, array) for name, array in arrays.items()]
    pieces = partitioned("p", WORDS, [((0, -1), (0, 1)), ((0, -1), (1, 1))])
    ci.load(save(tmp_path, [*tensors, pieces], endianness=endianness)).export(tmp_path / "out")
    assert (tmp_path / "out" / DATA).read_bytes().count(GRID.astype(">f4" if endianness else "<f4").tobytes()) == 1
    for name, array in (arrays | {"p": WORDS}).items():
        np.testing.assert_array_equal(ci.load(tmp_path / "out").array(name), array, strict=True)


def test_what_we_do_not_know_survives(tmp_path):
    prefix, index = save(tmp_path, [tensor("q", np.int8([1, 2])), tensor("u", GRID)]), tmp_path / "m.index"
    edit_entry(index, b"q", dtype=11)  # qint8
    edit_entry(index, b"u", dtype=77)
    rewrite(index, {key: value + UNKNOWN_FIELD for key, value in records(index).items()})
    checkpoint = ci.load(prefix)
    assert list(checkpoint.table()["dtype"]) == ["int8", "type_77"]
    with pytest.raises(ci.CheckpointError, match="does not read values of the type"):
        checkpoint.array("u")
    checkpoint.export(tmp_path / "out")
    assert records(tmp_path / "out/m.index") == records(index)
    assert (tmp_path / "out" / DATA).read_bytes() == (tmp_path / DATA).read_bytes()


def test_the_object_graph_is_no_tensor_and_follows_a_rename():
    folder = LocalFolder(FIXTURES / "tensorflow/savedmodel_tf2")
    read = bundle.read(folder, "export/variables/variables.index")

    def keys(store):
        return {attribute.checkpoint_key for node in store.object_graph.nodes for attribute in node.attributes}

    names = [tensor.name for tensor in read.tensors]
    assert read.store.path == "export/variables/variables"
    assert keys(read.store.renamed({names[0]: "new"})) == {"new", *names[1:]}
    assert keys(read.store) == set(names)


@pytest.mark.parametrize(
    "victim",
    [tensor("v", GRID), tensor("v", np.ones(1 << 19)), tensor("v", WORDS), partitioned("v", GRID, COLUMNS)],
    ids=["small", "several chunks", "strings", "partitioned"],
)
@pytest.mark.parametrize("offset", [0, 100])
def test_damaged_values_are_named_and_never_exported(victim, offset, tmp_path):
    prefix = save(tmp_path, [victim, tensor("w", GRID)])
    flip(tmp_path / DATA, offset)
    for use in (lambda ckpt: ckpt.array("v"), lambda ckpt: ckpt.export(tmp_path / "out")):
        with pytest.raises(ci.CheckpointError, match=f"{DATA}: the bytes of v do not match their checksum"):
            use(ci.load(prefix))
    assert not (tmp_path / "out").exists()
    checkpoint, labels = ci.load(prefix), set()
    assert not errors(checkpoint)
    with progress.watch(lambda task: labels.add(task.label)):
        (finding,) = errors(checkpoint, values=True)
    assert (finding.code, finding.subjects) == ("checksum-mismatch", ("v",))
    assert "Verifying checksums" in labels
    assert checkpoint.diagnose(error="DataLossError: Checksum does not match: stored 1")[0].subjects == ("v",)
    checkpoint.apply(finding.fixes[0]).export(tmp_path / "out")
    assert stored(ci.load(tmp_path / "out")) == {"w": True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "missing"),
        (b"", "empty"),
        (b"\0" * 9, "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 90 + b"\nsize 140\n", "Git LFS"),
    ],
)
def test_a_bad_shard_leaves_the_rest_readable(content, cause, tmp_path):
    prefix = save(tmp_path, [in_shard(0, "a", GRID), in_shard(1, "b", GRID)], shards=2)
    shard = tmp_path / "m.data-00001-of-00002"
    shard.unlink() if content is None else shard.write_bytes(content)
    checkpoint = ci.load(prefix)
    assert stored(checkpoint) == {"a": True, "b": False}
    assert [(f.subjects, cause in f.message) for f in errors(checkpoint)] == [((shard.name,), True)]
    checkpoint.apply("salvage").export(tmp_path / "out")
    assert not errors(ci.load(tmp_path / "out"), values=True)
    np.testing.assert_array_equal(ci.load(tmp_path / "out").array("a"), GRID)


@pytest.mark.parametrize("fields", [{"size": 1 << 60}, {"offset": -1}, {"shard_id": 5}])
def test_an_impossible_entry_is_damage(fields, tmp_path):
    prefix = save(tmp_path, [tensor("a", GRID), tensor("b", GRID)])
    edit_entry(tmp_path / "m.index", b"a", **fields)
    assert stored(ci.load(prefix)) == {"a": False, "b": True}
    assert "the entry of a" in errors(ci.load(prefix))[0].message


def test_a_reserved_name_is_refused(tmp_path):
    with pytest.raises(ci.CheckpointError, match="reserves the name"):
        save(tmp_path, [tensor("_CHECKPOINTABLE_OBJECT_GRAPH", GRID)])


def test_damaged_statistics_give_a_finding(tmp_path):
    prefix = save(tmp_path, [tensor("bn/moving_mean", np.zeros(2)), tensor("bn/moving_variance", np.ones(2))])
    flip(tmp_path / "m.data-00000-of-00001", 0)
    assert "checksum-mismatch" in [finding.code for finding in ci.load(prefix).diagnose(values=True)]
