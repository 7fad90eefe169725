"""Real JupyterLab and Notebook 7 in Chromium, on loopback. The fixtures in conftest.py are built from these parts."""

import ast
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

STARTUP_SECONDS = 120
PATIENCE_MS = 30_000
LAPTOP = {"width": 1366, "height": 768}
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
EVALUATE = f"""async ([code, expression]) => {{
    const request = {{code, silent: true, stop_on_error: false, user_expressions: {{value: expression}}}};
    const {{content}} = await {KERNEL}.requestExecute(request).done;
    return content.status === "ok" ? content.user_expressions.value : content;
}}"""
# On a very busy machine JupyterLab can miss the end of a cell that did run, and Run All then never ends.
COMMAND = """([name, args]) => Promise.race([
    jupyterapp.commands.execute(name, args).then(() => 0),
    new Promise(done => setTimeout(done, 60_000)),
])"""
SET_CELLS = """sources => {
    const {sharedModel} = jupyterapp.shell.currentWidget.content.model, before = sharedModel.cells.length;
    sharedModel.insertCells(before, sources.map(source => ({cell_type: "code", source, metadata: {trusted: true}})));
    sharedModel.deleteCellRange(0, before);
}"""
FORGET = """
import os, sys
if "ckpt_inspector.ui" in sys.modules:
    from ipywidgets.widgets.widget import _instances
    for widget in list(_instances.values()):
        if type(widget).__name__ == "Inspector":
            widget.close()
get_ipython().extension_manager.loaded.discard("ckpt_inspector")
os.chdir({folder!r})
get_ipython().reset(new_session=False)
"""
# Notebook 7 raises this from its own code while it loads its settings, and then works.
NOTEBOOK_7_NOISE = re.compile(r"TypeError: .*\(reading 'schema'\)\s+at .*/static/notebook/")
# anywidget raises this on a busy machine, and custom_view.js recovers from it.
SLOW_START = "[anywidget] Failed to initialize model."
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
    """One page with one kernel. `start` empties it; then copy files into `folder` and call this with the cells to run.

    `front_end` is "lab", or "notebook" for Notebook 7.
    """

    def __init__(self, server, browser, front_end="lab", scale=1):
        permissions = ["clipboard-read", "clipboard-write"]
        self.page = browser.new_context(viewport=LAPTOP, device_scale_factor=scale, permissions=permissions).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.errors = []
        self.page.on("pageerror", self._note_error)
        self.output = self.page.locator(".jp-OutputArea")  # not the whole page: a cell's source holds the same words
        self.folder = Path(tempfile.mkdtemp(dir=server.root))
        self.path = self.folder / "test.ipynb"
        self.path.write_text(json.dumps(document([""])), encoding="utf-8")
        route = {"lab": "lab/tree", "notebook": "notebooks"}[front_end]
        address = f"{server.url}{route}/{self.path.relative_to(server.root).as_posix()}"
        self.page.goto(f"{address}?token={server.token}&reset", timeout=STARTUP_SECONDS * 1000)
        self.wait_for_kernel()
        self.page.evaluate("jupyterapp.restored")

    def start(self):
        """No cells, widgets or variables, the light theme on a laptop, and a new working folder."""
        self.folder = Path(tempfile.mkdtemp(dir=self.path.parent))
        self.page.evaluate("document.fullscreenElement && document.exitFullscreen()")
        self.page.evaluate(SET_CELLS, [""])
        self.run(FORGET.format(folder=str(self.folder)))
        self.resize(**LAPTOP)
        self.set_theme("Light")
        self.errors.clear()
        return self

    def __call__(self, *cells):
        self.page.evaluate(SET_CELLS, list(cells))
        self.command("notebook:run-all-cells")
        self.evaluate("None")  # queued behind the cells
        tracebacks = self.output.locator('[data-mime-type="application/vnd.jupyter.error"]').all_inner_texts()
        assert not tracebacks, "\n".join(tracebacks)
        return self

    def inspect(self, arguments=""):
        """Run `%ckpt`, and give its widget once that is live and in view. The kernel knows it as `inspector`."""
        self("%load_ext ckpt_inspector", f"%ckpt {arguments}")
        self.run("inspector = _")
        widget = self.output.locator(".ckpt-inspector")
        if "--static" not in str(arguments):
            widget.and_(self.page.locator("[data-ckpt-frame=live]")).wait_for()
        widget.evaluate("widget => widget.scrollIntoView({block: 'start'})")
        return widget

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def set_theme(self, theme):
        """`theme` is "Light" or "Dark"."""
        name = f"JupyterLab {theme}"
        if self.page.locator("body").get_attribute("data-jp-theme-name") != name:
            self.command("apputils:change-theme", theme=name)
            self.page.locator(f"body[data-jp-theme-name='{name}']").wait_for(state="attached")
            self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{KERNEL}?.status === 'idle'", timeout=STARTUP_SECONDS * 1000)

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands."""
        self.page.evaluate(COMMAND, [name, arguments])

    def run(self, code):
        """Run statements in the kernel."""
        self._ask(code, "None")

    def evaluate(self, expression):
        """The value of an expression in the kernel. Its repr must be a Python literal."""
        return ast.literal_eval(ast.literal_eval(self._ask("", f"repr({expression})")))

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def shut_down(self):
        self.page.evaluate("window.jupyterapp?.shell.currentWidget?.sessionContext?.shutdown()")
        self.page.context.close()

    def _note_error(self, error):
        if not NOTEBOOK_7_NOISE.match(text := error.stack or error.message) and SLOW_START not in text:
            self.errors.append(text)

    def _ask(self, code, expression):
        reply = self.page.evaluate(EVALUATE, [code, expression])
        assert reply["status"] == "ok", f"{reply.get('ename')}: {reply.get('evalue')}"
        return reply["data"]["text/plain"]


def document(cells):
    blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    return {
        "cells": [blank | {"id": f"cell-{index}", "source": source} for index, source in enumerate(cells)],
        # Without a kernelspec, a dialog that asks for one blocks the page.
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
