"""On a real `dask scheduler` with two `dask worker` processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import pandas as pd
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core import progress
from tests.scanning.trees import MIXED, TARGET, by_path, files_below, put, wait_until

pytestmark = pytest.mark.server

COUNT = 2000
_LOOPBACK_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@dataclass
class Cluster:
    address: str
    client: object
    scheduler: subprocess.Popen
    workers: list


@pytest.fixture
def start_cluster(tmp_path):
    from distributed import Client

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK_ONLY]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        stack.callback(end, process := subprocess.Popen(command, env=environment, start_new_session=True))
        return process

    def start(*worker_options):
        file = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [dask("worker", address, "--nthreads", "2", *worker_options) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        return Cluster(address, client, scheduler, workers)

    with ExitStack() as stack:
        yield start


def test_2000_checkpoints_give_the_local_rows_also_when_a_worker_is_killed(tree, start_cluster):
    for number in range(COUNT):
        folder = put(MIXED[number % len(MIXED)], tree / f"team-{number % 10}" / f"run-{number}")
        if number % 50 == 0:
            largest = max(folder.iterdir(), key=lambda file: file.stat().st_size)
            os.truncate(largest, largest.stat().st_size - 20)
    local = ci.scan(tree, target=TARGET)
    assert (len(local), local.format.nunique()) == (COUNT, 6)
    assert any("damaged-file" in codes for codes in local.codes)

    cluster = start_cluster("--no-nanny")
    pd.testing.assert_frame_equal(ci.scan(tree, cluster.address, target=TARGET), local)

    victim, killed_at = cluster.workers[0], []

    def kill_halfway(task):
        if task.label == "Checking" and task.done == COUNT // 2:
            victim.kill()
            killed_at.append(task.done)

    with progress.watch(kill_halfway):
        pd.testing.assert_frame_equal(ci.scan(tree, cluster.address, target=TARGET), local)
    assert (killed_at, victim.wait(), len(cluster.client.nthreads())) == ([COUNT // 2], -signal.SIGKILL, 1)


def test_mending_outlasts_a_checkpoint_that_kills_workers(tree, out, tmp_path, accidents, start_cluster, monkeypatch):
    for number, case in enumerate(MIXED):
        put(case, tree / str(number))
    options = {"repair": True, "target": TARGET}
    local = ci.scan(tree, output=tmp_path / "local", workers=0, **options)
    put("mxnet/sparse-linear", tree / "dies-when-written")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # each restart takes seconds
    cluster = start_cluster()
    frame = ci.scan(tree, cluster.client, output=out, **options)
    assert by_path(frame, tree)["dies-when-written/model-0001.params"].codes == ("crashed",)
    pd.testing.assert_frame_equal(frame[:-1].drop(columns="output"), local.drop(columns="output"))
    assert files_below(out) == files_below(tmp_path / "local")
    assert cluster.client.status == "running"


def test_a_cluster_with_no_workers_is_not_waited_for_for_ever(tree):
    import dask
    from distributed import LocalCluster

    put("torch/torch_zip_sparse", tree)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        pytest.raises(ci.CheckpointError, match="has had no workers for 3 s"),
    ):
        ci.scan(tree, cluster.scheduler_address)


def test_an_address_where_no_scheduler_listens_is_an_error(tree):
    import dask

    with socket.socket() as reserved, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(ci.CheckpointError, match="no Dask scheduler answers"):
            ci.scan(tree, f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
