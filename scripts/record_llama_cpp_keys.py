"""Records the keys that llama.cpp reads of each architecture, by letting it refuse files until it takes their keys.

    python scripts/record_llama_cpp_keys.py PATH/TO/libllama.so BUILD

Every key that the gguf package names starts out in a type that llama.cpp never reads, and each refusal tells the right
type of one. A key is required if the loader asks for it both with all other keys present and with no optional one.
"""

import ctypes
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import gguf

from ckpt_inspector.formats.gguf.header import header_bytes
from ckpt_inspector.formats.gguf.keys import Value

Keys = dict[str, Value]

TABLE = Path(__file__).parents[1] / "ckpt_inspector/formats/gguf/architectures.json"
GROUPS = [group for group in vars(gguf.Keys).values() if isinstance(group, type)]
KEYS = sorted({key for group in GROUPS for key in vars(group).values() if str(key).startswith("{arch}.")})
UNREAD = Value("int8", 1)
PLAIN = {
    "u32": Value("uint32", 1),
    "i32": Value("int32", 1),
    "f32": Value("float32", 1.0),
    "bool": Value("bool", False),
}
PLAIN |= {"str": Value("string", "none"), "u64": Value("uint64", 1)}

# The loader asserts relations between these, which hold for zero.
ZERO = re.compile(r"\.(?:expert_(?:group_)?(?:used_)?count|nextn_predict_layers|attention.shared_kv_layers)$")
OTHER_DEPTH = {"{arch}.block_count": Value("uint32", 27)}  # DeepSeek's Lite models are known by it, and need less
UNALIKE = ("llama", "bert", "mamba")  # what all of these read, the loader reads before it asks for the architecture


class Parameters(ctypes.Structure):
    """Longer than llama_model_params, which is returned and passed in memory, so its fields need not be spelt out."""

    _fields_ = (("bytes", ctypes.c_char * 256),)


def complaint(library: ctypes.CDLL, architecture: str, keys: Keys) -> str:
    """What the loader logs. It runs in a child, since it aborts on some values."""
    with tempfile.NamedTemporaryFile() as file, tempfile.TemporaryFile() as log:
        named = {key.replace("{arch}", architecture): value for key, value in keys.items()}
        file.write(header_bytes({"general.architecture": Value("string", architecture), **named}, [], 3, False))
        file.flush()
        if not (child := os.fork()):
            os.dup2(log.fileno(), 2)
            library.llama_model_load_from_file(file.name.encode(), library.llama_model_default_params())
            os._exit(0)
        os.waitpid(child, 0)
        log.seek(0)
        return log.read().decode(errors="replace").replace(f" {architecture}.", " {arch}.")


def settled(library: ctypes.CDLL, architecture: str, keys: Keys) -> tuple[Keys, Keys]:
    """The keys once the loader has no more to say of their presence or types, and those that it spoke of."""
    keys, read = dict(keys), Keys()
    while True:
        text = complaint(library, architecture, keys)
        if found := re.search(r"key (\{arch\}\S+) has wrong type \w+ but expected type (\w+)", text):
            key, value = found[1], Value("uint32", 0) if ZERO.search(found[1]) else PLAIN[found[2]]
        elif found := re.search(r"(array )?key not found in model: (\{arch\}\S+)", text):
            key, value = found[2], Value("int32[]", [1] * 4) if found[1] or found[2] in keys else UNREAD
        elif found := re.search(r"key (\{arch\}\S+) has wrong array length; expected (\d+)", text):
            key, value = found[1], Value("int32[]", [1] * int(found[2]))
        else:
            return keys, read
        if keys.get(key) == value:
            return keys, read
        keys[key] = read[key] = value


def is_missed(library: ctypes.CDLL, architecture: str, keys: Keys, key: str) -> bool:
    others = {other: value for other, value in keys.items() if other != key}
    return f"not found in model: {key}\n" in complaint(library, architecture, others)


def short(key: str) -> str:
    return key.removeprefix("{arch}.")


def main(path: str, build: str) -> None:
    os.environ["GGML_NO_BACKTRACE"] = "1"
    library = ctypes.CDLL(path)
    library.llama_model_default_params.restype = Parameters
    unread = dict.fromkeys(KEYS, UNREAD)
    first, *others = (settled(library, architecture, unread)[1] for architecture in UNALIKE)
    common = {key: value for key, value in first.items() if all(key in other for other in others)}
    types = {short(key): {value.type} for key, value in common.items()}
    required, optional = {}, {"*": set(types)}
    for architecture in sorted(gguf.MODEL_ARCH_NAMES.values()):
        if not (least := settled(library, architecture, {})[0]):
            continue
        most, read = settled(library, architecture, unread | common | least | OTHER_DEPTH)
        for key, value in (least | read).items():
            types.setdefault(short(key), set()).add(value.type)
        required[architecture] = [short(key) for key in least if is_missed(library, architecture, most, key)]
        optional[architecture] = set(map(short, least | read)).difference(required[architecture], optional["*"])
    sections = {
        "types": {key: min(each) for key, each in sorted(types.items()) if len(each) == 1},
        "required": {name: " ".join(keys) for name, keys in required.items()},
        "optional": {name: " ".join(sorted(keys)) for name, keys in optional.items() if keys},
    }
    lines = [f' "build": {int(build)}']
    for title, rows in sections.items():
        body = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items())
        lines.append(f' "{title}": {{\n{body}\n }}')
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
