"""Checkpoints to put in stores, and what has to be the same wherever they lie."""

import fsspec
import numpy as np
import pandas as pd

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from tests.support import FIXTURES

CASES = sorted(file.parent.relative_to(FIXTURES).as_posix() for file in FIXTURES.glob("*/*/expected.json"))


def upload(folder, url, **options):
    fs, top = fsspec.url_to_fs(url, **options)
    fs.pipe({f"{top}/{p.relative_to(folder).as_posix()}": p.read_bytes() for p in folder.rglob("*") if p.is_file()})
    return url


def download(url, **options):
    fs, top = fsspec.url_to_fs(url, **options)
    fs.invalidate_cache()
    return {key.removeprefix(f"{top}/"): fs.cat_file(key) for key in fs.find(top)}


def assert_alike(remote, local):
    assert (remote.format, state_of(remote).contents.members) == (local.format, state_of(local).contents.members)
    pd.testing.assert_frame_equal(remote.table(), local.table())
    pd.testing.assert_frame_equal(remote.stats(), local.stats())
    assert [finding.code for finding in remote.diagnose()] == [finding.code for finding in local.diagnose()]


def write_weights(file, tensors=4, mebibytes=2, seed=0):
    """In the format that the suffix implies."""
    random = np.random.default_rng(seed)
    arrays = {f"layer{n}.weight": random.random((mebibytes << 18,), np.float32) for n in range(tensors)}
    ci.load(arrays).export(file, overwrite=True)
    return arrays
