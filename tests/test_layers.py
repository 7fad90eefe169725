"""Imports point downwards, run in no circle, and only the registry knows the formats."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "ckpt_inspector"
ORDER = [
    *("core", "wire", "storage", "analysis", "fitting", "rules", "translation", "torch_source", "formats"),
    *(
        "models",
        "registry",
        "loading",
        "exporting",
        "diagnosis",
        "recipe",
        "retracing",
        "editing",
        "views",
        "checkpoint",
    ),
    *("agreement", "comparing", "scanning", "workspace", "ui", "magic", "cli", "__main__"),
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(module, source):
    """The package's modules that it imports: relatively or not, at the top, in a function or only for types."""
    package = module if MODULES[module].name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{base}.{alias.name}" if f"{base}.{alias.name}" in MODULES else base for alias in node.names)
            yield from (name for name in names if name in MODULES)


@pytest.fixture(scope="module")
def imports():
    return {module: set(imported_by(module, path.read_text(encoding="utf-8"))) for module, path in MODULES.items()}


def level(module):
    return ORDER.index(module.split(".")[1]) if "." in module else len(ORDER)


def format_of(module):
    return module.split(".")[2] if module.startswith("ckpt_inspector.formats.") else None


def test_every_way_of_importing_is_seen():
    source = "import ckpt_inspector.ui\nfrom ckpt_inspector.formats import mxnet\ndef f():\n    from ..cli import main"
    found = set(imported_by("ckpt_inspector.core.text", source))
    assert found == {"ckpt_inspector.ui", "ckpt_inspector.formats.mxnet", "ckpt_inspector.cli"}


def test_imports_point_downwards(imports):
    assert [(a, b) for a in imports for b in imports[a] if level(b) > level(a)] == []


def test_no_imports_run_in_a_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(MODULES)  # a circle raises, and is named


def test_only_the_registry_imports_a_format(imports):
    outside = [(a, b) for a in imports for b in imports[a] if format_of(b) not in (None, format_of(a))]
    assert {importer for importer, _ in outside} == {"ckpt_inspector.registry"}


def test_few_modules_lie_loose():
    assert len(list(PACKAGE.glob("*.py"))) <= 8


def test_what_a_screen_needs_can_be_tested_without_one():
    widgets = ("ipywidgets", "anywidget", "traitlets")
    views = (path for path in (PACKAGE / "views").rglob("*.py"))
    assert [
        path.name for path in views if any(f"{name} " in path.read_text(encoding="utf-8") for name in widgets)
    ] == []
