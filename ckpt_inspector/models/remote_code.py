"""Where a folder's configs name Python code that a loader would run. Only the names are read, never the code."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from .contents import FolderContents
from .layout import CONFIG, MODULE_LIST, PIPELINE_INDEX, components

_CONFIGS = (
    *(CONFIG, "tokenizer_config.json", "processor_config.json"),
    *("preprocessor_config.json", "video_preprocessor_config.json", "scheduler_config.json"),
)


class Reference(NamedTuple):
    """`config` names the class `name`. `file` is where its code would lie in the folder, if it is not elsewhere."""

    config: str
    name: str
    file: str = ""


def references(contents: FolderContents) -> list[Reference]:
    homes = ["", *(model.prefix for model in contents.models)]
    homes += (f"{name}/" for name in components(PIPELINE_INDEX, contents.document(PIPELINE_INDEX)))
    configs = [home + name for home in dict.fromkeys(homes) for name in _CONFIGS]
    found = [reference for name in configs for reference in _in_config(name, contents.document(name))]
    return list(dict.fromkeys([*found, *_in_pipeline(contents), *_in_module_list(contents)]))


def _in_config(file: str, config: object) -> Iterator[Reference]:
    if not isinstance(config, dict):
        return
    names = list(_items(config.get("auto_map")))
    names += (task.get("impl") for task in _items(config.get("custom_pipelines")) if isinstance(task, dict))
    for name in (each for entry in names for each in (entry if isinstance(entry, list) else [entry])):
        if isinstance(name, str) and name:
            # "owner/repository--module.Class" lies in another repository.
            module = "" if "--" in name else posixpath.join(posixpath.dirname(file), f"{name.rpartition('.')[0]}.py")
            yield Reference(file, name, module)


def _items(value: object) -> list[object]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _in_pipeline(contents: FolderContents) -> Iterator[Reference]:
    index = contents.document(PIPELINE_INDEX)
    for key, value in index.items() if isinstance(index, dict) else ():
        match value:
            case [str(module), str(name)] if key == "_class_name":
                yield Reference(PIPELINE_INDEX, f"{module}.{name}", f"{module}.py")
            case [str(module), str(name)] if f"{key}/{module}.py" in contents.companions:
                yield Reference(PIPELINE_INDEX, f"{module}.{name}", f"{key}/{module}.py")
            # A class from outside the libraries is saved under its module's full path.
            case [str(module), str(name)] if module == "__main__" or (
                "." in module and not module.startswith(("diffusers.", "transformers.", "onnxruntime."))
            ):
                yield Reference(PIPELINE_INDEX, f"{module}.{name}")


def _in_module_list(contents: FolderContents) -> Iterator[Reference]:
    for module in _items(contents.document(MODULE_LIST)):
        name = module.get("type") if isinstance(module, dict) else None
        if isinstance(name, str) and not name.startswith("sentence_transformers."):
            yield Reference(MODULE_LIST, name)
