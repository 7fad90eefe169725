"""Seeded changes to a file's bytes. Some keep its syntax valid or its checksums right, to reach what lies behind."""

import io
import json
import pickletools
import re
import zipfile
from contextlib import suppress
from itertools import pairwise

import h5py

from ckpt_inspector.wire.protobuf import read_varint, varint

_NUMBERS = (
    0,
    1,
    2,
    7,
    33,
    65,
    127,
    128,
    255,
    1 << 15,
    1 << 24,
    (1 << 31) - 1,
    1 << 31,
    1 << 40,
    1 << 62,
    (1 << 63) - 1,
    -1,
    -2,
)
_VALUES = (
    *_NUMBERS,
    1 << 200,
    None,
    True,
    1.5,
    float("inf"),
    float("nan"),
    "",
    "-1",
    "0",
    "9" * 30,
    "(0,)",
    "(-3, 9999999999)",
    "nan",
    "../x",
    "\ud800",
    [],
    [[]],
    [None],
    {},
    {"": 0},
    {"": {}},
    [{}],
    ["a"],
    "(",
    "\0",
    "²",
)


def mutated(data, random):
    if random.random() < 0.8:
        with suppress(ValueError, IndexError, zipfile.BadZipFile):
            if data.startswith(b"\x89HDF"):
                return _inside_hdf5(data, random)
            if data.startswith(b"\x80"):
                return _inside_pickle(data, random)
            if data.startswith((b"\x08", b"\n")):
                return _inside_protobuf(data, random)
            if data.startswith(b"\x93NUMPY"):
                return _inside_npy(data, random)
            if data.startswith(b"PK"):
                return _inside_zip(data, random)
            if data.startswith(b"{"):
                return _inside_json(data, random)
            if data[8:10] == b'{"':  # safetensors
                end = 8 + int.from_bytes(data[:8], "little")
                header = _inside_json(data[8:end], random)
                return len(header).to_bytes(8, "little") + header + data[end:]
    changed = bytearray(data)
    for _ in range(random.choice((1, 1, 1, 2, 4, 16))):
        random.choice(_CHANGES)(changed, _position(len(changed), random), random)
    return bytes(changed)


def _position(size, random):
    """Headers lie at the ends more often than not."""
    near = random.randrange(min(size, random.choice((64, 512, 4096))) + 1)
    return random.choice((near, size - near, random.randrange(size + 1)))


def _flip(data, at, random):
    data[at : at + 1] = [byte ^ 1 << random.randrange(8) for byte in data[at : at + 1]]


def _overwrite(data, at, random):
    count = random.choice((1, 1, 2, 8))
    data[at : at + count] = random.randbytes(count)


def _number(data, at, random):
    width = random.choice((1, 2, 4, 8))
    at -= at % random.choice((1, 4))
    data[at : at + width] = (random.choice(_NUMBERS) % (1 << 8 * width)).to_bytes(width, "little")


def _digits(data, at, random):
    if found := re.compile(rb"\d+").search(bytes(data), at):
        data[found.start() : found.end()] = str(random.choice(_NUMBERS)).encode()


def _cut(data, at, random):
    del data[at : at + random.choice((1, 8, 200, len(data)))]


def _repeat(data, at, random):
    start = random.randrange(len(data) + 1)
    data[at:at] = data[start : start + random.choice((1, 8, 200))]


_CHANGES = (_flip, _flip, _overwrite, _overwrite, _number, _number, _digits, _cut, _repeat)


def _inside_zip(data, random):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        infos = old.infolist()
        main = next((info for info in infos if info.filename == "config.json"), infos[0])
        chosen = random.choice((main, main, random.choice(infos)))
        for info in infos:
            new.writestr(
                info.filename, mutated(old.read(info), random) if info is chosen else old.read(info), info.compress_type
            )
    return out.getvalue()


def _inside_json(data, random):
    document = json.loads(data, strict=False)
    for _ in range(random.choice((1, 1, 3))):
        places = list(_places(document))
        if not places:
            break
        holder, key = random.choice(places)
        other_holder, other_key = random.choice(places)
        holder[key] = json.loads(json.dumps(random.choice((random.choice(_VALUES), other_holder[other_key]))))
        if random.random() < 0.15:
            del holder[key]
    return json.dumps(document).encode()


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _inside_hdf5(data, random):
    """Keras keeps its JSON in attributes."""
    with h5py.File(out := io.BytesIO(data), "r+") as file:
        name = random.choice([name for name in ("model_config",) * 3 + ("training_config",) if name in file.attrs])
        file.attrs[name] = _inside_json(file.attrs[name], random).decode()
    return out.getvalue()


