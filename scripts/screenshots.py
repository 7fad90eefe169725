"""Take the README's screenshot in real JupyterLab. Needs the dev extra, and Chromium on PATH."""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs" / "images" / "inspector.png"


def pose(notebook: Any) -> Any:
    """The sparse model with its weight selected, and what keeps it from loading."""
    for file in (ROOT / "tests" / "fixtures" / "mxnet" / "sparse-linear").glob("model-*"):
        shutil.copy(file, notebook.folder)
    output = notebook("%load_ext ckpt_inspector", "%ckpt model-symbol.json --target mxnet-1.9+gluon+np").output
    output.get_by_role("gridcell", name="weight", exact=True).first.click()
    expect(output.locator(".ckpt-tensor img")).to_have_count(2, timeout=60_000)
    return output.locator(".ckpt-inspector")


def main() -> None:
    sys.path.insert(0, str(ROOT))
    lab, fixtures = (importlib.import_module(f"tests.browser.{name}") for name in ("lab", "conftest"))
    with tempfile.TemporaryDirectory() as home, lab.serve(Path(home)) as server, sync_playwright() as playwright:
        executable = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=executable, args=fixtures.OFFLINE)
        page = browser.new_page(viewport={"width": 1300, "height": 1600}, device_scale_factor=1.5)
        pose(lab.Notebook(server, page, server.root)).screenshot(path=PICTURE)
        browser.close()
    print(f"Wrote {PICTURE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
