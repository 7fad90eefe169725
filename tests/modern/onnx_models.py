"""Small ONNX models from text, and their outputs in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import ckpt_inspector as ci


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def opened(folder, text, opset=17, ir=8, external=False, **weights):
    header = f'<ir_version: {ir}, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, value in weights.items():
        model.graph.initializer.append(proto := onnx.numpy_helper.from_array(np.asarray(value), name))
        if ir < 4:
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, proto.data_type, proto.dims))
    onnx.save(model, folder / "m.onnx", save_as_external_data=external, location="m.data", size_threshold=128)
    return ci.load(folder / "m.onnx")


def exported(ckpt, folder):
    ckpt.export(folder)
    (path,) = folder.glob("*.onnx")
    onnx.checker.check_model(path, full_check=True)
    return path


def outputs(path, **feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options).run(None, feeds)


def changes(ckpt):
    return " ".join(ckpt.history[-1].changes)
