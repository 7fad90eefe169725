"""The model that a pasted error describes: the checkpoint's own tensors, but for what the loader complained of."""

from collections.abc import Iterator, Sequence

from ..core.capabilities import native_name
from ..core.complaints import Complaint, Misfit
from ..core.contents import Contents, Wanted
from ..core.tensor import Tensor


def described(contents: Contents, stored: Sequence[Tensor], complaint: Complaint) -> list[Wanted]:
    """Empty if the complaint is not about these tensors. Its names may lie under a prefix, such as `state_dict.`."""
    missing, unexpected = (
        [native_name(contents, name) for name in names] for names in (complaint.missing, complaint.unexpected)
    )
    shapes = {
        misfit.name: misfit.shape for misfit in named_misfits(contents, stored, complaint) if misfit.shape is not None
    }
    known = next(iter([*unexpected, *shapes]), None)
    homes = [row.name.removesuffix(known) for row in stored if known and f".{row.name}".endswith(f".{known}")]
    refused = set(unexpected)
    if known and not homes:
        # The keys of a whole training checkpoint were refused: its model lies under one of them.
        is_outer = any(row.name.partition(".")[0] in refused for row in stored)
        return [Wanted(key, None) for key in missing] if is_outer else []
    home = min(homes, key=len, default="")
    kept = [row for row in stored if row.name.removeprefix(home) not in refused or not row.name.startswith(home)]
    wanted = [Wanted(row.name, shapes.get(row.name.removeprefix(home), row.shape)) for row in kept]
    return wanted + [Wanted(home + key, None) for key in missing if home + key not in contents.by_name]


def named_misfits(contents: Contents, stored: Sequence[Tensor], complaint: Complaint) -> Iterator[Misfit]:
    """One that the text does not name is left out, unless just one tensor has its stored shape."""
    for misfit in complaint.misfits:
        if misfit.name:
            yield misfit._replace(name=native_name(contents, misfit.name))
        elif len(alike := [row.name for row in stored if row.shape == misfit.stored_shape]) == 1:
            yield misfit._replace(name=alike[0])
