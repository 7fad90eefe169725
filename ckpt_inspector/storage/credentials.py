"""What it takes to reach a URL, and keeping that out of every text."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

StorageOptions = Mapping[str, Any]

SECRET_NAME = re.compile(r"key|secret|token|passw|sig|auth|credential|user", re.IGNORECASE)

_HIDDEN = "***"
_SHORTEST_SECRET = 4
_OPEN_OPTIONS = ("endpoint_url", "endpoint", "region_name", "profile", "project", "host")
_USERINFO = re.compile(r"(?<=://)(?:[^\s/@:]*:(?!\d*/)[^\s@]*|[^\s/]*)@")
_QUERY = re.compile(r"""(://[^\s?]*)\?[^\s'"]*""")
_AWS_KEY_ID = re.compile(r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b")  # botocore finds these in the environment by itself


@dataclass(frozen=True, repr=False)
class Access:
    """The parts of a URL that may be credentials, as they were typed, and the options for its file system."""

    userinfo: str = ""
    query: str = ""
    options: StorageOptions = field(default_factory=dict)

    def scrubbed(self, text: str) -> str:
        """A library's message, with nothing left of these credentials in any of their usual spellings."""
        text = without_credentials(text)
        values = [part.partition("=")[2] or part for part in self.query.split("&")]
        typed = [self.userinfo, *self.userinfo.split(":", 1), self.query, *values]
        basic = base64.b64encode(unquote(self.userinfo).encode(errors="replace")).decode()
        secrets = {basic, *typed, *map(unquote, typed), *_texts(self.options)}
        spellings = {form for secret in secrets for form in (secret, repr(secret)[1:-1], *secret.split())}
        for secret in sorted(spellings, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, _HIDDEN)
        return text


def without_credentials(text: str) -> str:
    """Any text, with the user, password and query taken out of each URL in it."""
    return _AWS_KEY_ID.sub(_HIDDEN, _QUERY.sub(r"\1", _USERINFO.sub("", text)))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            if name not in _OPEN_OPTIONS:
                yield from _texts(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, bytes):
        yield value.decode(errors="replace")
    elif value is not None and not isinstance(value, bool):
        yield str(value)
