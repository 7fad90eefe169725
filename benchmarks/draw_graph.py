"""Draw MXNet graphs of 10,000 and 50,000 nodes in Chromium, and click in them. The peer is Netron. One run each.

Model Explorer is timed too if MODEL_EXPLORER_APP names the folder `model_explorer/web_app` of ai-edge-model-explorer.
"""

import importlib
import json
import os
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from .harness import BenchmarkError, Measurement, Row, faster, figures, run_shared

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Locator

TIMES_FASTER = {10_000: 10, 50_000: 30}
CLICK_MS = 100
CLICKS = 4
PATIENCE_MS = 900_000
VIEWPORT: Any = {"width": 1400, "height": 1800}

# Times are taken inside the page, since each call from outside adds a delay of its own.
_RUN_CELL = """async (code) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.activeCellIndex = notebook.widgets.length - 1;
    notebook.activeCell.model.sharedModel.setSource(code);
    const start = performance.now();
    jupyterapp.commands.execute("notebook:run-cell");
    while (!document.querySelector("[data-ckpt-graph=drawn] .card")) {
        if (document.querySelector("[data-mime-type='application/vnd.jupyter.error']")) throw Error("the cell failed");
        if (performance.now() - start > 120000) throw Error("nothing was drawn");
        await new Promise(requestAnimationFrame);
    }
    return performance.now() - start;
}"""
_WATCH_CLICK = """(selector) => {
    const text = () => [...document.querySelectorAll(selector)].map((node) => node.textContent).join();
    window.answer = new Promise((done, fail) => addEventListener("pointerdown", async (event) => {
        const before = text();
        while (text() === before) {
            if (performance.now() - event.timeStamp > 30000) return fail(Error("the click had no answer"));
            await new Promise(requestAnimationFrame);
        }
        done(performance.now() - event.timeStamp);
    }, {capture: true, once: true}));
}"""
_AWAIT_PEER = """async ([drawn, patience]) => {
    while (!document.querySelector(drawn)) {
        if (performance.now() > patience) throw Error(`the peer drew nothing: ${document.body.innerText}`);
        await new Promise((done) => setTimeout(done, 20));
    }
    return performance.now();
}"""


def run(scratch: Path) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    lab, fixtures = (importlib.import_module(f"tests.browser.{name}") for name in ("lab", "conftest"))
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise BenchmarkError("draw_graph needs Chromium on PATH.")
    with lab.serve(scratch) as server, sync_playwright() as playwright:
        # These arguments let no host but 127.0.0.1 resolve.
        browser = playwright.chromium.launch(executable_path=chromium, args=fixtures.OFFLINE)
        for nodes, times in TIMES_FASTER.items():
            notebook = lab.Notebook(server, browser)
            notebook.resize(**VIEWPORT)
            symbol = notebook.folder / "big-symbol.json"
            run_shared("tools/big_graph.py", nodes, symbol, "--stub-params", notebook.folder / "big-0000.params")
            notebook("%load_ext ckpt_inspector", "")
            _wait_until_quiet(notebook)
            ours = notebook.page.evaluate(_RUN_CELL, f"%ckpt {symbol.name}") / 1000
            _wait_until_quiet(notebook)
            clicks = list(_click_rows(notebook, nodes))
            notebook.shut_down()

            peer = _netron_seconds(browser, symbol)
            yield faster(f"drawn, {nodes:,} nodes", Measurement(ours, 0), Measurement(peer, 0), times=times)
            if app := os.environ.get("MODEL_EXPLORER_APP"):
                other = _model_explorer_seconds(browser, symbol, app)
                sides = figures(Measurement(ours, 0), other / ours), figures(Measurement(other, 0))
                yield Row(f"drawn, {nodes:,} nodes, beside Model Explorer", *sides, "none", met=True)
            yield from clicks
        browser.close()


def _wait_until_quiet(notebook: Any) -> None:
    """Until the kernel's background work is done."""
    before, now = -1.0, 0.0
    while now - before > 0.05:
        time.sleep(1)
        before, now = now, notebook.evaluate("__import__('time').process_time()")


