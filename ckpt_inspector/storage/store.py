"""What every kind of store offers, and how its failures are retried and worded."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple, TypeVar

from ..core.errors import CheckpointError, CheckpointWarning, TransferError, UnreadableError
from ..core.source import Source
from ..core.text import printable
from .credentials import Access
from .url import Link, Url

T = TypeVar("T")

PAUSES = (0.0, 0.25, 1.0, 3.0)  # in seconds, before each further attempt
LONGEST_PAUSE = 120.0  # that a server may ask for
FIRST_BYTES = 1 << 16

_LONGEST_CAUSE = 300
# By name, since each backend has classes of its own and none is imported here.
_PASSING_FAULTS = {
    "ClientConnectionError",  # aiohttp
    "ClientPayloadError",
    "HTTPClientError",  # botocore
    "IncompleteReadError",
    "TransportError",  # httpx
    "ConnectionError",  # Python, botocore and requests
    "TimeoutError",
}
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_LASTING_FAULTS = {"ClientSSLError", "SSLError"}
_REFUSALS = {"PermissionError", "NoCredentialsError", "PartialCredentialsError"}


class Entry(NamedTuple):
    """`version` changes whenever the bytes do, where the store can tell. `head` came with the answer."""

    size: int
    version: str = ""
    head: bytes = b""
    is_folder: bool = False


FOLDER = Entry(0, is_folder=True)

Listing = dict[str, Entry | None]  # None for a file of which only the name is known


class AbsentError(UnreadableError):
    """The store has no such object."""


class RefusedError(UnreadableError):
    """The store does not let these credentials in. It may say so of an absent object too."""


class Store(ABC):
    """One connection and its credentials. `is_opening` holds until a checkpoint's headers have been read."""

    refusal_advice = "Check the URL and the credentials. storage_options go only to the store of the first URL."

    def __init__(self, url: Url, access: Access) -> None:
        self.url = url
        self._access = access
        self.is_opening = True
        self.notes: list[str] = []

    @property
    def link(self) -> Link:
        """Its URL as users get it. `link.at(text)` is any other in this store."""
        return Link(self.url, self._access)

    @abstractmethod
    def listing(self, url: Url) -> Listing | None:
        """What is directly in a folder; None if the store will not say."""

    @abstractmethod
    def stat(self, url: Url) -> Entry:
        """Raises `AbsentError` or `RefusedError`."""

    @abstractmethod
    def read(self, url: Url, entry: Entry, start: int, stop: int) -> bytes:
        """Exactly these bytes, of the version that `entry` describes. Raises `AbsentError` if it has gone."""

    def find(self, url: Url) -> Entry | None:
        """None if there is no such object. To one who may not list its folder, S3 says so with a refusal."""
        try:
            return self.stat(url)
        except AbsentError:
            return None
        except RefusedError:
            if self.listing(url.parent) is None:
                return None
            raise

    def local_copy(self, url: Url, entry: Entry) -> Source | None:
        """The whole object, if the store serves no parts of it."""
        return None

    def tell(self, note: str) -> None:
        """Warn once of a cost or a gap that a local checkpoint would not have."""
        if note not in self.notes:
            self.notes.append(note)
            warnings.warn(note, CheckpointWarning, stacklevel=2)

    def attempt(self, url: Url, work: Callable[[], T]) -> T:
        """Do `work`, again if the connection fails, and turn what a library raises into an error of ours."""
        pauses = iter(PAUSES)
        while True:
            try:
                return work()
            except (CheckpointError, CheckpointWarning, MemoryError):
                raise
            except Exception as error:
                failure, may_pass = self._translated(url, error)
                asked = _pause_asked_for(error)
            # Raised out here, so that the library's exception, which may quote credentials, is not chained to it.
            if not may_pass or (pause := next(pauses, None)) is None:
                raise failure
            if asked > LONGEST_PAUSE:
                raise TransferError(f"{url}: the server is busy, and asks for a pause of {asked:,.0f} s. Retry then.")
            time.sleep(max(pause, asked))

    def _translated(self, url: Url, error: Exception) -> tuple[CheckpointError, bool]:
        kinds = {kind.__name__ for each in (error, error.__cause__) for kind in type(each).__mro__}
        cause = printable(self._access.scrubbed(str(error))[:_LONGEST_CAUSE].strip(" .")) or type(error).__name__
        status, _ = _answer_in(error)
        if kinds & _REFUSALS or status in (401, 403):
            return RefusedError(str(url), f"access is refused ({cause}). {self.refusal_advice}"), False
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return AbsentError(str(url), "there is no such file. Check the URL."), False
        if (kinds & _PASSING_FAULTS or status in PASSING_STATUSES) and not kinds & _LASTING_FAULTS:
            message = f"{url}: the transfer failed {len(PAUSES) + 1} times ({cause}). Check the connection and retry."
            return TransferError(message), True
        return TransferError(f"{url}: the request failed ({cause}). Check the URL and storage_options."), False


def _answer_in(error: Exception) -> tuple[int, Mapping[str, str]]:
    """The status and the headers of the HTTP answer that an error, or its cause, is about."""
    for each in (error, error.__cause__):
        match getattr(each, "response", None):
            case {"ResponseMetadata": {"HTTPStatusCode": int(status), "HTTPHeaders": headers}}:  # botocore
                return status, headers
            case object(status_code=int(status), headers=headers):  # httpx and requests
                return status, headers
            case object(status=int(status), headers=headers):  # aiohttp
                return status, headers
    return 0, {}


def _pause_asked_for(error: Exception) -> float:
    """Retry-After holds seconds, or a date."""
    text = _answer_in(error)[1].get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return mktime_tz(date) - time.time() if (date := parsedate_tz(text)) else float(text)
    return 0
