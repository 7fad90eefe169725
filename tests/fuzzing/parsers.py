"""The parsers to fuzz: for each, fixtures to start from, as CASE/PATTERN. An input takes the place of such a file."""

import gzip
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import ckpt_inspector as ci
from tests.fuzzing.exercise import exercise
from tests.support import FIXTURES

PARSERS = {
    "mxnet-params": (
        "mxnet/v[123]-*/*.params",
        "mxnet/v[123]-*/*.nd",
        "mxnet/sparse-linear/*.params",
        "mxnet/legacy-module/*.params",
    ),
    "mxnet-symbol": ("mxnet/*/*-symbol.json",),
    "mxnet-states": ("mxnet/*states-*/*.states",),
    "zip-and-npy": ("mxnet/npz-*/*.params", "tensorflow/*npz*/*.npz"),
    "tf-table": ("tensorflow/tf*/*.index", "tensorflow/tf1_v1_single_file/model.ckpt"),
    "tf-graph": (
        "tensorflow/tf1_[rs]*/*.meta",
        "tensorflow/frozen_*/*.pb*",
        "tensorflow/segmenter/*.pb",
        "tensorflow/held/*.pb",
        "tensorflow/keras3-export/saved_model.pb",
        "tensorflow/savedmodel_tf1/*/saved_model.pb",
        "tensorflow/tf1_st*/checkpoint",
    ),
    "tvm-params": ("tvm/*/*.params",),
    "tvm-json": ("tvm/*/*.json",),
    "safetensors": ("safetensors/*/*.safetensors*",),
    "model-folder": ("folders/*/**/*.json",),
    "adapter": ("adapters/*/adapter/*", "adapters/*/base/config.json"),
    "trainer-state": ("trainer/*/*state*", "trainer/*/*.pt", "trainer/*/*.bin"),
    "deepspeed": ("deepspeed/*/*/*.pt", "deepspeed/stage3/latest"),
    "keras-zip": ("keras/*/*.keras",),
    "data-npz": ("data/*/data.npz",),
    "torch-pickle": ("torch/*/*.pt",),
    "torch-dcp": ("dcp/*/*.metadata", "dcp/fsdp2/*.distcp"),
    "gguf": ("gguf/*/*.gguf",),
    "onnx": ("onnx/*/*.onnx",),
    "hdf5": ("keras/*/*.h5", "tensorflow/tl2_hdf5/*.h*5"),
    "archive-and-recipe": ("mxnet/module-sagemaker-tar/*.tar.gz",),
}
CORPORA = (FIXTURES, Path(__file__).with_name("seeds"))
_ANSWERS = ("expected.json", "reference.json", "intact.json")
_LARGEST_SEED = 100_000


def seeds(parser):
    """The fixtures come first, since an input in found/ names its seed by position."""
    found = [f for corpus in CORPORA for f in sorted(f for pattern in PARSERS[parser] for f in corpus.glob(pattern))]
    return [file for file in found if file.name not in _ANSWERS and file.stat().st_size <= _LARGEST_SEED]


class Harness:
    """An input's first byte picks the fixture whose file it replaces, so that its companions are there too."""

    def __init__(self, parser, scratch):
        self._is_recipe_too = parser == "archive-and-recipe"
        self._opens_the_folder = parser in ("model-folder", "adapter", "trainer-state", "deepspeed", "data-npz")
        self._places, self._scratch = [], scratch
        for number, seed in enumerate(seeds(parser)):
            corpus = next(corpus for corpus in CORPORA if seed.is_relative_to(corpus))
            case = corpus.joinpath(*seed.relative_to(corpus).parts[:2])
            shutil.copytree(case, scratch / str(number), ignore=shutil.ignore_patterns(*_ANSWERS))
            self._places.append((seed, scratch / str(number) / seed.relative_to(case)))

    def inputs(self):
        """The seeds. Where a checksum or a compression guards a parser, also what lies behind it."""
        for number, (seed, _) in enumerate(self._places):
            yield bytes([number]) + (data := seed.read_bytes())
            if seed.suffix == ".pt" and data.startswith(b"PK"):
                with zipfile.ZipFile(seed) as archive:
                    yield bytes([number]) + archive.read(archive.namelist()[0])
            if seed.suffix == ".gz":
                yield bytes([number]) + gzip.decompress(data)
                yield (
                    bytes([number])
                    + ci.load(seed)
                    .apply("np-shape", on=True)
                    .apply("rename", pattern="fc", to="f")
                    .recipe.to_json()
                    .encode()
                )

    def file_of(self, data):
        """Where this input is written."""
        return self._places[data[0] % len(self._places)][1]

    def __call__(self, data):
        if not data:
            return "refused"
        number, data = data[0] % len(self._places), data[1:]
        seed, file = self._places[number]
        file.write_bytes(data)
        if seed.suffix == ".pt" and zipfile.is_zipfile(seed) and not data.startswith(b"PK"):
            with zipfile.ZipFile(seed) as old, zipfile.ZipFile(file, "w") as new:
                for position, name in enumerate(old.namelist()):
                    new.writestr(name, old.read(name) if position else data)
        if self._is_recipe_too and data.startswith(b"{"):
            with suppress(ci.CheckpointError):
                ci.load(seed).apply(ci.Recipe.load(file))
                return "opened"
            return "refused"
        return exercise(self._scratch / str(number) if self._opens_the_folder else file)
