"""The framework release, and the way of loading, that a checkpoint is meant for."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import OptionError
from .text import listed, suggestion

Version = tuple[int, ...]

_TARGET = re.compile(
    r"(?P<name>[a-z]+(?:\.[a-z]+|-[a-z]{2,})?)?"
    r"(?:(?:-|==| )?v?(?P<version>\d{1,4}(?:\.\d{1,4})*)(?:\.x)?)?"
    r"(?P<flags>(?:(?: ?\+ ?| )[a-z]+)*)"
)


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
    aliases: tuple[str, ...] = ()  # what else people call it, besides its name and title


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
        """Read `framework-version+flag+flag`, or the same as people write it: "PyTorch 2.6", "tf2", "1.9 Gluon"."""
        match = _TARGET.fullmatch(str(text).strip().lower())
        if not match:
            example = f"{frameworks[0].name}-{frameworks[0].versions[-1]}"
            raise OptionError(f"the target {text!r} is not of the form framework-version+flag, such as {example}.")
        name, flags = match["name"] or "", re.findall("[a-z]+", match["flags"])
        framework = _named(name, flags, frameworks)
        if not match["version"]:  # "onnxruntime" alone is the installed one, which the target `onnx` stands for
            framework = next((each for each in frameworks if name in each.aliases and not each.versions), framework)
        if framework is None:
            advice = _advice(name, frameworks)
            raise OptionError(f"the target {text!r} names an unknown framework. {advice}")
        if name in framework.loaders:
            flags.append(name)
        allowed = [*framework.loaders, *framework.switches]
        for flag in flags:
            if flag not in allowed:
                raise OptionError(f"the target {text!r} has the unknown flag {flag!r}. {suggestion(flag, allowed)}")
        if len(loaders := [flag for flag in framework.loaders if flag in flags]) > 1:
            raise OptionError(f"the target {text!r} names several loaders. Choose between {listed(loaders)}.")
        release = match["version"] or next(reversed(framework.versions), None)
        version = parse_version(release) if release else ()
        if framework.versions and version[0] > parse_version(framework.versions[-1])[0]:
            raise OptionError(f"the target {text!r} is no known release. {suggestion('', framework.versions)}")
        return cls(framework.name, version, tuple(flag for flag in allowed if flag in flags))


def _named(name: str, flags: Sequence[str], frameworks: Sequence[Framework]) -> Framework | None:
    """A loader, such as Gluon, stands for its framework."""
    loader = name or next(iter(flags), "")
    by_loader = (framework for framework in frameworks if loader in framework.loaders)
    return _by_name(frameworks).get(name) or next(by_loader, None)


def _by_name(frameworks: Sequence[Framework]) -> dict[str, Framework]:
    return {name.lower(): each for each in frameworks for name in (each.name, each.title, *each.aliases)}


def _advice(name: str, frameworks: Sequence[Framework]) -> str:
    known = [*_by_name(frameworks), *(loader for framework in frameworks for loader in framework.loaders)]
    if close := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return suggestion("", (framework.name for framework in frameworks))
