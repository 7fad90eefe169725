"""A place to export to where nothing would be replaced."""

import glob
import itertools
import os
from pathlib import Path


def unused_path(path: str | os.PathLike[str]) -> str:
    """A local `path` if it is free. Otherwise `out-2` for the folder `out`, and `x-2/x.pt` for the file `x.pt`.

    A file keeps its name, since loaders find its companions by that.
    """
    place = Path(path).expanduser()
    is_prefix = bool(place.suffix) and any(place.parent.glob(f"{glob.escape(place.name)}.*"))  # as TensorFlow's are
    if not (os.path.lexists(place) or is_prefix):
        return os.fspath(path)
    is_folder = place.is_dir()
    if is_folder and place.name in ("", ".."):
        place /= "export"
    folders = (place.parent / f"{place.name if is_folder else place.stem}-{n}" for n in itertools.count(2))
    folder = next(folder for folder in folders if not os.path.lexists(folder))
    return f"{folder}/{'' if is_folder else place.name}"
