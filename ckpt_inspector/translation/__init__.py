"""The export to ONNX, as far as it knows no framework.

A format lowers each of its nodes with an `Emitter`, raises `Refusal` where it cannot, and gathers the result in a
`Translated`. That says what stands in the way, and `export` makes the files and their check from it.
"""
