"""`rename-each`."""

from typing import Annotated

from ..core.bulk import in_bulk
from ..core.contents import Contents, Wanted
from ..core.errors import OptionError
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.text import suggestion
from ..fitting.templates import is_sound, looked_up
from .rename import require_distinct, shortened


@remedy(
    "rename-each",
    "Rename by table",
    "Gives each listed tensor its new name, all at once, so two can swap. `{}` stands for each number that ends a "
    "word, but for that of `w1`, as in `layers.{}.wq`, and the new name gets the numbers in their order.",
    "review",
    after=("rename",),
    topic="Names",
)
@in_bulk()
def rename_each_fix(
    contents: Contents,
    *,
    names: Annotated[dict[str, str], Help("Stored names, with the names that they get.", label="Old and new names")],
    collections: Annotated[
        dict[str, str] | None, Help("New names with their collection, such as MXNet's aux.", label="Collections")
    ] = None,
) -> Edit:
    stored = dict.fromkeys(tensor.name for tensor in contents.tensors)
    for old, new in names.items():
        if "{}" not in old and old not in stored:
            raise OptionError(f"there is no tensor {old!r}. {suggestion(old, stored)}")
        if not is_sound(old, new):
            raise OptionError(f"{new!r} must have a {{}} for each one in {old!r}.")
    found = {old: name for old in stored if (name := looked_up(names, old)) is not None}
    if not found:
        raise OptionError("no tensor has a name of the table.")
    require_distinct(stored, found)
    tags = collections or {}
    places = {old: Wanted(new, None, tags.get(new)) for old, new in found.items()}
    if contents.graph:  # which has to follow
        contents = contents.renamed(found)
        places = {place.name: place for place in places.values()}
    changes = shortened([f"Renamed {old} to {new}." for old, new in found.items() if old != new])
    return Edit(contents.with_names_of(places), changes)
