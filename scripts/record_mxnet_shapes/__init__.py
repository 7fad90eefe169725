"""Record what real MXNet infers for single operators, for tests/mxnet/test_shape_rules.py.

    python -m scripts.record_mxnet_shapes PYTHON_WITH_1.9 PYTHON_WITH_2.0 [FAMILY...]

Each module in families/ has a function `cases(rng)`, and gets one file in tests/fixtures/mxnet-shape-rules/.
"""
