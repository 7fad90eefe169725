"""What a table of arguments cannot say: renamed options, and layers that compute other numbers."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from .draft import Draft, serialized

Rule = Callable[[Draft], None]
_RULES: list[tuple[tuple[str, ...], Rule]] = []


def apply_peculiarities(draft: Draft) -> None:
    for patterns, rule in _RULES:
        if any(fnmatchcase(draft.class_name, pattern) for pattern in patterns):
            rule(draft)


def avoid_old_loader(draft: Draft) -> None:
    """Keras 3 reads a layer with no `module` by its rules for old files, which spoil some arguments."""
    if draft.to == "2" or draft.has_module:
        return
    axis = draft.config.get("axis", -1)
    if axis is None or (isinstance(axis, list) and len(axis) != 1):
        draft.note("axis", f"has `axis` = {axis}, which Keras 3 replaces by -1 when it reads HDF5", "silent")
    elif draft.config.get("score_mode") == "dot":
        draft.note("score_mode", "has the `score_mode` 'dot', which Keras 3 takes for a function when it reads HDF5")
    else:
        return
    draft.has_module = True
    draft.config.pop("batch_input_shape", None)


def _of(*patterns: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.append((patterns, rule))
        return rule

    return register


@_of("*")
def _dtype_policy(draft: Draft) -> None:
    match draft.config.get("dtype"):
        case {"class_name": "Policy" | "PolicyV1" | "DTypePolicy" | "FloatDTypePolicy", "config": {"name": str(name)}}:
            draft.note("dtype", f"stores its dtype as an object that Keras {draft.to} lacks")
            is_plain = draft.to == "3" or not name.startswith("mixed_")
            draft.config["dtype"] = name if is_plain else serialized("keras.mixed_precision", "Policy", {"name": name})
        case dict():
            draft.refuse("dtype", f"is quantised, or has another dtype policy that Keras {draft.to} lacks")


@_of("ThresholdedReLU")
def _thresholded_relu(draft: Draft) -> None:
    draft.note("class_name", "is a ThresholdedReLU, which Keras 3 has as a ReLU with a threshold")
    draft.class_name = "ReLU"
    draft.config["threshold"] = draft.config.pop("theta", 1.0)


@_of("BatchNormalizationV1", "BatchNormalizationV2", "SyncBatchNormalization")
def _old_batch_normalization(draft: Draft) -> None:
    draft.note("class_name", f"is a {draft.class_name}, which Keras 3 calls BatchNormalization")
    draft.config |= {"synchronized": True} if draft.class_name.startswith("Sync") else {}
    draft.class_name = "BatchNormalization"


@_of("LeakyReLU")
def _leaky_relu(draft: Draft) -> None:
    old, new = ("alpha", "negative_slope") if draft.to == "3" else ("negative_slope", "alpha")
    if old in draft.config:
        draft.config[new] = draft.config.pop(old)
        draft.note(
            old, f"stores `{old}`, which Keras {draft.to} calls `{new}`", "harmless" if old == "alpha" else "fails"
        )


@_of("BatchNormalization")
def _one_axis(draft: Draft) -> None:
    match draft.config.get("axis"):
        case [axis] if draft.to == "3":
            draft.config["axis"] = axis
            draft.note("axis", "stores `axis` as a list", "fails" if draft.has_module else "harmless")
        case [*axes] if draft.to == "3":
            draft.refuse("axis", f"has `axis` = {axes}, and Keras 3 takes only one")


@_of("RandomCrop")
def _random_crop(draft: Draft) -> None:
    draft.refuse(
        "class_name", "is a RandomCrop, which outside training resizes in Keras 2 and not in Keras 3", "silent"
    )


@_of("SpectralNormalization")
def _spectral_normalization(draft: Draft) -> None:
    if draft.to == "2":
        draft.refuse("class_name", "is a SpectralNormalization, which Keras 2 has and cannot load")


@_of("SeparableConv1D")
def _causal_padding(draft: Draft) -> None:
    if draft.config.get("padding") == "causal":
        draft.refuse("padding", "has causal `padding`, which Keras 3 has only for Conv1D")


@_of("IntegerLookup", "StringLookup", "TextVectorization")
def _lookup(draft: Draft) -> None:
    if not draft.archive and draft.config.get("vocabulary") is None:
        draft.refuse("vocabulary", "has a `vocabulary` from `adapt`, which only a .keras archive holds")
    elif not draft.archive and draft.config.get("output_mode") == "tf_idf":
        draft.refuse("idf_weights", "has `idf_weights`, which only Keras 2 counts among the weights of an .h5")
    if draft.to == "2" and draft.class_name == "TextVectorization":
        draft.config["dtype"] = "string"
    elif draft.to == "2" and draft.config.get("output_mode") == "int":
        draft.config["dtype"] = "int64"


@_of("Dense", "EinsumDense", "Embedding", "Conv?D")
def _low_rank_adapter(draft: Draft) -> None:
    if draft.archive and draft.config.get("lora_rank"):  # an archive stores the sum, and HDF5 the parts
        del draft.config["lora_rank"]
        draft.note("lora_rank", "has a LoRA adapter, which stays merged into its weights", alters_training=True)


@_of("MultiHeadAttention")
def _attention_shapes(draft: Draft) -> None:
    if draft.to == "2":  # it wants the keys. Without their values it builds the layer at its first call
        match draft.build_config:
            case {"shapes_dict": {"query_shape": query, "value_shape": value} as shapes}:
                key = shapes.get("key_shape") or value
            case _:
                query = key = value = None
        draft.config |= {"query_shape": query, "key_shape": key, "value_shape": value}


@_of("Discretization")
def _bin_boundaries(draft: Draft) -> None:
    if draft.config.get("bin_boundaries") is not None:
        draft.config["num_bins"] = None  # Keras 3 stores both after `adapt`, and Keras 2 takes one
    elif draft.to == "3":
        draft.refuse("bin_boundaries", "keeps what `adapt` learned in a weight, and Keras 3 wants `bin_boundaries`")
