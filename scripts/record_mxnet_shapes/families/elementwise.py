from collections.abc import Iterator
from random import Random

from ..case import Case, shape, spoiled
from ..spellings import is_numpy, sharing_a_rule_with

# By part of the operator's name.
REQUIRED: dict[str, dict[str, object]] = {
    "_scalar": {"scalar": 2},
    "smooth_l1": {"scalar": 2},
    "clip": {"a_min": 0, "a_max": 6},
    "cast": {"dtype": "float16"},
    "cast_storage": {"stype": "default"},
    "where_scalar2": {},
    "flip": {"axis": 0},
    "reverse": {"axis": 0},
    "roll": {"shift": 1},
    "full_like": {"fill_value": 1},
}


def cases(rng: Random) -> Iterator[Case]:
    for op in sharing_a_rule_with("relu", "_plus_scalar", "zeros_like", "reverse"):
        settings = [settings for part, settings in REQUIRED.items() if part in op.lower().replace("scalar", "_scalar")]
        is_where = "where" in op
        yield Case(op, [shape(rng)], settings[-1] if settings and not is_where else {}, np=is_numpy(op))
    for op in sharing_a_rule_with("elemwise_add"):
        data, count = shape(rng), 3 if "add_n" in op or "Sum" in op else 2
        for last in (None, data, spoiled(rng, data, 1)):
            yield Case(op, [data] * (count - 1) + [last], {"num_args": 3} if count == 3 else {}, np=is_numpy(op))
    for _ in range(20):
        data = shape(rng)
        yield Case("where", [rng.choice([data, spoiled(rng, data[:1], 0.3)]), data, rng.choice([data, None])])
        inputs = [shape(rng) for _ in range(rng.randint(1, 3))]
        yield Case("amp_multicast", inputs, {"num_outputs": len(inputs)})
