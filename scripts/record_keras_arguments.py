"""Record the classes and arguments of real Keras releases, for formats/keras/layers/releases.py.

    python scripts/record_keras_arguments.py PYTHON_WITH_KERAS_2 PYTHON_WITH_KERAS_3

Each interpreter runs this file too.
"""

import inspect
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

OUTPUT = Path(__file__).resolve().parent.parent / "ckpt_inspector" / "formats" / "keras" / "layers" / "releases.json"
KINDS = {
    "layers": "layers",
    "initializers": "initializers",
    "regularizers": "regularizers",
    "constraints": "constraints",
    "activations": "activations",
    "losses": "losses",
    "metrics": "metrics",
    "optimizers": "optimizers",
    "schedules": "optimizers.schedules",
}
REQUIRED = "<required>"


def plain(default: Any) -> Any:
    if default is inspect.Parameter.empty:
        return REQUIRED
    return json.loads(json.dumps(default, default=lambda value: getattr(value, "__name__", type(value).__name__)))


def arguments(cls: type) -> dict[str, Any]:
    """Those of the constructor, and of each base to which it hands its `**kwargs`, less those that it sets itself."""
    found: dict[str, Any] = {}
    fixed: set[str] = set()
    for base in cls.__mro__[:-1]:
        if "__init__" not in vars(base) or not base.__module__.startswith("keras"):
            continue
        constructor = inspect.unwrap(vars(base)["__init__"])
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        for each in parameters:
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) and each.name not in fixed:
                found.setdefault(each.name, plain(each.default))
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            break
        source = inspect.getsource(constructor)
        for key in re.findall(r'kwargs\.pop\(\s*"(\w+)"', source):
            found.setdefault(key, None)
        if call := re.search(r"super\(.*?\)\.__init__\((.*?)\*\*kwargs", source, re.DOTALL):
            fixed |= set(re.findall(r"(\w+)=", call[1]))
    return found


def passes_masks(cls: type) -> bool:
    own = [base for base in cls.__mro__ if base.__module__.startswith("keras") and base.__name__ != "Layer"]
    return any("compute_mask" in vars(base) or "supports_masking = True" in inspect.getsource(base) for base in own)


def describe(module: Any) -> dict[str, Any]:
    members = {name: getattr(module, name) for name in sorted(dir(module)) if not name.startswith("_")}
    classes = {name: each for name, each in members.items() if inspect.isclass(each)}
    functions = {name: each for name, each in members.items() if inspect.isfunction(each)}
    tools = {"get", "serialize", "deserialize"}
    return {
        "classes": {each.__name__: arguments(each) for each in classes.values()},
        "aliases": {name: each.__name__ for name, each in (classes | functions).items() if name != each.__name__},
        "functions": sorted({each.__name__ for each in functions.values()} - tools),
    }


def this_release() -> dict[str, Any]:
    keras = import_module("keras")
    release: dict[str, Any] = {"version": keras.__version__}
    for kind, path in KINDS.items():
        module = keras
        for name in path.split("."):
            module = getattr(module, name)
        release[kind] = describe(module)
    layers = [each for each in vars(keras.layers).values() if inspect.isclass(each)]
    release["layers"]["pass_masks"] = sorted({each.__name__ for each in layers if passes_masks(each)})
    return release


def main(interpreters: list[str]) -> None:
    releases = {}
    for python in interpreters:
        printed = subprocess.run([python, __file__], check=True, stdout=subprocess.PIPE, text=True).stdout
        release = json.loads(printed.splitlines()[-1])
        releases[release["version"][0]] = release
    # One class to a line, so that a new release gives a readable diff.
    text = re.sub(r"\n {5,}|\n {4}(?=[]}])", "", json.dumps(releases, indent=1))
    OUTPUT.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(sys.argv[1:])
    else:
        print(json.dumps(this_release()))
