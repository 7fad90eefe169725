"""HTTP requests, through fsspec's session, so that `storage_options` mean what they mean there.

fsspec's own requests show neither whether a server honoured a range, nor which version it sent. aiohttp's own
redirects respell a signed link, and hand any header but Authorization to the next host.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urljoin

from ..core.errors import TransferError
from ..core.extras import import_extra
from .credentials import Access
from .store import PASSING_STATUSES, RefusedError
from .url import Url

_SILENT_SECONDS = 30
_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_SUCCESSES = (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
_URL_CHARACTERS = "%/:?@[]~!$&'()*+,;="
# These say how to reach any host, and tell it nothing of who is asking.
_ROUTE_OPTIONS = ("proxy", "proxy_auth", "proxy_headers", "ssl", "verify_ssl", "timeout", "trust_env", "connector")


class StatusError(TransferError):
    """An answer that asking again would not change."""


class _BusyError(ConnectionError):
    """`Store.attempt` looks into `response` for how long to wait."""

    def __init__(self, response: Any) -> None:
        super().__init__(f"HTTP {response.status}")
        self.response = response


class Answer:
    """A successful one, whose body is still unread."""

    def __init__(self, response: Any, was_redirected: bool, run: Callable[..., Any]) -> None:
        self.status: int = response.status
        self.headers: Mapping[str, str] = response.headers
        self.size: int | None = response.content_length
        self.is_page: bool = response.content_type == "text/html"
        self.led_to_folder: bool = was_redirected and response.url.path.endswith("/")
        self._content = response.content
        self._run = run

    def read(self, most: int) -> bytes:
        """The next `most` bytes, or all that are left. A body that is cut short raises."""

        async def receive() -> bytes:
            parts, left = [], most
            while left and (part := await self._content.read(left)):
                parts.append(part)
                left -= len(part)
            return b"".join(parts)

        return bytes(self._run(receive))


class Client:
    """Credentials go to the scheme, host and port of `home`, and to no other."""

    def __init__(self, home: Url, access: Access) -> None:
        self._home = home
        self._access = access
        self._asyn = import_extra("fsspec.asyn", "http", home)
        self._aiohttp = import_extra("aiohttp", "http", home)
        self._yarl = import_extra("yarl", "http", home)
        web, options = import_extra("fsspec.implementations.http", "http", home), access.options
        self._at_home = web.HTTPFileSystem(**options)
        self._abroad = web.HTTPFileSystem(**_route(options), client_kwargs=_route(self._at_home.client_kwargs))

    @contextmanager
    def get(self, url: Url, start: int | None = None, stop: int = 0, decoded: bool = False) -> Iterator[Answer]:
        """Unless `decoded`, the body is as it was sent, whatever its Content-Encoding."""
        headers = {"Accept-Encoding": "identity"} | ({} if start is None else {"Range": f"bytes={start}-{stop - 1}"})
        home = target = self._target(f"{self._home.at(url)}?{self._access.query}".removesuffix("?"))
        for hop in range(_MOST_REDIRECTS + 1):
            is_home = (target.scheme, target.host, target.port) == (home.scheme, home.host, home.port)
            response = self._run(self._send, target, is_home, headers, decoded)
            try:
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    _require_success(url, response, is_home)
                    yield Answer(response, hop > 0, self._run)
                    return
            finally:
                self._at_home.loop.call_soon_threadsafe(response.release)
            target = self._target(urljoin(str(target), response.headers["Location"]).partition("#")[0])
            if target.scheme not in ("http", "https"):
                raise StatusError(f"{url}: the server redirects to something other than HTTP. Check the URL.")
        raise StatusError(f"{url}: the server redirects more than {_MOST_REDIRECTS} times. Check the URL.")

    def _target(self, text: str) -> Any:
        """As it was spelt, since a signature covers the spelling."""
        return self._yarl.URL(quote(text, _URL_CHARACTERS, errors="surrogateescape"), encoded=True)

    def _run(self, work: Callable[..., Any], *arguments: object) -> Any:
        return self._asyn.sync(self._at_home.loop, work, *arguments)

    async def _send(self, target: Any, is_home: bool, headers: dict[str, str], decoded: bool) -> Any:
        fs = self._at_home if is_home else self._abroad
        options = {**fs.kwargs, "allow_redirects": False, "auto_decompress": decoded}
        options["headers"] = {**(options.get("headers") or {}), **headers}
        if "timeout" not in fs.client_kwargs:  # aiohttp's own is on the whole transfer, however lively
            patience = self._aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
            options.setdefault("timeout", patience)
        if is_home and (userinfo := self._access.userinfo):
            user, _, password = map(unquote, userinfo.partition(":"))
            target = target.with_user(user).with_password(password)
        return await (await fs.set_session()).get(target, **options)


def _route(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in _ROUTE_OPTIONS}


def _require_success(url: Url, response: Any, is_home: bool) -> None:
    """Only the number is quoted: a server's own words may repeat the request."""
    status = response.status
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise FileNotFoundError
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        advice = (
            "Check the URL and its credentials, and whether they have expired. "
            "storage_options go only to the host of the first URL."
            if is_home
            else f"It redirects to {response.url.origin()}, which gets no credentials. To send some, give its URL."
        )
        raise RefusedError(str(url), f"access is refused (HTTP {status}). {advice}")
    if status in PASSING_STATUSES:
        raise _BusyError(response)
    if status not in _SUCCESSES:
        raise StatusError(f"{url}: the server answered with HTTP {status}. Check the URL.")
