"""How PEFT picks modules by name. The regular expressions come from a file, so their time is bounded."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

import regex

SECONDS_ALLOWED = 2.0
_SECONDS_PER_NAME = 1e-4  # added for each name that is tried, so that a large model is not taken for a bad pattern
_LONGEST = 100_000
_PLAIN = regex.compile(r"\^?[\w.]+")
_REPEAT = regex.compile(r"\{(\d+)")
_MOST_REPEATS = 10_000  # compiling writes repeats out, nested ones multiplied, and has no time limit


class CostlyPatternError(Exception):
    """A pattern was given up on, so nothing is known of what it matches."""

    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern {pattern[:80]!r} takes too long to match")


class Budget:
    """The time that all the patterns of one config may take."""

    def __init__(self) -> None:
        self.seconds = SECONDS_ALLOWED


class Pattern:
    """`text` set into `frame`, for a whole name. Raises ValueError if that is no regular expression."""

    def __init__(self, text: str, budget: Budget, frame: str = "{}") -> None:
        repeats = 1
        for count in _REPEAT.findall(text):
            repeats = min(repeats * max(int(count[:9]), 1), _MOST_REPEATS)
        if repeats == _MOST_REPEATS or len(text) > _LONGEST:
            raise CostlyPatternError(text)
        try:
            self._compiled = regex.compile(frame.replace("{}", text))
        except (regex.error, KeyError, RecursionError) as error:
            raise ValueError(f"{text!r} is not a regular expression ({error})") from None
        self._text, self._budget = text, budget

    def match(self, name: str) -> "regex.Match[str] | None":
        start = time.thread_time()
        try:
            if self._budget.seconds > 0:
                return self._compiled.fullmatch(name, timeout=self._budget.seconds)
        except TimeoutError:
            self._budget.seconds = -SECONDS_ALLOWED
        finally:
            self._budget.seconds = min(
                self._budget.seconds + _SECONDS_PER_NAME - (time.thread_time() - start), SECONDS_ALLOWED
            )
        raise CostlyPatternError(self._text)


def endings(name: str) -> Iterator[str]:
    """`a.b.c`, `b.c` and `c`."""
    while name:
        yield name
        name = name.partition(".")[2]


def scopes(name: str) -> Iterator[str]:
    """`a.b.c`, `a.b` and `a`."""
    while name:
        yield name
        name = name.rpartition(".")[0]


class Selection:
    """Such as `target_modules`: one regular expression for the whole name, or a list of dotted endings."""

    def __init__(self, given: str | Iterable[str], budget: Budget) -> None:
        self.pattern = Pattern(given, budget) if isinstance(given, str) else None
        self.names = frozenset(() if isinstance(given, str) else given)

    def __contains__(self, module: str) -> bool:
        return bool(self.pattern.match(module)) if self.pattern else not self.names.isdisjoint(endings(module))


class Overrides:
    """The keys of `rank_pattern` or `alpha_pattern`, of which the first that matches a module's ending counts.

    Some configs have a key for each module, so keys that are only names are looked up and not tried one by one.
    """

    def __init__(self, keys: Iterable[str], budget: Budget) -> None:
        self._names = defaultdict[str, list[tuple[int, str]]](list)
        self._patterns = list[tuple[int, str, Pattern]]()
        for position, key in enumerate(keys):
            if _PLAIN.fullmatch(key):
                self._names[key.lstrip("^").replace("_", ".")].append((position, key))
            else:
                self._patterns.append((position, key, Pattern(key, budget, r"(.*\.)?({})")))

    def key_for(self, module: str) -> str | None:
        found = [
            (position, key)
            for ending in endings(module)
            for position, key in self._names.get(ending.replace("_", "."), ())
            if ending == module or not key.startswith("^")
            if all(own in (".", other) for own, other in zip(key.lstrip("^"), ending, strict=True))  # any fits a dot
        ]
        found += [(position, key) for position, key, pattern in self._patterns if pattern.match(module)]
        return min(found)[1] if found else None
