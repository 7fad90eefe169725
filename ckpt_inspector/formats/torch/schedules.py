"""The states of learning rate schedulers, and the optimizer that each belongs to."""

from collections.abc import Iterator, Sequence

from .addressing import Address, walk
from .objects import attributes, by_text
from .optimizers import Optimizer
from .plain import simplified

_DEEPEST = 4


def schedulers_in(root: object) -> list[Address]:
    """Without those inside another, as in a SequentialLR."""
    found: list[Address] = []
    for address in walk(root, _DEEPEST):
        fields = (by_text(address.value) or attributes(address.value)).keys()
        is_one = "_schedulers" in fields or ("last_epoch" in fields and fields & {"base_lrs", "_last_lr", "min_lrs"})
        if is_one and not (found and address.steps[: len(found[-1].steps)] == found[-1].steps):
            found.append(address)
    return found


def rate_lists(scheduler: Address, names: Sequence[str]) -> Iterator[Address]:
    """Its lists with a rate for each group, and those of the schedulers inside it."""
    fields = scheduler.fields()
    yield from (fields[name] for name in names if name in fields and isinstance(fields[name].value, list))
    for inner in fields["_schedulers"].inner() if "_schedulers" in fields else ():
        if "_schedulers" not in (held := inner.fields()):
            yield from (held[name] for name in names if name in held and isinstance(held[name].value, list))


def schedulers_of(optimizer: Optimizer, optimizers: Sequence[Optimizer], root: object) -> list[Address] | None:
    """None if the file does not tell. Optimizers with the same rates are taken to be in their schedulers' order."""
    schedulers = schedulers_in(root)
    if len(optimizers) == 1 or not schedulers:
        return schedulers
    if "initial_lr" not in (optimizer.groups or [{}])[0]:  # which every scheduler with base rates sets
        return []

    def rates(each: Optimizer) -> list[object]:
        return [simplified(group.get("initial_lr")) for group in each.groups]

    def base_rates(scheduler: Address) -> list[object]:
        first = next(rate_lists(scheduler, ["base_lrs"]), None)
        return [simplified(rate.value) for rate in first.inner()] if first else []

    rivals = [each for each in optimizers if rates(each) == rates(optimizer)]
    fitting = [scheduler for scheduler in schedulers if base_rates(scheduler) == rates(optimizer)]
    if len(rivals) == 1:
        return fitting
    return [fitting[rivals.index(optimizer)]] if len(fitting) == len(rivals) else None
