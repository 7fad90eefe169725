"""PyTorch source from an ONNX graph whose weights are lazy. `module.write_module` is the way in.

`walking` hands each node to `folding`, `sizes`, `idioms` or its writer in `operators/`, for a Python expression.
Until `tidying` and `variables` have made those into the body of `forward`, every name in them is a placeholder, so no
text of the file is ever parsed as code. `members` has what `__init__` declares.
"""
