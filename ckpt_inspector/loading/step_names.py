"""What the name of a file or folder says of its place in a training run."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_SUFFIXES = re.compile(r"(?:\.[a-z][a-z0-9]*)+$")
_SHARD = re.compile(r"[-_]\d{1,6}-of-\d{1,6}")
_VERSION = re.compile(r"-v(\d{1,6})$")  # Lightning adds it where the name is taken
_NUMBER = r"(\d{1,12})(?!\d)"
_EPOCH = re.compile(rf"(?:(?<![a-z])ep?(?<!\de)|epochs?)[-_=]?{_NUMBER}")
_STEP = re.compile(rf"(?:(?<![a-z])it|steps?|iters?|iterations?|updates?|(?<=\d-)ba)[-_=]?{_NUMBER}")
_BARE = re.compile(rf"(?:^|(?<=[-_=.])|(?<=ckpt)|(?<=checkpoint)|(?<=model)){_NUMBER}(?![a-z])")
_FRACTION = r"-?(?<!\d)\d+\.\d+(?:e-?\d+)?|(?<![a-z])-?(?:nan|inf)(?![a-z])"
_METRIC = re.compile(rf"(?:loss|acc|accuracy|score|error|ppl|f1|auc|iou|map|wer|bleu)[-_=]?(?:{_FRACTION}|\d+)")
# What these count is not time: parts of one checkpoint, or runs side by side.
_NO_STEP = re.compile(
    r"(?<![a-z])(?:rank|shard|part|chunk|layer|expert|consolidated|[tpmd]p|seed|fold|trial|version)[-_=.]?$"
)
_STEP_FOLDER = re.compile(r"(?:^|checkpoint|ckpt|chkpt|snapshot|save)#$")
_OPTIMIZER = re.compile(r"(?<![a-z])opt(?:im(?:izer)?)?(?![a-z])")
_BESIDE = re.compile(r"(?<![a-z])(?:best|scheduler|scaler|rng|random_states|training_args)(?![a-z])")


class StepName(NamedTuple):
    """Names of one `series` are one run, and sort by `order`. `last.ckpt` has no series, and ends any."""

    series: str | None
    order: tuple[float, ...]


def suffix_of(name: str) -> str:
    return match[0] if (match := _SUFFIXES.search(name.lower())) else ""


def step_name(name: str, is_folder: bool = False) -> StepName | None:
    """None if it counts no steps. Numbered folders are often runs, so a folder must say what it counts."""
    stem = _SHARD.sub("", name.lower().removesuffix(suffix_of(name)))
    version = int(match[1]) if (match := _VERSION.search(stem)) else 0
    stem = _METRIC.sub("~", _VERSION.sub("", stem))
    if stem == "last":
        return StepName(None, (float("inf"), version))
    labelled = [match for pattern in (_EPOCH, _STEP) if (match := pattern.search(stem))]
    if not (counters := labelled or _bare_counter(stem)):
        return None
    series = stem
    for match in sorted(counters, key=re.Match.start, reverse=True):
        series = f"{series[: match.start(1)]}#{series[match.end(1) :]}"
    # Before the counter, a fraction is a setting that tells runs apart. After it, it is a metric.
    run, mark, rest = series.partition("#")
    rest = re.sub(rf"(?:[a-z_]*=?(?:{_FRACTION})|[a-z_]*~)", "", rest)
    series = run.rstrip("-_=.") + mark + rest.strip("-_=.")
    if is_folder and not labelled and not _STEP_FOLDER.search(series):
        return None
    return StepName(series, (*(int(match[1]) for match in counters), version))


def _bare_counter(stem: str) -> list[re.Match[str]]:
    """The last whole number that stands by itself."""
    plain = re.sub(_FRACTION, lambda match: "~" * len(match[0]), stem)
    return [match for match in _BARE.finditer(plain) if not _NO_STEP.search(plain[: match.start()])][-1:]


def without_step(name: str) -> str:
    """`optimizer.pt`, of `optimizer_10.pt`."""
    step = step_name(name)
    return step.series.replace("#", "") + suffix_of(name) if step and step.series else name


def is_optimizer(name: str) -> bool:
    return bool(_OPTIMIZER.search(name.lower()))


def lies_beside_steps(name: str) -> bool:
    """Whether a run keeps such a file besides its steps: the best weights, or state that is no model."""
    return is_optimizer(name) or bool(_BESIDE.search(name.lower()))


def runs_among(names: Iterable[str], are_folders: bool = False) -> list[list[str]]:
    """The names that count steps, run by run and oldest first."""
    parsed = {name: step for name in names if (step := step_name(name, are_folders))}
    runs: dict[str | None, list[str]] = {}
    for name in sorted(parsed, key=lambda name: parsed[name].order):
        runs.setdefault(parsed[name].series, []).append(name)
    if None in runs and len(owners := [run for key, run in runs.items() if key and not lies_beside_steps(key)]) == 1:
        owners[0] += runs.pop(None)
    return list(runs.values())


def in_order(paths: Sequence[str]) -> list[str] | None:
    """Oldest first, if these are the steps of one run. They are relative, and use `/`."""
    parts = [path.split("/") for path in paths]
    depth = next((at for at, names in enumerate(zip(*parts, strict=False)) if len(set(names)) > 1), 0)
    by_name = {each[depth]: path for each, path in zip(parts, paths, strict=True)}
    are_folders = all(len(each) > depth + 1 for each in parts)
    runs = runs_among(by_name, are_folders)
    return [by_name[name] for name in runs[0]] if runs and len(runs[0]) == len(paths) else None
