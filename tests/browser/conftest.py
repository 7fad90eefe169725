"""One JupyterLab and one Chromium for all browser tests. Playwright is imported late, so collecting needs none."""

import shutil
from contextlib import closing

import pytest

from tests.browser.lab import PATIENCE_MS, Notebook, serve

TESTS_PER_PAGE = 20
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
def expect():
    from playwright.sync_api import expect

    return expect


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


@pytest.fixture(scope="session")
def shared_notebooks(lab_server, chromium):
    """Gives the same page again and again, and then a new one: JupyterLab slows down with each widget it has shown."""

    def pages():
        while True:
            opened = Notebook(lab_server, chromium)
            try:
                yield from [opened] * TESTS_PER_PAGE
            finally:
                opened.shut_down()

    with closing(pages()) as shared:
        yield shared


@pytest.fixture
def notebook(shared_notebooks):
    """JupyterLab on a laptop, with its sidebar open. Tests share the page and the kernel, which are slow to start."""
    opened = next(shared_notebooks).start()
    yield opened
    assert not opened.errors, "the page raised:\n" + "\n".join(opened.errors)


@pytest.fixture
def own_notebook(lab_server, chromium):
    """`own_notebook(front_end)` gives a new page and kernel, for a test that restarts, reloads or patches them."""
    opened = []

    def open_one(front_end="lab"):
        opened.append(Notebook(lab_server, chromium, front_end))
        return opened[-1].start()

    yield open_one
    # Taken first, since losing its kernel makes JupyterLab raise errors of its own.
    errors = [error for each in opened for error in each.errors]
    for each in opened:
        each.shut_down()
    assert not errors, "the page raised:\n" + "\n".join(errors)
