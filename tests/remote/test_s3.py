"""On a real S3-compatible server that checks signatures."""

import shutil
import traceback

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.errors import SourceChangedError
from tests.remote.stores import CASES, assert_alike, write_weights
from tests.servers import S3_KEY, S3_SECRET
from tests.support import copy_case, expected

pytestmark = pytest.mark.server


def test_a_bucket_gives_what_a_disk_gives(bucket, tmp_path):
    for case in CASES:
        folder, name = copy_case(case, tmp_path), expected(case)["open"]
        url = f"{bucket.put(folder, case)}/{name}".removesuffix("/.")
        assert_alike(ci.load(url, storage_options=bucket.options), ci.load(folder / name))


def test_opening_fetches_the_header_and_a_change_is_noticed(bucket, tmp_path):
    write_weights(tmp_path / "model.safetensors", mebibytes=4)
    checkpoint = ci.load(bucket.put(tmp_path, "run"), bucket.options)
    source = state_of(checkpoint).origin.folder.open("model.safetensors")
    assert 0 < source.fetched < source.size / 100
    write_weights(tmp_path / "model.safetensors", mebibytes=4, seed=1)
    bucket.put(tmp_path, "run")
    with pytest.raises(SourceChangedError):
        checkpoint.stats()


def test_a_signed_url_opens_and_is_not_repeated(bucket, tmp_path):
    write_weights(tmp_path / "model.params")
    bucket.put(tmp_path, "run")
    checkpoint = ci.load(bucket.fs.sign(f"{bucket.name}/run/model.params"))
    assert checkpoint.stats().equals(ci.load(tmp_path).stats())
    assert S3_KEY not in checkpoint.recipe.to_python()


def test_keys_in_the_url_work_and_wrong_ones_are_not_repeated(bucket, tmp_path):
    url = bucket.put(copy_case("mxnet/sparse-linear", tmp_path), "run")
    endpoint = {"endpoint_url": bucket.options["endpoint_url"]}
    assert ci.load(url.replace("//", f"//{S3_KEY}:{S3_SECRET}@"), endpoint).path == f"{url}/model-0001.params"
    wrong = bucket.options | {"secret": S3_SECRET + "x"}
    with pytest.raises(ci.CheckpointError, match="access is refused") as raised:
        ci.load(url, wrong)
    text = "".join(traceback.format_exception(raised.value))
    assert S3_KEY not in text and S3_SECRET not in text


@pytest.mark.filterwarnings("ignore:.*opening it fetched")
@pytest.mark.parametrize("name", ["model.safetensors", "model.zip"])
def test_an_old_version_opens_and_stays_named(bucket, tmp_path, name):
    bucket.fs.make_bucket_versioned(bucket.name)
    versions = []
    for seed in (0, 1):
        write_weights(tmp_path / str(seed) / "model.safetensors", tensors=2 + seed, mebibytes=1, seed=seed)
        (tmp_path / str(seed) / "README").write_text("so that the zip is an archive")
        shutil.move(shutil.make_archive(tmp_path / "model", "zip", tmp_path / str(seed)), tmp_path / str(seed))
        body = (tmp_path / str(seed) / name).read_bytes()
        versions.append(bucket.fs.call_s3("put_object", Bucket=bucket.name, Key=name, Body=body)["VersionId"])
    old, url = ci.load(tmp_path / "0" / name).stats(), f"{bucket.url}/{name}?versionId={versions[0]}"
    checkpoint = ci.load(url, bucket.options)
    assert checkpoint.stats().equals(old)
    assert (checkpoint.files, [file.name for file in checkpoint.export(tmp_path / "out").files]) == ([url], [name])
    bucket.fs.rm_file(f"{bucket.name}/{name}")
    assert ci.load(str(checkpoint.path), bucket.options).stats().equals(old)
    with pytest.raises(ci.CheckpointError, match="as they are now"):
        ci.scan(url, storage_options=bucket.options)


def test_a_bucket_that_does_not_exist_is_not_taken_for_an_empty_one(bucket):
    with pytest.raises(ci.CheckpointError, match="s3://absent: there is no such bucket"):
        ci.load("s3://absent/model.pt", bucket.options)
    assert "no such bucket" in ci.scan("s3://absent", storage_options=bucket.options).error[0]
    assert ci.scan(bucket.url, storage_options=bucket.options).empty
