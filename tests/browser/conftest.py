"""One JupyterLab and one Chromium for all browser tests. Playwright is imported late, so collecting needs none."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.browser.lab import Notebook, serve

PATIENCE_MS = 30_000
# Notebook 7 raises this from its own code while it loads its settings, and then works.
NOTEBOOK_7_NOISE = re.compile(r"TypeError: .*\(reading 'schema'\)\s+at .*/static/notebook/")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "the browser tests need Chromium on PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def notebook(lab_server, chromium):
    """`notebook(*cells)` opens and runs a new notebook; `notebook.folder` can be filled before that."""
    page = chromium.new_page(viewport={"width": 1400, "height": 1400})
    page.set_default_timeout(PATIENCE_MS)
    errors = []
    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    opened = Notebook(lab_server, page, Path(tempfile.mkdtemp(dir=lab_server.root)))
    yield opened
    # Taken first, since losing its kernel makes JupyterLab raise errors of its own.
    during_test = [error for error in errors if not NOTEBOOK_7_NOISE.match(error)]
    opened.shut_down()
    page.close()
    assert not during_test, "the page raised:\n" + "\n".join(during_test)
