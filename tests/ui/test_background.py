"""A large checkpoint is drawn first and checked afterwards. Here every checkpoint counts as large."""

import asyncio
import tarfile
import tempfile
import threading

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import Checkpoint
from ckpt_inspector.core import progress
from ckpt_inspector.ui import explorer
from ckpt_inspector.ui.bridge import Bridge
from ckpt_inspector.workspace import background_checks, worker
from tests.support import copy_case
from tests.ui.driving import click, find, pane, shown

PATIENCE = 30


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    monkeypatch.setattr(background_checks, "QUICK_BYTES", 0)
    monkeypatch.setattr(explorer, "SECONDS_TO_WAIT", 600)
    monkeypatch.chdir(copy_case("mxnet/sparse-linear", tmp_path))
    made = []
    yield lambda path="model-symbol.json", **options: made.append(ci.Inspector(path, **options)) or made[-1]
    for inspector in made:
        inspector.close()


@pytest.fixture
def endless(monkeypatch):
    """Reading the values goes on until it is cancelled. The event is set once it has begun."""
    begun = threading.Event()

    def read(_tensor):
        while True:
            begun.set()
            progress.advance(1)
            threading.Event().wait(0.001)

    monkeypatch.setattr(background_checks, "stats_in_task", read)
    return begun


def run_until(inspector, condition):
    for _ in range(PATIENCE * 100):
        inspector.wait(0.01)
        if condition():
            return
    pytest.fail("it never happened")


def codes(inspector):
    return [finding.code for finding in inspector.workspace.findings if finding.severity == "error"]


def test_nothing_is_checked_or_called_clean_before_the_drawing(inspect, monkeypatch):
    threads, diagnose = [], Checkpoint.diagnose
    monkeypatch.setattr(
        Checkpoint, "diagnose", lambda *a, **k: threads.append(threading.current_thread()) or diagnose(*a, **k)
    )
    inspector = inspect(target="mxnet-1.9")
    assert "not checked" in inspector._repr_mimebundle_()["text/plain"]
    assert ">checking<" in shown(inspector) and "no errors" not in shown(inspector)
    assert (threads, inspector.workspace.inference) == ([], None)
    assert inspector.wait(PATIENCE)
    assert "no errors" in shown(inspector) and ">checking<" not in shown(inspector)
    assert inspector.workspace.inference and set(inspector.workspace.checks.stats) == {"weight", "bias"}
    assert threads and threading.current_thread() not in threads


def test_results_arrive_on_the_event_loop_unasked(inspect, monkeypatch):
    monkeypatch.setattr(explorer, "SECONDS_TO_SEND", 0)

    async def in_a_kernel():
        inspector, done = inspect(target="mxnet-1.9+gluon"), asyncio.Event()
        workspace = inspector.workspace
        workspace.observe(lambda: workspace.checks.stage == "done" and done.set(), "findings")
        find(inspector, Bridge, hidden=True)._handle_custom_msg({"kind": "ready"}, [])
        await asyncio.wait_for(done.wait(), PATIENCE)
        return codes(inspector)

    assert asyncio.run(in_a_kernel()) == ["sparse-storage"]


def test_a_result_for_an_earlier_question_is_dropped(inspect):
    inspector, seen = inspect(target="mxnet-1.9+gluon"), []
    jobs, finished = inspector.workspace.worker, threading.Event()
    jobs.submit(finished.set, lambda _: None, seen.append)
    jobs.hold(0)
    assert finished.wait(PATIENCE)  # so the findings are waiting to be handed back
    inspector.workspace.apply("densify")
    inspector.workspace.observe(lambda: seen.extend(codes(inspector)), "findings")
    assert inspector.wait(PATIENCE)
    assert (seen, inspector.workspace.checks.stage) == ([], "done")


def test_reading_shows_progress_and_can_be_cancelled_and_resumed(inspect, endless, monkeypatch):
    monkeypatch.setattr(worker, "SECONDS_BETWEEN_REPORTS", 0)
    np.savez("w.npz", w=np.array([1, np.nan], "float32"))
    inspector = inspect("w.npz")
    run_until(inspector, lambda: "<progress" in shown(inspector))
    click(pane(inspector, "checking"), "Cancel")
    inspector.workspace.set_error("anything")  # does not start it again
    assert inspector.wait(PATIENCE)
    assert "values not checked" in shown(inspector) and not codes(inspector)
    monkeypatch.setattr(background_checks, "stats_in_task", ci.analysis.stats.stats_in_task)
    click(inspector, "Resume")
    assert inspector.wait(PATIENCE)
    assert codes(inspector) and "Resume" not in shown(inspector)


def test_a_failure_is_shown_in_place_and_is_not_called_clean(inspect, monkeypatch):
    monkeypatch.setattr(Checkpoint, "diagnose", lambda *_, **__: 1 / 0)
    inspector = inspect(target="mxnet-1.9")
    assert inspector.wait(PATIENCE)
    assert "ZeroDivisionError" in pane(inspector, "checking").status.error
    assert "not checked" in shown(inspector) and "no errors" not in shown(inspector)


def test_closing_ends_the_thread_and_deletes_a_spooled_archive(inspect, endless, tmp_path, monkeypatch):
    with tarfile.open("model.tar.gz", "w:gz") as archive:
        for path in sorted(tmp_path.glob("*/model-*")):
            archive.add(path, path.name)
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    before = set(threading.enumerate())
    inspector = inspect("model.tar.gz")
    find(inspector, Bridge, hidden=True)._handle_custom_msg({"kind": "ready"}, [])
    inspector.workspace.select_tensors(["weight"])
    run_until(inspector, endless.is_set)
    assert list(spool.iterdir())
    inspector.close()
    assert set(threading.enumerate()) <= before
    assert not list(spool.iterdir())
