"""Findings gathered by their cause, since one fault often shows in several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core.findings import Finding, Fix


@dataclass
class Cause:
    """`targets` is empty for what was asked about. Otherwise these are the other targets, in which it is an error."""

    findings: list[Finding] = field(default_factory=list)
    fixes: list[Fix] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(name for finding in self.findings for name in finding.subjects))

    @property
    def is_error(self) -> bool:
        """Of what was asked about."""
        return self.lead.severity == "error" and not self.targets

    @property
    def matters(self) -> bool:
        """Whether it is more than a remark."""
        return self.lead.severity != "info"

    @property
    def safe_fix(self) -> Fix | None:
        """The one that a repair would apply."""
        errors = (finding for finding in self.findings if finding.severity == "error")
        return next((fix for finding in errors for fix in finding.fixes if fix.safety == "safe"), None)

    def add(self, finding: Finding) -> None:
        self.findings.append(finding)
        for fix in finding.fixes:
            at = next((at for at, known in enumerate(self.fixes) if _but_names(known) == _but_names(fix)), None)
            if at is None:
                self.fixes.append(fix)
            elif names := fix.options.get("names"):
                known = self.fixes[at]
                both = list(dict.fromkeys([*known.options["names"], *names]))
                self.fixes[at] = replace(known, options={**known.options, "names": both})


def causes_of(findings: Sequence[Finding], by_target: Mapping[str, Sequence[Finding]] | None = None) -> list[Cause]:
    """In the order of the findings. If none is an error, the reasons why the targets of `by_target` fail come first."""
    if not by_target or any(finding.severity == "error" or finding.explains_error for finding in findings):
        return _grouped(findings)
    elsewhere = _of_other_targets(by_target)
    # With no target, a check warns of what is an error in some.
    told = {(finding.code, finding.subjects) for cause in elsewhere for finding in cause.findings}
    return [*elsewhere, *_grouped(f for f in findings if (f.code, f.subjects) not in told)]


def _grouped(findings: Iterable[Finding]) -> list[Cause]:
    """Findings belong together if one fix cures them, or if they repeat one fault, as for one tensor after another."""
    causes: list[Cause] = []
    by_key: dict[object, Cause] = {}
    for finding in findings:
        keys = _key(finding), (finding.code, finding.severity, finding.unchecked, *map(_but_names, finding.fixes))
        if (cause := by_key.get(keys[0]) or by_key.get(keys[1])) is None:
            causes.append(cause := Cause())
        by_key |= dict.fromkeys(keys, cause)
        cause.add(finding)
    return causes


def _of_other_targets(by_target: Mapping[str, Sequence[Finding]]) -> list[Cause]:
    """Those with a fix come first, and then those that stop the most targets."""
    causes: dict[object, Cause] = {}
    for target, findings in by_target.items():
        for own in _grouped(f for f in findings if f.severity == "error" and not f.unchecked):
            causes.setdefault(_key(own.lead), own).targets.append(target)
    return sorted(causes.values(), key=lambda cause: (not cause.fixes, -len(cause.targets)))


def _key(finding: Finding) -> object:
    return _cure(finding.fixes[0]) if finding.fixes else (finding.code, finding.severity, finding.unchecked)


def _cure(fix: Fix) -> tuple[str, str]:
    return fix.id, repr(sorted(fix.options.items()))


def _but_names(fix: Fix) -> object:
    """Fixes that differ only in the tensors that they name can be one."""
    if not fix.options.get("names"):
        return _cure(fix)
    return fix.safety, _cure(replace(fix, options={**fix.options, "names": ...}))
