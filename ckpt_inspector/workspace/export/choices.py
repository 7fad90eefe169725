"""What the Export tab offers, and what it proposes so that nothing has to be typed."""

from os.path import commonprefix
from pathlib import PurePosixPath

from ...checkpoint import Checkpoint, state_of
from ...core.contents import ReadOnlyContents
from ...core.errors import OptionError
from ...core.target import Target
from ...exporting.converting import CONVERTERS, suffixes_of
from ...exporting.naming import OWN, suffix_of, takes_suffix
from ...exporting.translating import exporter_named
from ...loading import file_names
from ...models.contents import FolderContents
from ...storage.resolving import place_of
from ...views.titles import title_of


def formats(checkpoint: Checkpoint) -> dict[str, str]:
    """Each format's label, by its name. Those that keep the model come before those that take only its tensors."""
    state = state_of(checkpoint)
    own = {} if isinstance(state.contents, ReadOnlyContents) else {OWN: "In its own format"}
    titles = {name: title for name, (title, _) in checkpoint.export_formats.items()}
    whole = {name: f"As {title}" for name, title in titles.items() if is_translation(checkpoint, name)}
    return own | whole | {name: f"As {title}" for name, title in titles.items() if name not in whole}


def is_translation(checkpoint: Checkpoint, format: str) -> bool:
    return exporter_named(state_of(checkpoint).format, format) is not None


def is_folder(format: str) -> bool:
    """Whether a translation is always written as one."""
    return format != OWN and not suffixes_of(format)


def format_for(checkpoint: Checkpoint, target: Target | None) -> str:
    """The format that the target loads."""
    offered, own = formats(checkpoint), state_of(checkpoint).format
    if target and not (OWN in offered and any(each.name == target.framework for each in own.frameworks)):
        if is_translation(checkpoint, target.framework):
            return target.framework
        for name, (_, converter) in CONVERTERS.items():
            if target.framework in converter.read_by:
                return name
    return OWN if OWN in offered else "safetensors"


def model_name(checkpoint: Checkpoint) -> str:
    """`resnet18` for `resnet18.pth`, and for `resnet18-symbol.json` with `resnet18-0000.params`."""
    state = state_of(checkpoint)
    if archive := state.origin.archive:
        return file_names.ARCHIVE.sub("", PurePosixPath(archive.name).name)
    if isinstance(state.contents, FolderContents):
        return PurePosixPath(title_of(state)).name
    names = [file_names.unsharded(file_names.COMPRESSED.sub("", file.name)) for file in checkpoint.files]
    alike = [name for name in names if name.startswith(file_names.stem(PurePosixPath(checkpoint.name).name))]
    name = commonprefix(alike).rstrip("-_.")  # noqa: RUF071
    return (PurePosixPath(name).stem if suffix_of(name) in file_names.SUFFIXES else name) or "model"


def proposed_name(checkpoint: Checkpoint, format: str) -> tuple[str, str]:
    """A stem and a suffix. In its own format that is a folder, where each file keeps the name that loaders expect."""
    name = model_name(checkpoint)
    if format == OWN:
        return f"{name}-{'fixed' if checkpoint.history else 'copy'}", ""
    if is_folder(format):
        return f"{name}-module", ""
    suffix = suffixes_of(format)[0]
    is_like_source = any(suffix_of(file.name) == suffix for file in checkpoint.files)
    return f"{name}-converted" if is_like_source else name, suffix


def following(path: str, checkpoint: Checkpoint, format: str) -> str:
    """A path that the user typed, with the suffix of the format that was chosen since."""
    stem, suffix = path.rstrip("/"), suffix_of(path)
    if format == OWN:
        is_own = any(suffix_of(file.name) == suffix for file in checkpoint.files)
        return path if is_own or suffix not in file_names.SUFFIXES else stem[: -len(suffix)]
    if is_folder(format):
        return stem[: -len(suffix)] if suffix in file_names.SUFFIXES else path
    if path.endswith("/") or suffix in suffixes_of(format):
        return path
    return (stem[: -len(suffix)] if suffix in file_names.SUFFIXES else stem) + suffixes_of(format)[0]


def destination(path: str, checkpoint: Checkpoint, format: str) -> str:
    """Where `path` leads. A conversion is one file, whose suffix tells its format."""
    if not path:
        kind = "folder or a file" if format == OWN else "folder" if is_folder(format) else "file"
        raise OptionError(f"Name a {kind} under Save to.")
    if format == OWN or is_folder(format):
        return path
    suffix, suffixes = suffix_of(path), suffixes_of(format)
    if path.endswith("/") or place_of(path).names_a_folder():
        return f"{path.rstrip('/')}/{''.join(proposed_name(checkpoint, format))}"
    if suffix in suffixes or (format in CONVERTERS and takes_suffix(CONVERTERS[format][0], suffix)):
        return path
    if suffix in file_names.SUFFIXES:
        title = checkpoint.export_formats[format][0]
        raise OptionError(f"{title} files end in {suffixes[0]}, not {suffix}. Change the name, or the Format.")
    return path + suffixes[0]
