"""How far training had come, read from the keys under which frameworks and scripts usually note it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeGuard

from ..core.contents import Contents

# The last word of a key, the surest first.
_STEPS = (
    *("global_step", "global_steps", "ss_steps", "step", "iter_num", "iteration", "iterations", "iter"),
    *("num_updates", "num_update"),
)
_EPOCHS = ("epoch", "current_epoch", "ss_epoch")
_RATES = ("lr", "learning_rate")
_LOGS = ("log_history",)
_LOSS_LISTS = ("loss_history", "train_losses", "train_loss", "losses", "loss")
# Under these, a key is a setting of the run, or counts something else: the steps of one parameter, or the best epoch.
_ELSEWHERE = re.compile(
    r"(?:^|[./])(?:hyper_parameters|hparams|\w*args|cfg|config|opts?|loops|callbacks|\w*schedul\w*|best\w*|state\.\d+)\."
)
_OF_OPTIMIZER = re.compile(r"(?:^|[./])param_groups\.|optimizer(?:_config)?\.(?:config\.)?\w+$")
_WORD_BREAK = re.compile(r"[./]")


@dataclass(frozen=True)
class Progress:
    """What the checkpoint does not say is None, or empty."""

    step: int | None = None
    epoch: float | None = None
    learning_rates: Mapping[str, float] = field(default_factory=dict)  # by key; one for each group of parameters
    losses: Sequence[tuple[float, float]] = ()  # (step, loss); positions from 1 where no steps were logged
    eval_losses: Sequence[tuple[float, float]] = ()

    def facts(self) -> dict[str, str]:
        """Lines for a summary."""
        rates = list(dict.fromkeys(f"{rate:.4g}" for rate in self.learning_rates.values()))
        lines = {
            "Step": "" if self.step is None else f"{self.step:,}",
            "Epoch": "" if self.epoch is None else f"{round(self.epoch, 2):.10g}",
            "Learning rate": ", ".join(rates) if len(rates) <= 4 else f"{rates[0]}, ..., {rates[-1]}",
        }
        return {label: text for label, text in lines.items() if text}


def progress_of(contents: Contents) -> Progress:
    return progress_in(contents.plain_values)


def progress_in(metadata: Mapping[str, object]) -> Progress:
    """From values under dotted keys, such as those of `ckpt.metadata`."""
    by_word: dict[str, dict[str, object]] = {}
    for key, value in _flat(metadata):
        by_word.setdefault(_WORD_BREAK.split(key)[-1].lstrip("_"), {})[key] = value

    def found(words: Sequence[str]) -> list[tuple[str, object]]:
        """The outermost first."""
        keys = (pair for word in words for pair in by_word.get(word, {}).items())
        return sorted(keys, key=lambda pair: pair[0].count("."))

    def numbers(words: Sequence[str]) -> dict[str, float]:
        return {key: number for key, value in found(words) if (number := _number(value)) is not None}

    steps = [int(n) for key, n in numbers(_STEPS).items() if n.is_integer() and n >= 0 and not _ELSEWHERE.search(key)]
    epochs = [n for key, n in numbers(_EPOCHS).items() if 0 <= n < 1e9 and not _ELSEWHERE.search(key)]
    log = next((value for _, value in found(_LOGS) if isinstance(value, list | tuple)), ())
    # Where an optimizer has both, as in MXNet, `lr` is the rate before its schedule.
    unscheduled = {key.removesuffix("learning_rate") + "lr" for key in by_word.get("learning_rate", ())}
    rates = {key: rate for key, rate in numbers(_RATES).items() if key not in unscheduled}
    return Progress(
        step=steps[0] if steps else None,
        epoch=next((int(epoch) if epoch.is_integer() else epoch for epoch in epochs), None),
        learning_rates=_current(rates) or _last_logged(log),
        losses=_logged(log, "loss") or _listed(found(_LOSS_LISTS)),
        eval_losses=_logged(log, "eval_loss"),
    )


def _flat(values: Mapping[str, object], home: str = "", depth: int = 4) -> Iterator[tuple[str, object]]:
    """Takes small dictionaries apart. A large one is data, such as a vocabulary that has the word "step"."""
    for key, value in values.items():
        if isinstance(value, Mapping) and depth and len(value) <= 200:
            yield from _flat(value, f"{home}{key}.", depth - 1)
        else:
            yield f"{home}{key}", value


def _current(rates: Mapping[str, float]) -> dict[str, float]:
    """The optimizer's own. A rate among the run's settings is the one that it began with, so it does not count."""
    own = {key: rate for key, rate in rates.items() if _OF_OPTIMIZER.search(key)}
    return own or {key: rate for key, rate in rates.items() if not _ELSEWHERE.search(key) and "log_history" not in key}


def _last_logged(log: Sequence[object]) -> dict[str, float]:
    rates = _logged(log, "learning_rate")
    return {"log_history": rates[-1][1]} if rates else {}


def _logged(log: Sequence[object], key: str) -> list[tuple[float, float]]:
    entries = ((entry.get("step"), entry.get(key)) for entry in log if isinstance(entry, Mapping))
    return [(step, value) for step, value in entries if _is_number(step) and _is_number(value)]


def _listed(found: Sequence[tuple[str, object]]) -> list[tuple[float, float]]:
    lists = (value for _, value in found if isinstance(value, list | tuple) and value and all(map(_is_number, value)))
    return list(enumerate(next(lists, ()), 1))


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float) or (type(value) is int and abs(value) < 1 << 63)


def _number(value: object) -> float | None:
    """Also from text, which is all that a safetensors header or an ONNX model can hold."""
    try:
        return float(value) if _is_number(value) or isinstance(value, str) else None
    except ValueError:
        return None
