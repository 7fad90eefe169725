"""Real servers on loopback."""

import html
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import pytest

LOOPBACK = "127.0.0.1"
S3_KEY, S3_SECRET = "made-up-key-id", "made/up+secret0123456789"

_START_SECONDS = 90
_NO_WEED = (
    "SeaweedFS's `weed` is not on PATH. Run `micromamba create -y -p ~/.cache/ckpt-inspector/seaweedfs -c conda-forge "
    "seaweedfs`, and add that folder's bin to PATH."
)


class Request(NamedTuple):
    path: str
    query: str
    headers: Any


class WebServer(ThreadingHTTPServer):
    """Serves `root` with ranges and ETags. Tests set the attributes to make it a worse server."""

    def __init__(self, root, handler=None):
        super().__init__((LOOPBACK, 0), handler or FileHandler)
        self.root = Path(root)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.has_ranges = True
        self.has_index = False
        self.has_absolute_links = False
        self.admits = lambda request: True
        self.faults = []  # one for each of the next requests: a status, "drop", "cut" or None
        self.redirect = lambda request: None  # where to send it instead
        self.extra_headers = {}
        self.requests = []
        self.sent = 0

    def handle_error(self, request, client_address):
        """A client that has what it wants hangs up."""


class FileHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, (path, _, query) = self.server, self.path.partition("?")
        server.requests.append(request := Request(unquote(path), query, self.headers))
        fault, file = server.faults.pop(0) if server.faults else None, server.root / request.path.lstrip("/")
        if fault == "drop":
            self.close_connection = True
        elif isinstance(fault, int) or not server.admits(request):
            self._answer(fault or 403, self.path.encode())
        elif location := server.redirect(request):
            self._answer(302, Location=location)
        elif file.is_file():
            self._send_file(file, is_cut=fault == "cut")
        elif not (file.is_dir() and server.has_index):
            self._answer(404)
        elif not path.endswith("/"):
            self._answer(301, Location=f"{path}/")
        else:
            names = [f"{child.name}/" if child.is_dir() else child.name for child in file.iterdir()]
            above = path if server.has_absolute_links else ""
            links = "".join(f'<a href="{above}{quote(name)}">.</a>' for name in names) + '<a href="/other/a.pt">.</a>'
            self._answer(200, f"<title>Index of {html.escape(path)}</title>{links}".encode(), Content_Type="text/html")

    def _send_file(self, file, is_cut):
        status, span = file.stat(), re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        start, stop, headers = 0, status.st_size, {"ETag": f'"{status.st_mtime_ns:x}-{status.st_size:x}"'}
        if span := self.server.has_ranges and span:
            start, stop = int(span[1]), min(stop, int(span[2] or stop) + 1)
            if start >= status.st_size:
                return self._answer(416)
            headers["Content_Range"] = f"bytes {start}-{stop - 1}/{status.st_size}"
        self._answer(206 if span else 200, Content_Length=stop - start, **headers)
        self.close_connection |= is_cut
        with file.open("rb") as stream:
            self.server.sent += (count := (stop - start) // (2 if is_cut else 1))
            return count and self.connection.sendfile(stream, start, count)

    def _answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | self.server.extra_headers | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        """Requests are kept in the server's list."""


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def web(tmp_path):
    (root := tmp_path / "served").mkdir()
    with serving(WebServer(root)) as server:
        yield server


@dataclass(frozen=True)
class Bucket:
    """`options` are the storage_options that reach `url`, and `fs` is s3fs with them."""

    name: str
    options: dict
    fs: Any

    @property
    def url(self):
        return f"s3://{self.name}"

    def put(self, folder, prefix):
        """Upload all that is below a local folder, and give its URL."""
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        self.fs.pipe({f"{self.name}/{prefix}/{p.relative_to(folder).as_posix()}": p.read_bytes() for p in files})
        return f"{self.url}/{prefix}"

    def keys(self):
        return sorted(key.removeprefix(f"{self.name}/") for key in self.fs.find(self.name))


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The storage_options of a SeaweedFS that checks signatures. For tests marked `server`."""
    weed = shutil.which("weed") or pytest.fail(_NO_WEED, pytrace=False)
    home = tmp_path_factory.mktemp("seaweedfs")
    user = {"name": "tests", "credentials": [{"accessKey": S3_KEY, "secretKey": S3_SECRET}], "actions": ["Admin"]}
    (home / "s3.json").write_text(json.dumps({"identities": [user]}))
    flags = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
    ports = dict(zip(flags, _free_ports(len(flags)), strict=True))
    command = [
        *(weed, "server", f"-dir={home}", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-master.telemetry=false"),
        *("-s3", f"-s3.config={home / 's3.json'}", "-s3.port.iceberg=0", "-master.raftHashicorp"),
        *("-master.volumeSizeLimitMB=512", "-volume.max=1000", "-volume.minFreeSpace=0"),
        *(f"-{part}.localSocket={home / part}.sock" for part in ("filer", "s3")),
        *(f"-{flag}={port}" for flag, port in ports.items()),
    ]
    options = {"key": S3_KEY, "secret": S3_SECRET, "endpoint_url": f"http://{LOOPBACK}:{ports['s3.port']}"}
    with pytest.MonkeyPatch.context() as patch, (home / "log").open("wb") as log:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        # Even a test that forgets its options reaches nothing but this server.
        patch.setenv("AWS_ENDPOINT_URL", options["endpoint_url"])
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        server = subprocess.Popen(command, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            _wait_until_writable(server, options, home / "log")
            yield options
        finally:
            server.kill()
            server.wait()
            for port in ports.values():
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    leftover.unlink()


@pytest.fixture
def bucket(s3_server):
    """A new, empty one."""
    fs, name = _s3fs(s3_server), f"test-{uuid.uuid4().hex[:12]}"
    fs.mkdir(name)
    return Bucket(name, dict(s3_server), fs)


def _s3fs(options):
    import s3fs

    return s3fs.S3FileSystem(**options, use_listings_cache=False, skip_instance_cache=True)


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def _wait_until_writable(server, options, log):
    deadline, port = time.monotonic() + _START_SECONDS, int(options["endpoint_url"].rpartition(":")[2])
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((LOOPBACK, port)):
            fs = _s3fs(options)
            fs.makedirs("ready", exist_ok=True)
            fs.pipe_file("ready/probe", bytes(4096))
            return
        time.sleep(0.1)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text(errors='replace')[-2000:]}", pytrace=False)
