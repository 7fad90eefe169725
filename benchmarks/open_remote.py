"""Count what opening a 2 GiB file of 512 tensors fetches from an HTTP server on loopback. The peer is a download."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from aiohttp import web

import ckpt_inspector as ci
from ckpt_inspector.core.text import format_bytes

from .harness import BenchmarkError, Row, big_checkpoint

TENSORS = 512


def run(scratch: Path) -> Iterator[Row]:
    source = Path(big_checkpoint(scratch / "source.params", mib=2048, tensors=TENSORS))
    for format, name in {"safetensors": "big.safetensors", "torch": "big.pt", "mxnet": "big.params"}.items():
        ci.load(source).export(file := scratch / name, format)
        sizes, whole = asyncio.run(_answers_while_opening(file)), file.stat().st_size
        ours = f"{format_bytes(sum(sizes))} ({sum(sizes) / whole:.3%}) in {len(sizes)} requests"
        yield Row(format, ours, format_bytes(whole), "under 1%", sum(sizes) < whole / 100)
        file.unlink()


async def _answers_while_opening(file: Path) -> list[int]:
    """The size of each answer, as the server counts it."""
    sizes: list[int] = []

    async def count(request: web.Request, response: web.StreamResponse) -> None:
        sizes.append(response.content_length or 0)

    application = web.Application()
    application.router.add_static("/", file.parent)
    application.on_response_prepare.append(count)
    runner = web.AppRunner(application)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/{file.name}"
        if len(await asyncio.to_thread(lambda: ci.load(url).table())) != TENSORS:
            raise BenchmarkError(f"{url} did not open as it was written.")
    finally:
        await runner.cleanup()
    return sizes
