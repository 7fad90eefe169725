"""`extract`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from ..core.bulk import in_bulk
from ..core.capabilities import inner_models_of, portable_form
from ..core.contents import Contents
from ..core.errors import ExportError, FixRefusedError, OptionError
from ..core.findings import Fix
from ..core.losses import Loss
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.tensor import Tensor
from ..core.text import counted, suggestion
from .rename import require_distinct

_SEPARATORS = (".", "/")


def _offered(contents: Contents) -> Iterator[Fix]:
    for prefix, average_of in inner_models_of(contents):
        is_average = average_of is not None
        is_normed = is_average and any(t.role == "statistic" and t.name.startswith(prefix) for t in contents.tensors)
        note = "If batch norm's statistics were not averaged too, compute them anew, as update_bn does."
        label = f"Extract the {'moving average' if is_average else 'model'} ({prefix[:-1]})"
        yield extract_fix.propose(label, note if is_normed else "", prefix=prefix)


@remedy(
    "extract",
    "Extract a part",
    "Keeps the tensors under a prefix, and takes it off their names. That leaves a flat state dict, such as "
    "`load_state_dict` takes, with no graph and no optimizer state. With no prefix it keeps all the model's tensors.",
    "lossy",
    after=("match-names",),
    shortcuts=_offered,
    topic="Names",
)
def extract_fix(
    contents: Contents,
    *,
    prefix: Annotated[str, Help("How the names to keep start, with the dot, as in `state_dict.`.")] = "",
) -> Edit:
    return extract(contents, prefix)


@in_bulk()
def extract(contents: Contents, prefix: str) -> Edit:
    """It is lossy only if something is left behind."""
    own = {tensor.name for tensor in contents.tensors}
    under = [row for row in contents.rows if row.name in own and row.name.startswith(prefix)]
    _require_a_scope(prefix, under, own)
    taken = [row for row in under if row.role != "optimizer"] or under
    names = {row.name: row.name.removeprefix(prefix) for row in taken}
    require_distinct(names, names)

    bare, changes = _without_graph(contents) if contents.graph else (contents, [])
    result = bare.extracted(prefix, names)
    kept = {prefix + tensor.name for tensor in result.tensors}
    left = [row for row in contents.rows if row.name not in kept and (row.stored or row.name in own)]
    staying = {(part.kind, home + part.name) for part in result.parts() for home in ("", prefix)}
    parts = [part for part in contents.parts() if (part.kind, part.name) not in staying]
    is_all = not left and not parts
    if is_all and not prefix:
        return Edit(contents)
    losses = (
        Loss("tensor", "The tensors {}.", (row.name for row in left if row.role != "optimizer")),
        Loss("tensor", "The training state {}.", (row.name for row in left if row.role == "optimizer")),
        Loss("metadata", "The metadata {}.", (part.name for part in parts if part.kind == "metadata")),
    )
    what = counted(len(kept), "tensor")
    changes.append(f"Kept {what} under {prefix!r}, without that prefix." if prefix else f"Kept {what}, and no more.")
    return Edit(result, changes, [loss for loss in losses if loss.names], "review" if is_all else None)


def _require_a_scope(prefix: str, under: Sequence[Tensor], names: Iterable[str]) -> None:
    if not under:
        scopes = {name[: name.find(mark, len(prefix) - 1) + 1] for name in names for mark in _SEPARATORS}
        raise OptionError(f"no tensor's name starts with {prefix!r}. {suggestion(prefix, sorted(scopes - {''}))}")
    for mark in _SEPARATORS if prefix and not prefix.endswith(_SEPARATORS) else ():
        if any(row.name.startswith(prefix + mark) for row in under):
            raise OptionError(f"give the prefix with its {mark!r}, as {prefix + mark!r}.")


def _without_graph(contents: Contents) -> tuple[Contents, list[str]]:
    """What only the graph says about the values, such as that a gamma is not used, is first put into them."""
    try:
        portable, changes = portable_form(contents)
    except ExportError as error:
        raise FixRefusedError(str(error)) from None
    return portable.without_graph(), list(changes)
