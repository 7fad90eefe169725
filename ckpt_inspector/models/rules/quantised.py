"""That a model is quantised, and whether its FP8 weights, their scales and its config agree."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding, Fix
from ...core.rules import Question, Symptom, check
from ...core.text import counted, listed
from ..contents import FolderContents
from ..lifting import of_model
from ..quantisation import Pair, Quantisation
from ..weight_files.loaders import loaders_of, severity_for
from .dequantize import dequantize_fix, misfit, obstacle


def _offers(quantisation: Quantisation) -> tuple[Fix, ...]:
    return () if obstacle(quantisation) else (dequantize_fix.propose(),)


@check("quantised", "The weights are quantised, so loading takes that scheme's package, and often a GPU.")
def _detect_quantised(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        quantisation = Quantisation(model)
        if scheme := quantisation.other_scheme:
            message = f"The weights are quantised with {scheme}. Its packed tensors and its settings were not checked."
            yield of_model(model, Finding("quantised", "info", message, unchecked=True))
        elif pairs := quantisation.pairs:
            ways = sorted({_way(pair) for pair in pairs if pair.block})
            scales = f"scales {listed(ways)}" if ways else "scales that do not fit"
            message = f"It is quantised: {counted(len(pairs), 'weight')} in FP8, with {scales}."
            yield of_model(model, Finding("quantised", "info", message, (), _offers(quantisation)))


def _way(pair: Pair) -> str:
    assert pair.block
    if pair.scale.size == 1:
        return "for whole tensors"
    rows, columns = pair.block
    is_channel = pair.block in ((1, (pair.weight.shape or (0,))[-1]), ((0, 0, *(pair.weight.shape or ()))[-2], 1))
    return "for channels" if is_channel else f"for blocks of {rows} x {columns}"


@check(
    "fp8-scales",
    "An FP8 weight is right only when multiplied by its scale, which takes that tensor and a quantization_config.",
    Symptom(r"weight_scale(_inv)?\b", "Some weights were not used: ['model.layers.0.mlp.up_proj.weight_scale_inv']"),
    Symptom(r"not divisible by scale grid", "ValueError: Weight shape (40, 48) not divisible by scale grid (3, 3)."),
)
def _detect_scales(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        quantisation = Quantisation(model)
        # With a shard missing, so may any scale be. With no config to read, nothing is known of it.
        if model.config and not model.weights.damage and not quantisation.other_scheme:
            for finding in _faults(quantisation):
                yield of_model(model, replace(finding, fixes=_offers(quantisation)))


def _faults(quantisation: Quantisation) -> Iterator[Finding]:
    pairs, config = quantisation.pairs, quantisation.model.config_name
    if (unscaled := quantisation.unscaled) and (pairs or quantisation.declared):
        message = (
            f"The FP8 weights {listed(unscaled)} have no scales, such as {unscaled[0]}_scale_inv, so their values are "
            "wrong by an unknown factor. Get the weights again."
        )
        yield Finding("fp8-scales", "error", message, tuple(unscaled))
    elif unscaled:
        message = (
            f"{listed(unscaled)} are FP8, with no scales and no quantization_config. They load as they are, which is "
            "right only if they were cast, and not scaled."
        )
        yield Finding("fp8-scales", "warning", message, tuple(unscaled), unchecked=True)
    if pairs and not quantisation.declared:
        message = (
            f"{config} has no quantization_config, so the scales of {listed(pair.weight.name for pair in pairs)} are "
            "ignored, and those FP8 weights load with wrong values."
        )
        yield Finding("fp8-scales", "error", message, tuple(pair.scale.name for pair in pairs))
    elif misfits := [pair for pair in pairs if pair.block is None]:
        yield Finding("fp8-scales", "error", misfit(quantisation, misfits), tuple(pair.scale.name for pair in misfits))
    if quantisation.declared and (stray := quantisation.stray_scales):
        message = (
            f"The scales {listed(stray)} belong to no FP8 weight. If they were applied already, loading applies them "
            "a second time: drop them in that case."
        )
        yield Finding("fp8-scales", "warning", message, tuple(stray), unchecked=True)
    elif quantisation.declared and not (pairs or unscaled):
        message = (
            f"{config} has a quantization_config for FP8, but no weight is FP8. On a GPU, Transformers builds FP8 "
            "layers for them, whose scales are then missing."
        )
        yield Finding("fp8-scales", "warning", message, (config,), unchecked=True)


@check(
    "fp8-loader",
    "Transformers reads FP8 scales under its own names. Release 4 needs a GPU, and 5 without one whole blocks.",
    Symptom(
        r"GPU (or XPU )?is needed for FP8 quantization|FP8 quantized models is only supported on GPUs",
        "RuntimeError: No GPU or XPU found. A GPU or XPU is needed for FP8 quantization.",
        targets=("transformers-4",),
    ),
    Symptom(r"not divisible by scale grid", "ValueError: Weight shape (40, 48) not divisible by scale grid (3, 3)."),
)
def _detect_loader(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        quantisation = Quantisation(model)
        if model.library == "transformers" and quantisation.is_declared_fp8 and not quantisation.other_scheme:
            for finding in _limits(quantisation, question):
                yield of_model(model, replace(finding, fixes=_offers(quantisation)))


def _limits(quantisation: Quantisation, question: Question) -> Iterator[Finding]:
    model, pairs = quantisation.model, quantisation.pairs
    loaders = loaders_of(model, question.target)
    # Release 5 renames other scales, and reads weight_scale for the embeddings that the config lists.
    has_embeddings = bool(quantisation.settings.get("modules_to_convert"))
    read_by_5 = ("_scale_inv", ".scale", ".qscale_weight", *([".weight_scale"] if has_embeddings else []))
    read = {"transformers-4": ("_scale_inv",), "transformers-5": read_by_5}
    unread = {loader: [p.scale.name for p in pairs if not p.scale.name.endswith(read[loader])] for loader in loaders}
    if failing := [loader for loader in loaders if unread[loader]]:
        names = unread[failing[0]]
        message = (
            f"{listed(failing)} would not read the scales {listed(names)}, which are named for another program such "
            "as vLLM, so the FP8 weights would load with wrong values."
        )
        severity = severity_for(model, question.target, failing) if question.target else "warning"
        yield Finding("fp8-loader", severity, message, tuple(names))
    if pairs and loaders == ["transformers-4"]:
        message = "Transformers 4 loads FP8 only on a GPU of compute capability 8.9 or more, or on an XPU."
        yield Finding("fp8-loader", "warning", message, unchecked=True)
    if "transformers-5" in loaders and (partial := [pair.weight.name for pair in pairs if _has_partial_blocks(pair)]):
        message = (
            f"The last blocks of {listed(partial)} are partial. That is valid, but with no FP8 GPU Transformers 5 "
            "dequantizes them as equal blocks, and then fails or gives wrong values."
        )
        yield Finding("fp8-loader", "warning", message, tuple(partial), unchecked=True)


def _has_partial_blocks(pair: Pair) -> bool:
    sides = zip((pair.weight.shape or ())[-2:], pair.block or (), strict=False)
    return any(size > side and size % side for size, side in sides)
