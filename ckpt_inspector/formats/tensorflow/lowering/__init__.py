"""Lowers a TensorFlow graph to ONNX. A file of `operators` holds one family of lowerings.

`table` says how one is declared and `node` what it can see. `scope` walks a graph or a function from its outputs, and
`facts` knows the shapes and the small values of what was emitted.
"""
