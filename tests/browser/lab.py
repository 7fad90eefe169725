"""Real JupyterLab and Notebook 7 in Chromium, on loopback. The fixtures in conftest.py are built from these parts."""

import ast
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

STARTUP_SECONDS = 120
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
EVALUATE = f"""async ([code, expression]) => {{
    const request = {{code, silent: true, stop_on_error: false, user_expressions: {{value: expression}}}};
    const {{content}} = await {KERNEL}.requestExecute(request).done;
    return content.status === "ok" ? content.user_expressions.value : content;
}}"""
CONFIG = {
    # Until this is answered, a pop-up that asks about news covers a corner of every page.
    "lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings": {"fetchNews": "false"},
    "jupyter_server_config.json": {
        "JupyterNotebookApp": {"expose_app_in_browser": True},
        "LanguageServerManager": {"autodetect": False},  # no test needs the search for language servers
    },
}


@dataclass(frozen=True)
class Server:
    root: Path
    url: str
    token: str


@contextmanager
def serve(home):
    """A JupyterLab that keeps its notebooks, settings and log under `home`."""
    root, token = home / "notebooks", secrets.token_hex()
    root.mkdir()
    for name, content in CONFIG.items():
        file = home / "config" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content), encoding="utf-8")
    env = os.environ | {"JUPYTER_TOKEN": token, "IPYTHONDIR": str(home / "ipython")}
    env |= {f"JUPYTER_{kind}_DIR": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        f"--ServerApp.root_dir={root}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LabApp.expose_app_in_browser=True",
    ]
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
    try:
        yield Server(root, _wait_for_url(process, home), token)
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


def _wait_for_url(process, home):
    deadline = time.monotonic() + STARTUP_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        for path in (home / "runtime").glob("jpserver-*.json"):
            with suppress(ValueError):  # still being written
                return json.loads(path.read_text(encoding="utf-8"))["url"]
        time.sleep(0.2)
    raise RuntimeError("JupyterLab did not start:\n" + (home / "server.log").read_text(errors="replace"))


class Notebook:
    """Copy files into `folder`, the kernel's working directory; then call this with the cells to run.

    `front_end` is "lab", or "notebook" for Notebook 7.
    """

    def __init__(self, server, page, folder):
        self._server = server
        self.page = page
        self.folder = folder
        self.output = page.locator(".jp-OutputArea")  # not the whole page: a cell's source holds the same words

    def __call__(self, *cells, front_end="lab"):
        path = self.folder / "test.ipynb"
        path.write_text(json.dumps(_document(cells)), encoding="utf-8")
        route = {"lab": "lab/tree", "notebook": "notebooks"}[front_end]
        address = f"{self._server.url}{route}/{path.relative_to(self._server.root).as_posix()}"
        self.page.goto(f"{address}?token={self._server.token}&reset", timeout=STARTUP_SECONDS * 1000)
        self.page.wait_for_function(f"{KERNEL}?.status === 'idle'", timeout=STARTUP_SECONDS * 1000)
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        self.command("notebook:run-all-cells")
        self.evaluate("None")  # queued behind the cells
        tracebacks = self.output.locator('[data-mime-type="application/vnd.jupyter.error"]').all_inner_texts()
        assert not tracebacks, "\n".join(tracebacks)
        return self

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands."""
        self.page.evaluate("([name, args]) => jupyterapp.commands.execute(name, args).then(() => 0)", [name, arguments])

    def run(self, code):
        """Run statements in the kernel."""
        self._ask(code, "None")

    def evaluate(self, expression):
        """The value of an expression in the kernel. Its repr must be a Python literal."""
        return ast.literal_eval(ast.literal_eval(self._ask("", f"repr({expression})")))

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def shut_down(self):
        self.page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")

    def _ask(self, code, expression):
        reply = self.page.evaluate(EVALUATE, [code, expression])
        assert reply["status"] == "ok", f"{reply.get('ename')}: {reply.get('evalue')}"
        return reply["data"]["text/plain"]


def _document(cells):
    blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    return {
        "cells": [blank | {"id": f"cell-{index}", "source": source} for index, source in enumerate(cells)],
        # Without a kernelspec, a dialog that asks for one blocks the page.
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
