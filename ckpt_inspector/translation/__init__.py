"""The export to ONNX, as far as it knows no framework.

A format lowers each of its nodes with an `Emitter`, raises `Refusal` where it cannot, and gathers the result in a
`Translated`. From that, `export` makes the files and their check, and `findings` says what stands in the way.
"""
