"""The moving averages that a file holds beside the model that is trained."""

import re
from collections.abc import Iterator, Mapping

from ...core.capabilities import InnerModel
from ...core.tensor import Shape

_AVERAGE = re.compile(r"(?<![a-z])(ema|swa|averaged?|shadow|avg_?model|model_?avg)(?![a-z])|^avg$", re.IGNORECASE)
_WRAPPERS = ("module.", "_orig_mod.")
_MOST_TRIED = 32


def averages_in(shapes: Mapping[str, Shape | None]) -> list[InnerModel]:
    """`shapes` are those of all tensors but the optimizers'. A name alone is not enough: it must repeat a model."""
    sized = {name: shape for name, shape in shapes.items() if shape}  # so without counters, such as n_averaged
    found = []
    if any(name.startswith("current_model_state.") for name in sized):  # by Lightning's WeightAveraging
        found.append(InnerModel("state_dict.", "current_model_state."))
    for scope in list(dict.fromkeys(scope for name in sized for scope in _scopes(name)))[:_MOST_TRIED]:
        if any(scope.startswith(average.prefix) for average in found):
            continue
        prefix = inside_wrappers(scope, sized)
        tails = {name.removeprefix(prefix): shape for name, shape in sized.items() if name.startswith(prefix)}
        first = next(iter(tails))
        homes = (name.removesuffix(first) for name in sized if f".{name}".endswith(f".{first}"))
        twins = (home for home in homes if all(sized.get(home + tail) == shape for tail, shape in tails.items()))
        if (model := next((home for home in twins if not any(_scopes(home))), None)) is not None:
            found.append(InnerModel(prefix, model))
    return found


def inside_wrappers(prefix: str, shapes: Mapping[str, Shape | None]) -> str:
    """With what DataParallel, AveragedModel or torch.compile have put before all the names under it."""
    names = [name for name, shape in shapes.items() if shape and name.startswith(prefix)]
    while names and (word := next((w for w in _WRAPPERS if all(n.startswith(prefix + w) for n in names)), "")):
        prefix += word
    return prefix


def _scopes(name: str) -> Iterator[str]:
    """Those around it that are called like an average. One of a series of layers is none."""
    scope = ""
    for word in name.split(".")[:-1]:
        if word.isdigit():
            return
        scope += f"{word}."
        if _AVERAGE.search(word):
            yield scope
