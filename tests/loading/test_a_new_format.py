"""A format is one folder and one line: a copy of the package gets just those, and must find the format everywhere."""

import json
import re
import shutil
import subprocess
import sys

from tests.support import ROOT

TOY = """
from ...core.contents import ReadOnlyContents
from ...core.files import Confidence, Files, Member
from ...core.format import Format

FILES = Files(
    members=(Member("weights", ".toy"), Member("graph", "-plan.txt")),
    usual_names=("usual.toy",),
    counts_steps=True,
)


def probe(source, head):
    return Confidence.SURE if head.startswith(b"TOY") else Confidence.NO


def read(folder, entry):
    (found,) = FILES.find(folder, [entry])
    return ReadOnlyContents(name=entry, members=tuple(sorted(found.members)))


FORMAT = Format(name="toy", title="Toy", probe=probe, read=read, files=FILES)
"""

USER = """
import json, os, sys
import ckpt_inspector as ci

def load(path):
    checkpoint = ci.load(path)
    return [checkpoint.format, *(os.path.basename(file) for file in checkpoint.files)]

def scan(path):
    return {os.path.basename(row.path): sorted(row.files) for row in ci.scan(path, workers=0).itertuples()}

root, url = sys.argv[1:]
print(json.dumps({
    "file": load(f"{root}/run/net-2.toy"),
    "companion": load(f"{root}/run/net-2-plan.txt"),
    "prefix": load(f"{root}/run/net-2"),
    "run": load(f"{root}/run/net"),
    "folder": load(f"{root}/run"),
    "scan": scan(root),
    "served file": load(f"{url}/run/net-2.toy"),
    "served prefix": load(f"{url}/run/net-2"),
    "served folder": load(f"{url}/single/"),
    "served scan": scan(f"{url}/run/net-2.toy"),
}))
"""


def test_it_is_found_by_load_by_prefix_by_scan_and_with_no_listing(tmp_path, web):
    package = shutil.copytree(ROOT / "ckpt_inspector", tmp_path / "ckpt_inspector")
    (package / "formats/toy").mkdir()
    (package / "formats/toy/__init__.py").write_text(TOY)
    registry = package / "registry.py"
    registry.write_text(re.sub(r"\bgguf\b", "gguf, toy", registry.read_text()))

    second, tenth = ["net-2-plan.txt", "net-2.toy"], ["net-10-plan.txt", "net-10.toy"]
    for folder, names in {"run": [*second, *tenth], "single": ["usual.toy"]}.items():
        (web.root / folder).mkdir()
        for name in names:
            (web.root / folder / name).write_text("TOY")
    (web.root / "damaged.toy").write_text("only its name tells")

    command = [sys.executable, "-c", USER, web.root, web.url]  # -c imports from the working folder first
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        **{way: ["toy", *second] for way in ("file", "companion", "prefix", "served file", "served prefix")},
        **{way: ["toy", *tenth] for way in ("run", "folder")},
        "scan": {"damaged.toy": [], "net-2.toy": second, "net-10.toy": tenth, "usual.toy": ["usual.toy"]},
        "served folder": ["toy", "usual.toy"],
        "served scan": {"net-2.toy": second},
    }
