"""Imports point downwards, and only a format's own folder knows about it."""

import ast
from importlib.util import resolve_name

from tests.support import ROOT

PACKAGE = ROOT / "ckpt_inspector"
LAYERS = [
    {"core"},
    {"wire"},
    {"remote"},
    {"analysis"},
    {"rules"},
    {"formats"},
    {
        "accounting",
        "arrays",
        "verdicts",
        "history",
        "salvage_mark",
        "checkpoint",
        "comparing",
        "converting",
        "diagnosis",
        "display",
        "exporting",
        "loading",
        "locating",
        "origin",
        "file_names",
        "unwrapping",
        "recipe",
        "staging",
        "moving",
        "overwriting",
        "repacking",
        "sharing",
        "verifying",
        "writing",
    },
    {"worker", "assessment", "scanning"},
    {"workspace"},
    {"ui", "cli", "magic", "__init__", "__main__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), ".".join([PACKAGE.name, *parts[:-1]]))
                for alias in node.names:
                    yield parts, (*module.split(".")[1:], alias.name)


def test_imports_point_downwards():
    assert [(a, b) for a, b in imports() if LEVELS.get(b[0], len(LAYERS) - 1) > LEVELS[a[0]]] == []


def test_only_the_registry_imports_a_format():
    formats = {path.parent.name for path in PACKAGE.glob("formats/*/__init__.py")}
    into_formats = [(a, b) for a, b in imports() if b[0] == "formats" and len(b) > 1 and b[1] in formats]
    assert [(a, b) for a, b in into_formats if a[:2] not in (b[:2], ("formats", "__init__"))] == []
