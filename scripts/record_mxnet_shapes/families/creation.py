from collections.abc import Iterator
from random import Random

from ..case import Case, shape, some
from ..spellings import is_numpy, sharing_a_rule_with


def cases(rng: Random) -> Iterator[Case]:
    for op in sharing_a_rule_with("_zeros") * 2:
        required = {"value": 1} if "full" in op else {"low": 0, "high": 5} if "randint" in op else {}
        yield Case(op, [], {"shape": shape(rng), **required}, np=is_numpy(op))
    for sizes in ((0, 3), (2, 0, 3), (-1, 3), ()):
        yield Case("_zeros", [], {"shape": sizes})
        yield Case("_zeros", [], {"shape": sizes}, np=True)
    for op, (first, second) in {"_npi_uniform": ("low", "high"), "_npi_normal": ("loc", "scale")}.items():
        yield Case(op, [], {first: 0, second: 1, "size": shape(rng)}, np=True)
        yield Case(op, [], {first: 0, second: 1}, np=True)
        yield Case(op, [(3, 1), (4,)], {first: None, second: None}, np=True)
    for _ in range(15):
        data, step = shape(rng), rng.choice((1, 2, 0.1, 0.3, 0.5))
        span = {"start": rng.randint(1, 3), **some(rng, stop=rng.randint(4, 9), step=step)}
        yield Case("_arange", [], {**span, **some(rng, repeat=rng.randint(1, 3))})
        yield Case("_npi_arange", [], span, np=True)
        yield Case("_contrib_arange_like", [data], some(rng, axis=rng.randrange(-len(data), len(data)), repeat=2))
    yield Case("_arange", [], {"start": 5, "stop": 0, "step": -2})
    yield Case("_arange", [], {"start": 0, "stop": 5, "step": 0})
    yield Case("_arange", [], {"start": 0, "infer_range": True})
    for _ in range(4):
        yield Case("shape_array", [shape(rng)])
        yield Case("size_array", [shape(rng)])
        yield Case("_eye", [], {"N": 3, **some(rng, M=rng.randint(0, 4))})
        yield Case("_npi_eye", [], {"N": 3, **some(rng, M=rng.randint(1, 4))}, np=True)
        for op in ("_linspace", "_npi_linspace"):
            yield Case(op, [], {"start": 0, "stop": 1, "num": rng.randint(1, 9)}, np=is_numpy(op))
