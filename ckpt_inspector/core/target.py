"""The framework release, and the way of loading, that a checkpoint is meant for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import OptionError
from .text import listed, suggestion

Version = tuple[int, ...]


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def format_version(version: Version) -> str:
    return ".".join(map(str, version))


@dataclass(frozen=True)
class Framework:
    """The targets of one framework. The last of `versions` is assumed when a target names none.

    Flags map to labels for people. A target has at most one of `loaders`, and any of `switches`.
    """

    name: str
    title: str
    versions: tuple[str, ...] = ()
    loaders: Mapping[str, str] = field(default_factory=dict)
    switches: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    framework: str
    version: Version = ()
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        release = f"{self.framework}-{format_version(self.version)}" if self.version else self.framework
        return "+".join([release, *self.flags])

    @classmethod
    def parse(cls, text: str, frameworks: Sequence[Framework]) -> "Target":
        """Read `framework-version+flag+flag`."""
        match = re.fullmatch(r"([a-z]+)(?:-(\d{1,4}(?:\.\d{1,4})*))?((?:\+[a-z]+)*)", str(text).strip().lower())
        if not match:
            example = f"{frameworks[0].name}-{frameworks[0].versions[-1]}"
            raise OptionError(f"the target {text!r} is not of the form framework-version+flag, such as {example}.")
        known = {framework.name: framework for framework in frameworks}
        if match[1] not in known:
            raise OptionError(f"the target {text!r} names an unknown framework. {suggestion(match[1], known)}")
        framework, flags = known[match[1]], match[3].split("+")[1:]
        allowed = [*framework.loaders, *framework.switches]
        for flag in flags:
            if flag not in allowed:
                raise OptionError(f"the target {text!r} has the unknown flag {flag!r}. {suggestion(flag, allowed)}")
        if len(loaders := [flag for flag in framework.loaders if flag in flags]) > 1:
            raise OptionError(f"the target {text!r} names several loaders. Choose between {listed(loaders)}.")
        release = match[2] or next(reversed(framework.versions), None)
        version = parse_version(release) if release else ()
        if framework.versions and version[0] > parse_version(framework.versions[-1])[0]:
            raise OptionError(f"the target {text!r} is no known release. {suggestion('', framework.versions)}")
        return cls(framework.name, version, tuple(flag for flag in allowed if flag in flags))
