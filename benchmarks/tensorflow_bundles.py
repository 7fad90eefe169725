"""List and rename a bundle of 2 GiB and one of 50,000 variables. The peer is TensorFlow 2's list_variables."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, faster, framework, measure

# The number of float32 variables, and the shape of each.
BUNDLES = {"2 GiB": (512, (1024, 1024)), "50,000 variables": (50_000, (8, 8))}
RENAME_MIB = 300
LATE_IMPORTS = "pandas, google_crc32c, google.protobuf.descriptor_pb2, google.protobuf.message_factory"


def run(scratch: Path) -> Iterator[Row]:
    for label, (count, shape) in BUNDLES.items():
        prefix = str(scratch / str(count) / "model.ckpt")
        _save(prefix, count, shape)
        yield _listing(label, prefix, times=1 if count == 50_000 else 0.5)
        yield _renaming(label, prefix, scratch / f"{count}-renamed")


def _save(prefix: str, count: int, shape: tuple[int, ...]) -> None:
    setup = (
        "import tensorflow as tf\n"
        f"names = [f'block{{i // 10}}/dense_{{i % 10}}/kernel' for i in range({count})]\n"
        f"slices, values = [''] * {count}, [tf.random.normal({shape}, seed=0)] * {count}"
    )
    work = f"tf.raw_ops.SaveV2(prefix={prefix!r}, tensor_names=names, shape_and_slices=slices, tensors=values)"
    measure(Side(setup, work, "None", framework("tf2")), rounds=1)


def _listing(label: str, prefix: str, times: float) -> Row:
    ours, peer = measure(
        Side(
            setup=f"import {LATE_IMPORTS}, ckpt_inspector as ci",
            work=f"table = ci.load({prefix!r}).table()",
            answer="dict(zip(table['name'], table['shape']))",
        ),
        Side(
            setup="import tensorflow as tf; list_variables = tf.train.list_variables",
            work=f"listed = list_variables({prefix!r})",
            answer="dict(listed)",
            python=framework("tf2"),
        ),
    )
    return faster(f"list, {label}", ours, peer, times=times)


def _renaming(label: str, prefix: str, folder: Path) -> Row:
    work = f"ci.load({prefix!r}).apply('rename', pattern='^block', to='net/block').export({str(folder)!r})"
    (ours,) = measure(Side("import ckpt_inspector as ci", work, "None"), rounds=1)
    figures = f"{ours.peak_mib:,.0f} MiB, {ours.seconds:.1f} s"
    return Row(f"rename, {label}", figures, "", f"under {RENAME_MIB} MiB", ours.peak_mib < RENAME_MIB)
