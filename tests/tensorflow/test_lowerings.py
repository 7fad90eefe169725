"""Lowered operators, run in ONNX Runtime, give what real TensorFlow gave. See operator_cases."""

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.tensorflow.operator_cases import cases, families, read_record

onnxruntime = pytest.importorskip("onnxruntime")


def check(case, record, folder):
    fed = {name: pair for name, pair in case.seeded().items() if not pair[0].stored}
    fixed = {name: leaf.shape for name, (leaf, _) in fed.items()}
    opened = {
        name: tuple(None if axis in leaf.open else size for axis, size in enumerate(leaf.shape))
        for name, (leaf, _) in fed.items()
    }
    (folder / "case.pb").write_bytes(bytes.fromhex(record["graph"]))
    ckpt = ci.load(folder / "case.pb")
    if case.refused:
        with pytest.raises(ci.CheckpointError, match=case.refused):
            ckpt.export(folder / "case.onnx", inputs=fixed, outputs=["node"], overwrite=True)
        return
    wanted = [np.array(output["values"], output["dtype"]).reshape(output["shape"]) for output in record["outputs"]]
    outputs = [f"node:{n}" for n in range(len(wanted))]
    for inputs in [fixed] if opened == fixed else [fixed, opened]:
        ckpt.export(folder / "case.onnx", inputs=inputs, outputs=outputs, overwrite=True)
        session = onnxruntime.InferenceSession(folder / "case.onnx")
        results = session.run(None, {value.name: fed[value.name][1] for value in session.get_inputs()})
        for result, want in zip(results, wanted, strict=True):
            np.testing.assert_allclose(result, want, rtol=case.tolerance, atol=case.tolerance, strict=True)


@pytest.mark.parametrize("family", families())
def test_cases_give_what_tensorflow_gave(family, tmp_path):
    records, faults = read_record(family), []
    assert records.keys() == set(map(repr, cases(family))), "run scripts/record_tensorflow_cases.py"
    for case in cases(family):
        try:
            check(case, records[repr(case)], tmp_path)
        except (Exception, pytest.fail.Exception) as error:
            faults.append(f"{case}: {type(error).__name__} {' '.join(str(error).split())[:300]}")
    assert not faults, f"{len(faults)} differ:\n" + "\n".join(faults)