def _inside_npy(data, random):
    end = 10 + int.from_bytes(data[8:10], "little")
    found = random.choice(list(re.finditer(rb"'[^']*'|\d+|\(.*\)|False", header := data[10:end])))
    value = random.choice((*_VALUES, "|O", "<U0", "|V4", ">c8", "<M8[s]", [("a", "<f4")], (), (1 << 40,)))
    header = header[: found.start()] + ascii(value).encode() + header[found.end() :]
    return data[:8] + len(header).to_bytes(2, "little") + header + data[end:]


_PICKLED_LEAVES = re.compile("BININT|LONG1|BINFLOAT|.*UNICODE|NONE|NEW(TRUE|FALSE)|EMPTY_TUPLE|.*BINGET|GLOBAL")
_PICKLED = (b"N", b"\x88", b")", b"]", b"}", b"X\0\0\0\0", b"G\x7f\xf8\0\0\0\0\0\0", b"]Na", b"K\1\x85", b"}NNs")


def _inside_pickle(data, random):
    """One value becomes another, so the stack keeps its depth."""
    codes = list(pickletools.genops(data))
    leaves = [(at, end) for (code, _, at), (_, _, end) in pairwise(codes) if _PICKLED_LEAVES.match(code.name)]
    (start, stop), other = random.choice(leaves), slice(*random.choice(leaves))
    value = random.choice((b"I%d\n" % random.choice(_NUMBERS), random.choice(_PICKLED), data[other]))
    changed = data[:start] + value + data[stop:]
    if codes[1][0].name == "FRAME" and start < 11 + codes[1][1]:
        return changed[:3] + (codes[1][1] + len(changed) - len(data)).to_bytes(8, "little") + changed[11:]
    return changed


def _inside_protobuf(data, random):
    """A field goes, doubles or gets another value, and the lengths around it follow. It needs no schema."""
    message = _fields(data)
    for _ in range(random.choice((1, 1, 3))):
        places = list(_field_places(message))
        path = random.choice(random.choice((list(dict.fromkeys(p for p, _, _ in places)), [p for p, _, _ in places])))
        alike = [(holder, at) for other, holder, at in places if other == path]
        (holder, at), (other_holder, other_at) = random.choice(alike), random.choice(alike)
        tag, value = holder[at]
        if isinstance(value, int):
            new = random.choice((value + 1, value - 1, random.randrange(24), random.choice(_NUMBERS))) % (1 << 64)
        elif isinstance(value, bytes):
            new = bytearray(value)
            random.choice(_CHANGES if tag & 7 == 2 else (_flip,))(new, random.randrange(len(new) or 1), random)
            new = bytes(new)
        else:
            new = []
        swapped = _fields(_serialized([other_holder[other_at]]))
        holder[at : at + 1] = random.choice(
            ([], _fields(_serialized([holder[at]] * 2)), [(tag, new)], [(tag, new)], swapped, swapped)
        )
    return _serialized(message)


def _fields(data):
    """Pairs of a tag and a number, bytes or more fields. Raises IndexError if `data` is no message."""
    fields, at = [], 0
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag < 8 or tag & 7 not in (0, 1, 2, 5):
            raise IndexError(at)
        value, at = read_varint(data, at) if tag & 7 in (0, 2) else (8 if tag & 7 == 1 else 4, at)
        if tag & 7:
            value, at = data[at : at + value], at + value
        if at > len(data):
            raise IndexError(at)
        if tag & 7 == 2 and not re.fullmatch(rb"[ -~]*", value):
            with suppress(IndexError):
                value = inner if _serialized(inner := _fields(value)) == value else value
        fields.append((tag, value))
    return fields


def _serialized(fields):
    parts = []
    for tag, value in fields:
        body = varint(value) if isinstance(value, int) else value if isinstance(value, bytes) else _serialized(value)
        parts += varint(tag), varint(len(body)) if tag & 7 == 2 else b"", body
    return b"".join(parts)


def _field_places(fields, path=()):
    for at, (tag, value) in enumerate(fields):
        yield (*path, tag), fields, at
        if isinstance(value, list):
            yield from _field_places(value, (*path, tag))
