"""The package as others install it. Its dependencies come from this environment, which keeps the test quick."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, copy_case

pytestmark = pytest.mark.packaging

USE_THE_WIDGET = """
import ckpt_inspector as ci
assert ci.Inspector("sparse-linear").checkpoint.format == "mxnet"
print(ci.__file__)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """Built by way of the source distribution, so that both are tried."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


def git_url(_folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_is_complete_and_works_outside_the_checkout(source, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-compile"]
    run(*pip, "--target", site, source(tmp_path / "dist"))

    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "ckpt_inspector", cwd=ROOT).splitlines()
    assert any(name.endswith(".js") for name in committed)
    assert [name for name in committed if not (site / name).is_file()] == []

    copy_case("mxnet/sparse-linear", tmp_path)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    imported = run(sys.executable, "-c", USE_THE_WIDGET, **outside).splitlines()[-1]
    assert Path(imported).is_relative_to(site)
    fix = ["fix", "sparse-linear", "-o", "fixed", "--target", "mxnet-2.0+gluon", "--json"]
    assert json.loads(run(site / "bin" / "ckpt-inspector", *fix, **outside))["steps"]
    assert (tmp_path / "fixed" / "model-0001.params").is_file()
