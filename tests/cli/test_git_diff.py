"""The manual's set-up, with real git."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.project.test_docs import blocks
from tests.support import ROOT


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_shows_changed_added_and_unreadable_checkpoints(tmp_path):
    def shell(script):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        return subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment, text=True)

    def write(name, value):
        ci.load({"w": np.full(4, value, "f4")}).export(tmp_path / name, overwrite=True)

    write("-a model.safetensors", 2)
    write("broken.safetensors", 2)
    shell(dict(blocks(ROOT / "docs" / "diff.md"))["sh"] + "git add .")
    write("-a model.safetensors", 3)
    write("new.safetensors", 2)
    (tmp_path / "broken.safetensors").write_text("nothing")
    changed, broken, added = shell("git add -N .; git diff").split("diff --checkpoint ")[1:]
    assert "w changed 1 0.5" in " ".join(changed.split())
    assert "Not compared" in broken
    assert "Added, with 1 tensor." in added
