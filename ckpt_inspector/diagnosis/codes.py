"""The codes of findings."""

from ..exporting.standing import NOT_FINITE, REFUSED
from ..exporting.translating import exporters_of
from ..registry import ALL_FORMATS, checks_of
from .explaining import ADVICE


def finding_codes() -> set[str]:
    """Every code that a finding can have."""
    checks = [check for format in ALL_FORMATS for check in checks_of(format)]
    checks += [check for format in ALL_FORMATS for exporter in exporters_of(format) for check in exporter.checks]
    without_check = (
        "wrong-framework",
        "absent-config",
        "not-checked",
        "known-error",
        "unknown-error",
        REFUSED,
        NOT_FINITE,
    )
    return {*(each.code for each in checks), *(each.code for each in ADVICE), *without_check}
