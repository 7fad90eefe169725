"""`set-metadata`. As in a .pt, a learning rate takes its schedule along."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....core.errors import FixRefusedError, OptionError
from ....core.losses import Loss
from ....core.options import JsonValue
from ....core.rules import Edit
from ....core.text import counted, suggestion
from ....rules.set_metadata import set_metadata_fix
from ....wire.pickle.records import Dict
from ..addressing import Address, find, with_value
from ..objects import by_text
from ..optimizers import Optimizer as Grouped
from ..plain import simplified
from ..schedules import rate_lists, schedulers_in
from ..settings import GROUP_RATES, Following, as_record, rescaled, scaled
from .contents import DcpContents
from .optimizers import Optimizer


@set_metadata_fix.with_edit()
def set_dcp_metadata(contents: DcpContents, *, key: str, value: JsonValue) -> Edit[DcpContents]:
    known = {part.name: part.value for part in contents.parts() if part.kind == "metadata"}
    if key not in known:
        raise OptionError(
            f"there is no plain value {key!r}, and a new key would not be loaded. {suggestion(key, known)}"
        )
    old = known[key]
    new = as_record(key, value, old)
    if type(new) is type(old) and new == old:
        return Edit(contents)
    root, keys, changes = contents.nested_file(contents.name, ()).root, [key], [f"Set {key} to {value!r}."]
    if flattened := next((each for each in contents.optimizers if key in _own_settings(each)), None):
        # PyTorch refuses a group whose parameters differ in a setting, and the groups are not saved.
        option = key.rpartition(".")[2]
        alike = (each for each in _own_settings(flattened) if each.endswith(f".{option}"))
        keys = [each for each in alike if repr(known.get(each)) == repr(old)]  # so that NaN equals NaN
        if len(keys) > 1:
            changes.append(f"Set it for all {counted(len(keys), 'parameter')} that had {old!r}, since a group has one.")
        following, notes = _flattened_rates(contents, root, keys, known, new)
    else:
        following, notes = rescaled(root, list(_grouped(contents, root)), key, old, new)
    values = dict.fromkeys(keys, new) | {other.name: rate for other, rate in following}
    return Edit(_with_values(contents, values), changes + notes, [Loss("metadata", "The former value of {}.", keys)])


def _own_settings(optimizer: Optimizer) -> list[str]:
    """The keys of a flattened optimizer, which repeats its groups' settings for each parameter."""
    return [item for item, (before, _, _) in optimizer.keyed.items() if before.endswith("param_groups.")]


def _grouped(contents: DcpContents, root: object) -> Iterator[Grouped]:
    for optimizer in contents.optimizers:
        if groups := find(root, f"{optimizer.home}param_groups"):
            yield Grouped(optimizer.home, (), {}, [by_text(group.value) for group in groups.inner()], {})


def _flattened_rates(
    contents: DcpContents, root: object, keys: list[str], known: Mapping[str, object], new: object
) -> Following:
    """A scheduler's groups are told by their base rates."""
    if (option := keys[0].rpartition(".")[2]) not in ("lr", "initial_lr"):
        return [], []
    homes = [key.removesuffix(option) for key in keys]
    names = (home + rate for home in homes for rate in GROUP_RATES if rate != option)
    others = [Address(name, (), known[name]) for name in names if name in known]
    schedulers, initial = schedulers_in(root), known.get(f"{homes[0]}initial_lr")
    bases = next((rates.inner() for each in schedulers for rates in rate_lists(each, ["base_lrs"])), [])
    groups = [at for at, rate in enumerate(bases) if simplified(rate.value) == initial]
    is_told = len(contents.optimizers) == 1 or not schedulers
    return scaled(others, schedulers if is_told else None, groups, keys[0], known[keys[0]], new)


def _with_values(contents: DcpContents, values: Mapping[str, object]) -> DcpContents:
    items = dict(contents.items)
    for key, value in values.items():
        item = key
        while item and item not in items:
            item = item.rpartition(".")[0]
        if not (item and (address := find(Dict([(item, items[item].root)]), key))):
            raise FixRefusedError(f"{key} is not stored as a value of its own, and is not edited.")
        items[item] = items[item].edited(with_value(items[item].root, address.steps[1:], value))
    return replace(contents, items=items).with_owners()
