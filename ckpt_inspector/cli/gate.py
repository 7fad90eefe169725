"""Which findings fail a build."""

import argparse
from dataclasses import dataclass

from ..core.errors import OptionError
from ..core.findings import SEVERITIES, Finding
from ..core.text import suggestion
from ..diagnosis.codes import finding_codes

_UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Gate:
    severities: tuple[str, ...]
    stops_unchecked: bool
    ignored: frozenset[str]

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> "Gate":
        """A mistyped code is refused, since it would otherwise ignore nothing, and say nothing."""
        ignored = frozenset(code.strip() for text in arguments.ignore for code in text.split(","))
        for code in sorted(ignored and ignored - finding_codes()):
            raise OptionError(f"no finding has the code {code!r}. {suggestion(code, sorted(finding_codes()))}")
        mildest = max((SEVERITIES.index(level) for level in arguments.fail_on if level != _UNCHECKED), default=0)
        if _UNCHECKED in arguments.fail_on and not arguments.target:
            raise OptionError("--fail-on unchecked needs a --target, since it is for one that things are checked.")
        return cls(SEVERITIES[: mildest + 1], _UNCHECKED in arguments.fail_on, ignored)

    def stops(self, finding: Finding) -> bool:
        is_grave = finding.severity in self.severities or (self.stops_unchecked and finding.unchecked)
        return is_grave and finding.code not in self.ignored


def add_gate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        action="append",
        default=[],
        choices=[*SEVERITIES, _UNCHECKED],
        help="the mildest finding that fails (error); unchecked: also whatever was not checked for the target",
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="CODE[,CODE]", help="these findings fail nothing; may repeat"
    )
