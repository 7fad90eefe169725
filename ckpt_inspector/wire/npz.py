"""NumPy's .npz files: a zip that holds a .npy file for each key. What the keys mean is a format's own matter."""

from collections.abc import Iterable, Mapping
from typing import IO, NamedTuple

from ..core.errors import ExportError, UnreadableError
from ..core.source import Source
from ..core.text import printable
from .zip import ZipMember, read_what_is_whole, write_zip


class Npz(NamedTuple):
    """`members` are by key, as `np.load` lists them. `others` are those that are no .npy files, by their names."""

    members: Mapping[str, ZipMember]
    others: Mapping[str, ZipMember]
    damage: tuple[UnreadableError, ...]  # where the file is cut short

    @property
    def arrays(self) -> dict[str, ZipMember]:
        return {key: member for key, member in self.members.items() if member is not self.others.get(key)}


def read_npz(source: Source) -> Npz:
    files, cut = read_what_is_whole(source)
    others = {name: file for name, file in files.items() if not name.endswith(".npy")}
    hidden = {name for name in others if f"{name}.npy" in files}  # an array has that key
    members = {name.removesuffix(".npy"): file for name, file in files.items() if name not in hidden}
    return Npz(members, others, (cut.error,) if cut else ())


def write_npz(
    out: IO[bytes],
    name: str,
    arrays: Iterable[tuple[str, Source]],
    others: Iterable[tuple[str, Source]] = (),
    *,
    compress: bool = False,
) -> None:
    """`arrays` are keys with their .npy files, and `name` is that of the npz, for errors."""
    write_zip(out, [*((_member_name(key, name), file) for key, file in arrays), *others], compress=compress)


def _member_name(key: str, file: str) -> str:
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in key) or len(key.encode()) > 65_000:
        raise ExportError(f"{file}: a zip cannot hold the name {printable(key[:200])}. Rename it.")
    return f"{key}.npy"
