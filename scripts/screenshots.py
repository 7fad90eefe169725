"""Take the README's screenshot in real JupyterLab. Needs the dev extra, and Chromium on PATH."""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs" / "images" / "inspector.png"


def pose(notebook: Any) -> Any:
    """The first screen on a laptop: the sparse model with its weight selected, and what keeps it from loading."""
    shutil.copytree(ROOT / "notebooks" / "samples" / "sparse-linear", notebook.folder / "sparse-linear")
    widget = notebook.inspect("sparse-linear --target mxnet-1.9+gluon+np")
    widget.locator("[data-ckpt-graph=drawn]").wait_for()
    widget.get_by_role("gridcell", name="weight", exact=True).first.click()
    widget.locator(".ckpt-tensor img").first.wait_for()
    notebook.page.mouse.move(0, 0)
    return widget


def main() -> None:
    sys.path.insert(0, str(ROOT))
    lab, fixtures = (importlib.import_module(f"tests.browser.{name}") for name in ("lab", "conftest"))
    with tempfile.TemporaryDirectory() as home, lab.serve(Path(home)) as server, sync_playwright() as playwright:
        executable = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=executable, args=fixtures.OFFLINE)
        pose(lab.Notebook(server, browser, scale=2).start()).screenshot(path=PICTURE)
        browser.close()
    print(f"Wrote {PICTURE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
