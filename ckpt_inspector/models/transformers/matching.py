"""Makes the config follow the weights, with the keys that depend on those that change."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from ...core.errors import FixRefusedError
from ...core.losses import Loss
from ...core.rules import Edit
from ..contents import FolderContents
from ..model import Model
from . import heads, layers, settings, ties, widths
from .layout import Fault, Layout, layout_of
from .sections import Key

_PER_LAYER = re.compile(r"layer_types$|block_types?$|per_layer|^no_rope_layers$|^attention_layers$|layer_freq$|_list$")
_TOKEN_ID = re.compile(r"(bos|eos|pad|sep|unk|mask|cls|decoder_start|forced_bos|forced_eos)_token_id")
_PLACEHOLDER = re.compile(r"LABEL_\d+")
_MOST_SHOWN = 60


def match_transformers(contents: FolderContents, model: Model) -> Edit[FolderContents]:
    wanted = {key: value for fault in _faults(layout_of(model)) for key, value in fault.keys.items()}
    files: dict[str, dict[Key, Any]] = {model.config_name: {}, model.generation_name: {}}
    keys, losses = files[model.config_name], list[Loss]()
    for key, value in wanted.items():
        section = _at(model.config, key[:-1])
        if key == ("num_labels",):
            keys |= _labels(model.config, value, losses)
            continue
        keys[key], old = value, section.get(key[-1])
        if layers.is_depth(key[-1]) and type(old) is int:
            keys |= {(*key[:-1], name): new for name, new in _per_layer(model, section, key[-1], value)}
        if key[-1] == "vocab_size" and type(old) is int and value < old:
            keys |= {(*key[:-1], name): new for name, new in _token_ids(section, value, losses)}
            if key[:-1] in ((), ("text_config",)):
                keys |= {(name,): new for name, new in _token_ids(model.config, value, losses)}
                ids = _token_ids(contents.document(model.generation_name), value, losses)
                files[model.generation_name] |= {(name,): new for name, new in ids}
    changes = []
    for name, values in files.items():
        before = contents.document(name)
        changes += [_change(name, before, key, value) for key, value in values.items()]
        contents = contents.with_keys(name, values) if values else contents
    return Edit(contents, changes, list(dict.fromkeys(losses)), "lossy" if losses else None)


def _faults(layout: Layout) -> Iterator[Fault]:
    yield from settings.mistyped_sizes(layout)
    yield from heads.wrong_vocabulary(layout)
    yield from heads.wrong_labels(layout)
    yield from widths.wrong_widths(layout)
    yield from layers.wrong_depths(layout)
    yield from ties.absent_head(layout)
    yield from ties.false_tie(layout, None)
    yield from settings.narrowing_dtype(layout, None)


def _labels(config: Mapping[str, Any], count: int, losses: list[Loss]) -> dict[Key, Any]:
    """Names are kept when labels were added. When there are fewer, nothing tells which are left."""
    named, numbered = config.get("id2label"), config.get("label2id")
    old = {index: str(name) for index, name in named.items()} if isinstance(named, dict) else {}
    known = old if len(old) < count else {}
    if isinstance(numbered, dict) and {str(i) for i in numbered.values()} == set(map(str, range(count))):
        known = {str(index): name for name, index in numbered.items()}
    names = [known.get(str(index), f"LABEL_{index}") for index in range(count)]
    kept = set(names)
    if lost := [name for name in old.values() if name not in kept and not _PLACEHOLDER.fullmatch(name)]:
        losses.append(Loss("metadata", "The labels' names {}, of which the classifier has another number.", lost))
    keys: dict[Key, Any] = {
        ("id2label",): {str(index): name for index, name in enumerate(names)},
        ("label2id",): {name: index for index, name in enumerate(names)},
    }
    keys |= {(name,): count for name in ("num_labels", "_num_labels") if name in config}
    if count == 1 and config.get("problem_type") == "single_label_classification":  # 5 refuses the two together
        keys["problem_type",] = None
    return {key: value for key, value in keys.items() if key[0] not in config or config[key[0]] != value}


def _per_layer(model: Model, section: Mapping[str, Any], key: str, depth: int) -> Iterator[tuple[str, Any]]:
    old = section[key]
    if key == "encoder_layers" and section.get("num_hidden_layers") == old:  # another name for it, which would win
        yield "num_hidden_layers", depth
    for name, entries in section.items():
        if not (isinstance(entries, list) and len(entries) == old and _PER_LAYER.search(name)):
            continue
        # A pattern is only continued if it is seen twice.
        periods = (n for n in range(1, max(old // 2, 1) + 1) if entries[n:] == entries[:-n])
        if not (period := old if depth < old else next(periods, 0)):
            raise FixRefusedError(
                f"{model.config_name}: {name} has an entry for each of {old} layers, in no pattern that tells those of "
                f"{depth}. Set it and {key} by hand."
            )
        resized = [entries[index % period] for index in range(depth)]
        yield name, resized
        if name == "attention_layers" and "attention_types" in section:  # the same list, in runs
            yield "attention_types", [[resized, 1]]


def _token_ids(values: Any, tokens: int, losses: list[Loss]) -> Iterator[tuple[str, Any]]:
    """Special ids that the smaller vocabulary does not have. A padding id among them stops the loader."""
    for name, value in values.items() if isinstance(values, Mapping) else ():
        ids = value if isinstance(value, list) else [value]
        kept = [each for each in ids if type(each) is not int or each < tokens]
        if _TOKEN_ID.fullmatch(name) and kept != ids:
            losses.append(Loss("metadata", f"The ids in {{}} that lie beyond the {tokens} tokens.", [name]))
            yield name, kept or None


def _at(document: Mapping[str, Any], path: Key) -> Mapping[str, Any]:
    return reduce(lambda inner, name: inner[name], path, document)


def _change(file: str, document: Mapping[str, Any], key: Key, value: Any) -> str:
    section = _at(document, key[:-1])
    was = f"was {_shown(section[key[-1]])}" if key[-1] in section else "was absent"
    return f"{file}: {'.'.join(key)} {was}, and is now {_shown(value)}."


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_SHOWN or not isinstance(value, list | dict) else f"{len(value)} entries"
