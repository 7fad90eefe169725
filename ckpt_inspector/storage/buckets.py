"""Stores that list their folders: S3, and any other file system that fsspec knows."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from ..core.errors import CheckpointError, OptionError, UnreadableError
from ..core.extras import import_extra
from ..core.source import changed
from .credentials import Access
from .store import FOLDER, AbsentError, Entry, Listing, RefusedError, Store
from .url import Url

_BACKENDS = {"s3": ("s3fs", "s3"), "gs": ("gcsfs", "gcs"), "hf": ("huggingface_hub", "hf")}
_VERSION_KEYS = ("ETag", "generation", "etag", "blob_id", "mtime", "last_modified", "modify", "created")


class FileSystemStore(Store):
    def __init__(self, url: Url, access: Access) -> None:
        super().__init__(url, access)
        if backend := _BACKENDS.get(url.protocol):
            import_extra(*backend, url)
        self._fsspec = import_extra("fsspec", "http", url)
        try:
            self._fsspec.get_filesystem_class(url.scheme)
        except ValueError:
            raise OptionError(f"{url}: fsspec knows no protocol {url.scheme!r}. Check the URL.") from None
        except ImportError as error:
            raise CheckpointError(f"{url}: fsspec's backend for {url.scheme} is missing. {error}") from None
        self.fs = self.attempt(url, self._connect)

    def key(self, url: Url) -> str:
        """What the file system calls this URL."""
        return str(self.fs._strip_protocol(str(url.without_version)))

    def listing(self, url: Url) -> Listing | None:
        def ask() -> list[Mapping[str, Any]]:
            self.fs.invalidate_cache(key)
            return list(self.fs.ls(key, detail=True))

        key = self.key(url)
        try:
            infos = self.attempt(url, ask)
        except AbsentError:
            if not url.name:
                raise AbsentError(str(url), "there is no such bucket. Check the URL.") from None
            return {}
        except RefusedError:  # a policy may allow reading, and not listing
            return None
        # The listing of a file is that file, and a folder may hold a marker of its own name.
        inside = {str(info["name"]).strip("/"): info for info in infos}
        inside.pop(key.strip("/"), None)
        return {path.rpartition("/")[2]: _entry(info) for path, info in inside.items()}

    def stat(self, url: Url) -> Entry:
        def ask() -> Entry:
            self.fs.invalidate_cache(self.key(url))
            return _entry(self.fs.info(self.key(url)))

        return self.attempt(url, ask)

    def read(self, url: Url, entry: Entry, start: int, stop: int) -> bytes:
        def fetch() -> bytes:
            data = self._fetch(url, entry, start, stop)
            if len(data) != stop - start:
                self._require_unchanged(url, entry)
                raise ConnectionError(f"{len(data):,} of {stop - start:,} bytes came")
            return data

        return self.attempt(url, fetch)

    def remove(self, url: Url) -> None:
        with suppress(AbsentError):
            self.attempt(url, lambda: self.fs.rm_file(self.key(url)))

    def _connect(self) -> Any:
        login = f"{self._access.userinfo}@" if self._access.userinfo else ""
        return self._fsspec.url_to_fs(self.url.replace("://", f"://{login}", 1), **self._access.options)[0]

    def _fetch(self, url: Url, entry: Entry, start: int, stop: int) -> bytes:
        if type(self.fs).cat_file is self._fsspec.AbstractFileSystem.cat_file and not self.fs.async_impl:
            # The stock cat_file would read ahead by megabytes.
            with self.fs.open(self.key(url), "rb", cache_type="none") as file:
                file.seek(start)
                data = file.read(stop - start)
        else:
            data = self.fs.cat_file(self.key(url), start=start, end=stop)
        if not self.is_opening:  # until then the listing is fresh, and a change shows at the first value read
            self._require_unchanged(url, entry)
        return bytes(data)

    def _require_unchanged(self, url: Url, entry: Entry) -> None:
        now = self.stat(url)
        if now.size != entry.size or (now.version and entry.version and now.version != entry.version):
            raise changed(url)


class S3Store(FileSystemStore):
    """Each answer to a read carries the object's ETag, so noticing a change costs no request."""

    refusal_advice = (
        "Check the URL and the credentials (storage_options). A public bucket needs anon=True, and without "
        "s3:ListBucket an absent key is refused too."
    )

    def stat(self, url: Url) -> Entry:
        if version := self.url.at(url).version:
            return self.attempt(url, lambda: _entry(self.fs.info(self.key(url), version_id=version)))
        return super().stat(url)

    def _connect(self) -> Any:
        options = {"use_listings_cache": False, **self._access.options}
        if self.url.version:
            options["version_aware"] = True
        if userinfo := self._access.userinfo:
            options["key"], _, options["secret"] = map(unquote, userinfo.partition(":"))
        # s3fs and `attempt` both retry around botocore, and the three counts would multiply.
        options["config_kwargs"] = {"retries": {"total_max_attempts": 1}, **(options.get("config_kwargs") or {})}
        return self._fsspec.filesystem("s3", **options)

    def _fetch(self, url: Url, entry: Entry, start: int, stop: int) -> bytes:
        bucket, _, key = url.place.partition("/")
        request = {"Bucket": bucket, "Key": key, "Range": f"bytes={start}-{stop - 1}"}
        if version := self.url.at(url).version:
            request["VersionId"] = version
        try:
            answer = self.fs.call_s3("get_object", self.fs.req_kw, **request)
        except OSError as error:
            match getattr(error.__cause__, "response", None):
                case {"Error": {"Code": "InvalidRange"}}:  # it has shrunk
                    raise changed(url) from None
            raise
        try:
            if entry.version and answer.get("ETag", entry.version).strip('"') != entry.version:
                raise changed(url)
            return bytes(self._fsspec.asyn.sync(self.fs.loop, answer["Body"].read))
        finally:
            self.fs.loop.call_soon_threadsafe(answer["Body"].close)


class HubStore(FileSystemStore):
    """Hugging Face's. It answers alike for a repository that is private and one that does not exist."""

    refusal_advice = 'Give a token that may read it: in HF_TOKEN, or as storage_options={"token": ...}.'

    def __init__(self, url: Url, access: Access) -> None:
        if "/" not in url.host:
            raise OptionError(f"{url}: this names no repository. Give hf://OWNER/NAME, or a file in it.")
        super().__init__(url, access)

    def _translated(self, url: Url, error: Exception) -> tuple[CheckpointError, bool]:
        kinds, repository = {type(error).__name__, type(error.__cause__).__name__}, f"hf://{url.host}"
        if "GatedRepoError" in kinds:
            cause = f"the repository is gated. Ask for access on its page. {self.refusal_advice}"
        elif kinds & {"RepositoryNotFoundError", "BucketNotFoundError"}:
            cause = f"there is no such repository, or it is private. Check its name. {self.refusal_advice}"
        elif "RevisionNotFoundError" in kinds:
            cause = "the repository has no such branch, tag or commit. Check what follows the @."
        else:
            return super()._translated(url, error)
        return UnreadableError(repository, cause), False


def _entry(info: Mapping[str, Any]) -> Entry:
    if info["type"] == "directory":
        return FOLDER
    # fsspec's memory gives `created` as a time in one answer, and as a number in another.
    version = next((info[key] for key in _VERSION_KEYS if info.get(key)), "")
    return Entry(
        info.get("size") or 0, str(version.timestamp() if hasattr(version, "timestamp") else version).strip('"')
    )
