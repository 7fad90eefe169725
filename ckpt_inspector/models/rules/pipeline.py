"""A Diffusers pipeline: its index against its subfolders, and its components against each other."""

from collections.abc import Iterator

from ...core.damage import Attempts
from ...core.findings import Finding, not_checked
from ...core.rules import Question, Symptom, check
from ...core.text import listed
from ...wire.impostors import genuine
from ..contents import FolderContents
from ..diffusers.components import NEEDED, Component, components_of
from ..diffusers.matching import disagreements
from ..diffusers.readings import is_comparable
from ..diffusers.weights import weights_of
from ..documents import parsed
from ..layout import PIPELINE_INDEX
from ..model import Model

_OTHER_WEIGHTS = (".safetensors", ".bin", ".onnx", ".msgpack", ".flashpack", ".gguf", ".xml", ".index.json")
# Any other model may stand between the text encoders and the U-Net.
_USUAL_MODELS = {
    "unet/",
    "vae/",
    "text_encoder/",
    "text_encoder_2/",
    "safety_checker/",
    "image_encoder/",
    "controlnet/",
}


@check(
    "absent-component",
    "model_index.json names a component whose subfolder, config or weights are not there. Without the subfolder, "
    "Diffusers looks in the pipeline's own folder, and names that in its error.",
    Symptom(
        r"Error no file named (?!pytorch_model|model\.)\S+ found in directory",
        "OSError: Error no file named scheduler_config.json found in directory out.",
    ),
    Symptom(
        r"Error no file named .{0,200}?found in directory \S*(text_encoder|image_encoder|safety_checker)",
        "OSError: Error no file named model.safetensors, or pytorch_model.bin, found in directory out/text_encoder.",
    ),
    Symptom(
        r"Can't load (tokenizer|image processor|feature extractor) for", "OSError: Can't load tokenizer for 'out'."
    ),
)
def _detect_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for component in components_of(contents):
        name = component.name
        if component.is_opened:
            continue  # its config and weights have their own checks
        if lack := _lack(contents, component):
            message = (
                f"{PIPELINE_INDEX} names the component {name} ({component.class_name}), but {lack}. Copy {name}/ from "
                f"the pipeline that this one was made from, or pass {name}= to from_pretrained."
            )
            yield Finding("absent-component", "error", message, (f"{name}/",))
        elif component.kind in ("model", "other"):
            yield not_checked(f"The files of {name}/ ({component.class_name}) were not read.", [f"{name}/"])


def _lack(contents: FolderContents, component: Component) -> str:
    name, needed = component.name, NEEDED[component.kind]
    if not component.files:
        is_at_the_top = any(file in contents.companions for file in needed)
        return "" if is_at_the_top or f"{name}/" in contents.left_out else f"{name}/ is absent or empty"
    if needed and not component.files.intersection(needed):
        return f"{name}/ has no {'vocabulary' if component.kind == 'tokenizer' else needed[0]}"
    is_configured = component.kind in ("scheduler", "image processor")
    if is_configured and not isinstance(contents.document(component.config_name), dict):
        return f"{component.config_name} is cut short or no JSON object{_why_unparsed(contents, component)}"
    if component.kind == "model":
        is_unread = any(file.endswith(_OTHER_WEIGHTS) for file in component.files)
        is_damaged = any(f"{name}/" in error.file.replace("\\", "/") for error in contents.damage)
        return "" if is_unread or is_damaged else f"{name}/ has its config and no weights"
    return ""


def _why_unparsed(contents: FolderContents, component: Component) -> str:
    attempt = Attempts()
    attempt(lambda source: parsed(genuine(source)), contents.companions[component.config_name])
    return "".join(f" ({error.cause.removesuffix('.')})" for error in attempt.damage)


@check(
    "components-disagree",
    "Two components of a pipeline are from different models, as when an autoencoder or a text encoder was swapped. "
    "The pipeline loads, and fails when it is called.",
    Symptom(
        r"mat1 and mat2 shapes cannot be multiplied",
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (154x768 and 1024x320)",
    ),
    Symptom(
        r"expected input\[[\d, ]+\] to have \d+ channels, but got \d+ channels instead",
        "RuntimeError: Given groups=1, weight of size [512, 16, 3, 3], expected input[1, 4, 64, 64] to have 16 "
        "channels, but got 4 channels instead",
    ),
)
def _detect_misfit(contents: FolderContents, question: Question) -> Iterator[Finding]:
    models = {model.prefix: model for model in contents.models}
    if (unet := models.get("unet/")) and _is_settled(unet):
        is_usual = models.keys() <= _USUAL_MODELS
        yield from _text_width(unet, [m for prefix, m in models.items() if prefix.startswith("text_encoder")], is_usual)
        if (vae := models.get("vae/")) and _is_settled(vae):
            yield from _latent_channels(unet, vae, is_usual)


def _is_settled(model: Model) -> bool:
    """Whether its config can be taken at its word."""
    return is_comparable(model) and weights_of(model).layout != "other" and not disagreements(model)


def _misfit(message: str, files: list[str], is_sure: bool) -> Finding:
    if is_sure:
        advice = "The pipeline loads, and fails when it is called. Take both from the same model."
        return Finding("components-disagree", "error", f"{message} {advice}", tuple(files))
    return not_checked(f"{message} Whether the pipeline's class bridges that was not checked.", files)


def _text_width(unet: Model, encoders: list[Model], is_usual: bool) -> Iterator[Finding]:
    """The states of several encoders are joined side by side."""
    key = "encoder_hid_dim" if weights_of(unet).has("encoder_hid_proj.weight") else "cross_attention_dim"
    wanted = unet.config.get(key)
    widths = [model.config.get("hidden_size", model.config.get("d_model")) for model in encoders]
    known = [width for width in widths if type(width) is int]
    if encoders and type(wanted) is int and known == widths and sum(known) != wanted:
        files = [model.config_name for model in encoders]
        message = (
            f"{unet.config_name} has {key} {wanted:,}, and the text's states are {sum(known):,} wide, "
            f"by {listed(files)}."
        )
        is_direct = is_usual and not unet.config.get("class_embed_type") and wanted not in known
        yield _misfit(message, [unet.config_name, *files], is_direct)


def _latent_channels(unet: Model, vae: Model, is_usual: bool) -> Iterator[Finding]:
    """A U-Net may also predict a variance, for each channel or for all."""
    given, key = (
        unet.config.get("out_channels"),
        "vq_embed_dim" if vae.config.get("vq_embed_dim") else "latent_channels",
    )
    wanted = vae.config.get(key)
    if type(given) is int and type(wanted) is int and given not in (wanted, wanted + 1, 2 * wanted):
        message = f"{unet.config_name} has out_channels {given:,}, and {vae.config_name} has {key} {wanted:,}."
        yield _misfit(message, [unet.config_name, vae.config_name], is_usual and given < wanted)
