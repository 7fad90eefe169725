"""Seeded changes to a file's bytes. Some keep its JSON valid or its checksums right, to reach what lies behind."""

import io
import json
import re
import zipfile
from contextlib import suppress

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
)


def mutated(data, random):
    if random.random() < 0.6:
        with suppress(ValueError, zipfile.BadZipFile):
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
        chosen = random.choice((infos[0], random.choice(infos))) if infos else None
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
