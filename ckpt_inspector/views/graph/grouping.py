"""Merging the boxes of a diagram into groups without making a cycle."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from heapq import heappop, heappush

from .layout import Link
from .layout.ranking import rank


def acyclic_groups(keys: Sequence[Hashable], links: Sequence[Link]) -> tuple[list[list[int]], list[Link]]:
    """Boxes with the same key form a group, which is split only if a path would leave it and come back.

    Groups are in the order of their first boxes, and come with the links between them.
    A cycle that the links already have stays.
    """
    by_key = defaultdict(list)
    for box, key in enumerate(keys):
        by_key[key].append(box)
    groups = list(by_key.values())
    between = links_between(groups, links)
    ranks = rank(len(groups), between)
    if all(ranks[source] < ranks[target] for source, target in between):
        return groups, between
    groups = _split_groups(keys, links)
    return groups, links_between(groups, links)


def group_numbers(groups: Sequence[Sequence[int]]) -> list[int]:
    """The group of each box."""
    numbers = [0] * sum(map(len, groups))
    for number, group in enumerate(groups):
        for box in group:
            numbers[box] = number
    return numbers


def links_between(groups: Sequence[Sequence[int]], links: Sequence[Link]) -> list[Link]:
    """The distinct links from one group to another."""
    of = group_numbers(groups)
    return list(dict.fromkeys([(of[source], of[target]) for source, target in links if of[source] != of[target]]))


def _split_groups(keys: Sequence[Hashable], links: Sequence[Link]) -> list[list[int]]:
    ranks = rank(len(keys), links)
    consumers: list[list[int]] = [[] for _ in keys]
    for source, target in links:
        if ranks[source] < ranks[target]:
            consumers[source].append(target)
    turns = _take_turns(keys, consumers)

    # A box that was ready early, such as a constant, joins the last part of its group that is still in time.
    turns_of: defaultdict[Hashable, list[int]] = defaultdict(list)
    for number, turn in enumerate(turns):
        turns_of[keys[turn[0]]].append(number)
    turn_of = [0] * len(keys)
    for box in (box for turn in reversed(turns) for box in reversed(turn)):
        own = turns_of[keys[box]]
        deadline = min((turn_of[consumer] for consumer in consumers[box]), default=own[-1])
        turn_of[box] = own[bisect_right(own, deadline) - 1]

    groups = defaultdict(list)
    for box, number in enumerate(turn_of):
        groups[number].append(box)
    return list(groups.values())


def _take_turns(keys: Sequence[Hashable], consumers: list[list[int]]) -> list[list[int]]:
    """A topological order in runs of one key. A group waits until it can run whole, unless none can."""
    waiting = [0] * len(keys)
    awaited = dict.fromkeys(keys, 0)  # links from other groups
    for source, targets in enumerate(consumers):
        for target in targets:
            waiting[target] += 1
            awaited[keys[target]] += keys[source] != keys[target]
    whole = [key for key, count in awaited.items() if not count]
    earliest = [box for box, count in enumerate(waiting) if not count]
    ready = defaultdict(list)
    for box in earliest:
        ready[keys[box]].append(box)

    turns = []
    done = [False] * len(keys)
    while whole or earliest:
        if not whole and done[earliest[0]]:
            heappop(earliest)
            continue
        key = whole.pop() if whole else keys[earliest[0]]
        turn = ready[key]
        for box in turn:  # grows
            done[box] = True
            for target in consumers[box]:
                waiting[target] -= 1
                if not waiting[target]:
                    ready[keys[target]].append(target)
                    heappush(earliest, target)
                if keys[target] != key:
                    awaited[keys[target]] -= 1
                    if not awaited[keys[target]]:
                        whole.append(keys[target])
        turns.append(ready.pop(key))
    return [turn for turn in turns if turn]
