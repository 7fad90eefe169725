"""What to say of a target whose framework does not read the checkpoint as it lies."""

from collections.abc import Iterator

from ..core.contents import Contents
from ..core.conversion import TORCH_MODULE
from ..core.findings import Finding, not_checked
from ..core.folder import Folder
from ..core.format import Format
from ..core.target import Target
from ..core.text import listed
from ..exporting.translating import exporter_named
from ..models import layout
from ..models.contents import FolderContents
from ..models.libraries import LIBRARIES
from ..models.lifting import of_model, weights_target
from ..registry import FORMATS, FRAMEWORKS


def wrong_framework(format: Format, contents: Contents, framework: str) -> Finding:
    if framework == TORCH_MODULE.name:
        sources = listed(each.title for each in FORMATS if exporter_named(each, framework))
        message = f"{contents.name} is in the format of {format.title}. PyTorch source is written only from {sources}."
        return Finding("wrong-framework", "error", message, (contents.name,))
    title = next(known.title for known in FRAMEWORKS if known.name == framework)
    converters = [converter for other in FORMATS for converter in other.converters if framework in converter.read_by]
    own = contents.facts().get("Format", format.title)
    message = f"{contents.name} is in the format of {own}, which {title} does not read, whatever its suffix."
    snippet = "".join(f"ckpt.export('converted{c.suffixes[0]}', format={c.name!r})\n" for c in converters)
    if format.loader:
        message += f" It is read by {format.loader}."
    if snippet:
        message += " Its tensors can be converted, though not its graph."
    return Finding("wrong-framework", "error", message, (contents.name,), snippet=snippet)


def unread_models(contents: Contents, target: Target) -> Iterator[Finding]:
    """A folder takes the targets of every format that its weights may be in, but each model is in only one."""
    for model in contents.models if isinstance(contents, FolderContents) else ():
        if weights_target(model.format, target) is None:
            yield of_model(model, wrong_framework(model.format, model.weights, target.framework))


def outside_a_model_folder(contents: Contents, folder: Folder | None, library: str) -> Finding:
    """The libraries have other ways to load a lone file, so only weights under their own name surely lack a config."""
    title, choice = LIBRARIES[library].title, layout.by_name(contents.name)
    if choice and choice.library == library and folder and not folder.has(config := layout.CONFIG_OF[choice.library]):
        message = (
            f"There is no {config} beside {contents.name}, and from_pretrained of {title} cannot do without it. "
            "Copy it from the model that this was trained from, or save the model with save_pretrained."
        )
        return Finding("absent-config", "error", message, (config,))
    return not_checked(
        f"{contents.name} is not part of a folder that {title} saved, so whether {title} can load it was not checked."
    )
