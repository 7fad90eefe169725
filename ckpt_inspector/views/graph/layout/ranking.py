"""Step 1: give every box a rank, its row counted from the top."""

from collections.abc import Sequence

from .geometry import Link


def rank(count: int, links: Sequence[Link]) -> list[int]:
    """Ranks that grow along every link, except for links that close a cycle."""
    sequence = _sorted_despite_cycles(count, links)
    position = {box: index for index, box in enumerate(sequence)}
    consumers: list[list[int]] = [[] for _ in range(count)]
    input_count = [0] * count
    for source, target in links:
        if position[source] < position[target]:
            consumers[source].append(target)
            input_count[target] += 1

    ranks = [0] * count
    for box in sequence:
        for consumer in consumers[box]:
            ranks[consumer] = max(ranks[consumer], ranks[box] + 1)

    # Constants, labels and the chains that only they feed belong next to their first use, not in the top row.
    free = _side_chains(sequence, consumers, input_count)
    for box in reversed(sequence):
        if consumers[box] and (free[box] or len(consumers[box]) > input_count[box]):
            ranks[box] = min(ranks[consumer] for consumer in consumers[box]) - 1
    return ranks


def _side_chains(sequence: list[int], consumers: list[list[int]], input_count: list[int]) -> list[bool]:
    """Whether all that leads to a box leads nowhere else, so that it can move down without stretching a link."""
    private_inputs = [0] * len(sequence)
    free = [False] * len(sequence)
    for box in sequence:
        free[box] = private_inputs[box] == input_count[box]
        if free[box] and len(consumers[box]) == 1:
            private_inputs[consumers[box][0]] += 1
    return free


def _sorted_despite_cycles(count: int, links: Sequence[Link]) -> list[int]:
    """Reverse postorder of a depth-first search, in which only links that close a cycle point backwards."""
    consumers: list[list[int]] = [[] for _ in range(count)]
    fed = [False] * count
    for source, target in links:
        consumers[source].append(target)
        fed[target] = True

    seen = [False] * count
    finished = []
    # Starting at the sources cuts a loop at the link that returns to its entry.
    for root in sorted(range(count), key=fed.__getitem__):
        if seen[root]:
            continue
        seen[root] = True
        stack = [(root, iter(consumers[root]))]
        while stack:
            box, remaining = stack[-1]
            following = next((other for other in remaining if not seen[other]), None)
            if following is None:
                finished.append(box)
                stack.pop()
            else:
                seen[following] = True
                stack.append((following, iter(consumers[following])))
    return finished[::-1]