def _click_rows(notebook: Any, nodes: int) -> Iterator[Row]:
    """Each click is timed to a change that only the kernel can make."""
    cards, details = "[data-ckpt-graph] .card", ".ckpt-graph-details"
    output = notebook.output

    unfolding = []
    for _ in range(3):  # a series, a range of it, and a unit
        unfolding.append(_click_ms(notebook, output.locator(f"{cards}.scope .title").first, cards))
    titles = output.locator(f"{cards}:not(.scope, .input) .title")
    selecting = [_click_ms(notebook, titles.nth(number % 2), details) for number in range(CLICKS)]
    rows = output.locator(".ckpt-table-row")
    picking = [_click_ms(notebook, rows.nth(1 + number), details) for number in range(CLICKS)]

    for label, times in (("unfold a scope", unfolding), ("select a box", selecting), ("select a row", picking)):
        median = statistics.median(times)
        figure = f"{median:,.0f} ms (slowest {max(times):,.0f})"
        yield Row(f"{label}, {nodes:,} nodes", figure, "", f"within {CLICK_MS} ms", median <= CLICK_MS)


def _click_ms(notebook: Any, target: "Locator", answer: str) -> float:
    notebook.page.evaluate(_WATCH_CLICK, answer)
    target.click()
    milliseconds = float(notebook.page.evaluate("window.answer"))
    _wait_until_quiet(notebook)
    return milliseconds


def _netron_seconds(browser: "Browser", symbol: Path) -> float:
    """From asking for the page, with the server already up."""
    import netron

    address = netron.start(str(symbol), address=("127.0.0.1", 0), browse=False)
    page = browser.new_page(viewport=VIEWPORT)
    try:
        url = "http://{}:{}/".format(*address)
        # Without this cookie, Netron looks up the visitor's country and waits at a dialog.
        page.context.add_cookies([{"name": "consent", "value": "1", "url": url}])
        page.goto(url, wait_until="commit")
        return float(page.evaluate(_AWAIT_PEER, ["body.default .node", PATIENCE_MS])) / 1000
    finally:
        page.close()
        netron.stop(address)


def _model_explorer_seconds(browser: "Browser", symbol: Path, app: str) -> float:
    """From asking for the page to its canvas. We serve the page, since its own server asks PyPI for a newer release."""
    adapter = {"id": "builtin_json", "name": "JSON", "description": "", "fileExts": ["json"], "type": "adapter"}
    answers = {
        "/api/v1/get_extensions": json.dumps([adapter]).encode(),
        "/api/v1/read_text_file": json.dumps({"content": json.dumps(_model_explorer_graph(symbol))}).encode(),
    }

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self) -> None:
            if not self.path.startswith("/api"):
                return super().do_GET()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answers.get(urlsplit(self.path).path, b"{}"))
            return None

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=app)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page(viewport=VIEWPORT)
        try:
            models = quote(json.dumps({"models": [{"url": "/graph.json", "adapterId": adapter["id"]}]}))
            page.goto(f"http://127.0.0.1:{server.server_port}/?data={models}", wait_until="commit")
            return float(page.evaluate(_AWAIT_PEER, ["webgl-renderer canvas", PATIENCE_MS])) / 1000
        finally:
            page.close()
            server.shutdown()


def _model_explorer_graph(symbol: Path) -> dict[str, Any]:
    """It reads no MXNet, so it gets the graph in its own JSON, with our scopes to fold by."""
    from ckpt_inspector import load

    graph = load(symbol).graph
    assert graph is not None
    nodes = [
        {
            "id": str(position),
            "label": node.op if node.kind == "operator" else node.name,
            "namespace": "/".join(node.scope),
            "attrs": [{"key": key, "value": str(value)} for key, value in node.attrs.items()],
            "incomingEdges": [
                {"sourceNodeId": str(edge.node), "sourceNodeOutputId": str(edge.output), "targetNodeInputId": str(slot)}
                for slot, edge in enumerate(node.inputs)
            ],
        }
        for position, node in enumerate(graph.nodes)
    ]
    return {"label": symbol.name, "graphs": [{"id": "main", "nodes": nodes}]}
