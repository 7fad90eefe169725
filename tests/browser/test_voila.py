"""The main story in Voilà, which runs the notebook first and shows only its outputs."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.browser.lab import LAPTOP, PATIENCE_MS, STARTUP_SECONDS, document
from tests.browser.stories import SAMPLES, load_in_gluon_with_np, mend_in_four_clicks

pytestmark = [pytest.mark.browser, pytest.mark.judge]


@contextmanager
def voila(notebook):
    """Its address, on loopback."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    home, token = notebook.parent, secrets.token_hex()
    env = os.environ | {f"JUPYTER_{kind}_DIR": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = ("--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}", f"--Voila.token=t{token}")
    command = [sys.executable, "-m", "voila", *options, notebook.name]
    env["IPYTHONDIR"] = str(home / "ipython")
    with subprocess.Popen(command, cwd=home, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("is running at" in line for line in process.stderr), "Voilà did not start"
            yield f"http://127.0.0.1:{port}/?token=t{token}"
        finally:
            process.terminate()
            process.communicate()


def test_four_clicks_to_an_export_that_mxnet_loads(chromium, tmp_path):
    from playwright.sync_api import expect

    folder = shutil.copytree(SAMPLES / "sparse-linear", tmp_path / "sparse-linear")
    notebook = tmp_path / "app.ipynb"
    notebook.write_text(json.dumps(document(["%load_ext ckpt_inspector", "%ckpt sparse-linear"])), encoding="utf-8")
    with voila(notebook) as address, chromium.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address, timeout=STARTUP_SECONDS * 1000)
        widget = page.locator(".ckpt-inspector[data-ckpt-frame=live]")
        widget.wait_for(timeout=STARTUP_SECONDS * 1000)
        mend_in_four_clicks(widget)
        expect(page.locator(".ckpt-saved")).to_be_hidden()
    load_in_gluon_with_np(folder / "model-fixed")
