"""Finds the modules of a package, and their checks and fixes, so that a new rule or operator is one new module."""

import pkgutil
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from types import ModuleType
from typing import TypeVar

from .rules import Check, Remedy

R = TypeVar("R", Check, Remedy)


def modules_in(package: str) -> list[ModuleType]:
    """Imports them all."""
    return [
        import_module(f"{package}.{module.name}") for module in pkgutil.iter_modules(import_module(package).__path__)
    ]


def rules_in(package: str) -> tuple[tuple[Check, ...], tuple[Remedy, ...]]:
    """The checks and the fixes that its modules define."""
    modules = modules_in(package)
    return (
        in_order(map(checks_in, modules), lambda check: check.code),
        in_order(map(remedies_in, modules), lambda remedy: remedy.id),
    )


def checks_in(module: ModuleType) -> tuple[Check, ...]:
    return tuple(value for value in vars(module).values() if isinstance(value, Check))


def remedies_in(module: ModuleType) -> tuple[Remedy, ...]:
    found = (value for value in vars(module).values() if isinstance(value, Remedy))
    return tuple(remedy for remedy in found if remedy.edit.__module__ == module.__name__ and not remedy.is_abstract)


def in_order(modules: Iterable[Sequence[R]], name: Callable[[R], str]) -> tuple[R, ...]:
    """The rules of a module stay together, and wait for all that they name in `after`. Else earlier ones go first."""
    waiting, placed = list(modules), dict[str, R]()
    while waiting:
        ready = next((rules for rules in waiting if all(placed.keys() >= set(rule.after) for rule in rules)), None)
        if ready is None:
            stuck = [name(rule) for rules in waiting for rule in rules if rule.after]
            raise ValueError(f"{stuck} follow an unknown rule, or each other.")
        waiting.remove(ready)
        for rule in ready:
            if name(rule) in placed:
                raise ValueError(f"{name(rule)} is declared twice.")
            placed[name(rule)] = rule
    return tuple(placed.values())
