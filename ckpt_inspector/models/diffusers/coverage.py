"""What the checks cover of Diffusers' loader."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Target
from ...core.text import listed
from ..contents import FolderContents
from ..declarations import has_class, release_of
from ..layout import PIPELINE_INDEX
from ..libraries import DIFFUSERS, TRANSFORMERS
from ..model import Model
from ..slips import slips
from ..transformers import coverage as transformers
from .components import components_of
from .oddities import oddities
from .readings import is_comparable, readings
from .weights import weights_of

# Keys that add no tensor and size none, in a U-Net or an autoencoder.
_WITHOUT_TENSORS = {
    *("act_fn", "time_embedding_act_fn", "timestep_post_act", "dropout", "sample_size", "center_input_sample"),
    *("attention_head_dim", "num_attention_heads", "addition_embed_type_num_heads", "upcast_attention"),
    *("norm_eps", "norm_num_groups", "attn_norm_num_groups", "downsample_padding", "mid_block_scale_factor"),
    *("flip_sin_to_cos", "freq_shift", "resnet_out_scale_factor", "resnet_skip_time_act", "num_train_timesteps"),
    *("scaling_factor", "shift_factor", "latents_mean", "latents_std", "force_upcast", "addition_time_embed_dim"),
    *("controlnet_conditioning_channel_order", "global_pool_conditions", "lookup_from_codebook"),
}
# Values that ask for the plain blocks.
_PLAIN = (None, False, "default", "positional", "conv", "group")


def _gaps(contents: FolderContents, target: Target) -> Iterator[str]:
    yield from transformers.gaps(contents, Target.parse(TRANSFORMERS.name, [TRANSFORMERS]))
    parts = [each for each in components_of(contents) if each.kind in ("model", "scheduler")]
    classes = {each.config_name: each.class_name for each in parts}  # a pipeline loads by these, not by _class_name
    for model in filter(is_comparable, contents.models):
        yield from _gaps_of(model)
        if weights_of(model).layout != "other":
            class_name = classes.get(model.config_name, model.config.get("_class_name"))
            yield from _slips_of(model.config_name, model.config, class_name)
    for each in parts:
        if each.kind == "scheduler":
            yield from _slips_of(each.config_name, contents.document(each.config_name), each.class_name)
    index = contents.document(PIPELINE_INDEX) if contents.index_name == PIPELINE_INDEX else None
    if isinstance(index, dict) and not index.get("_class_name"):
        yield f"{PIPELINE_INDEX} has no _class_name, which DiffusionPipeline needs. Your own class was not checked."


def _slips_of(file: str, settings: object, class_name: object) -> Iterator[str]:
    if not has_class("diffusers", class_name):
        yield f"{file}: {release_of('diffusers')} has no such class as {class_name}, so its settings were not checked."
    yield from (f"{file}: {slip}" for slip in slips(settings, "diffusers", class_name))


def _gaps_of(model: Model) -> Iterator[str]:
    weights, found = weights_of(model), readings(model)
    compared = [each.key for each in found if each.agrees or each.is_sure]
    if doubted := [each.key for each in found if each.key not in compared]:
        yield f"The weights do not bear out {listed(doubted)} in {model.config_name}, which may mean something else."
    if weights.layout == "other":
        yield (
            f"The layout of {model.prefix}{model.weights.name} is not known in full: of {model.config_name}, "
            f"{f'only {listed(compared, 8)}' if compared else 'nothing'} could be compared with it."
        )
        return
    unread = [
        key
        for key, value in model.config.items()
        if not key.startswith("_") and key not in (*compared, *doubted, *_WITHOUT_TENSORS) and value not in _PLAIN
    ]
    if unread:
        yield f"What {listed(unread)} in {model.config_name} asks of the weights was not checked."
    if unset := [key for key in ("in_channels", "layers_per_block") if key not in model.config]:
        yield f"{model.config_name} leaves {listed(unset)} to the class's default, which no file tells."
    if uneven := [key for key in ("attention_head_dim", "norm_num_groups") if not _divides_widths(model, key)]:
        yield f"{listed(uneven)} in {model.config_name} does not divide the blocks' widths, which was not followed up."
    if odd := oddities(weights):
        names = listed(model.prefix + name for name in odd)
        yield f"The layers of {names} are not the usual ones, and whether the config asks for these was not checked."


def _divides_widths(model: Model, key: str) -> bool:
    widths, value = model.config["block_out_channels"], model.config.get(key)
    if not isinstance(widths, list):
        return False
    divisors = value if isinstance(value, list) else [value] * len(widths)
    if len(divisors) != len(widths):
        return False
    pairs = zip(widths, divisors, strict=True)
    return all(by is None or (type(width) is type(by) is int and by > 0 and width % by == 0) for width, by in pairs)


COVERAGE = Coverage(
    DIFFUSERS,
    "`from_pretrained`, of a pipeline or of one model. Each component has its files, and a 2D U-Net or an autoencoder "
    "has the blocks, widths and channels that its config asks for. Other models, diffusion transformers among them, "
    "are compared in part and stay unchecked. Each setting, a scheduler's too, is of the kind that its class declares. "
    "No shape shows a wrong number of heads, and the classes of the pipeline and the tokenizer are taken on trust.",
    gaps=_gaps,
)
