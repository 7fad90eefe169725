- id: ckpt-inspector
  name: check checkpoints
  description: Fails on a checkpoint that is damaged or will not load. Runs no code from it.
  entry: ckpt-inspector check
  language: python
  additional_dependencies: [onnx>=1.19, onnxruntime>=1.20, h5py>=3.11]
  # Endings that other programs use too, such as .bin, .pb, .h5 and .npz, count only under a checkpoint's usual name.
  files: |
    (?xi)(
      \.(safetensors|pt|pth|ckpt|onnx|gguf|keras|params|weights\.h5)
      | -symbol\.json
      | \.(safetensors|bin)\.index\.json
      | (\.ckpt[^/]*|(^|/)variables)\.(index|meta|data-\d+-of-\d+)
      | (^|/)(saved_model\.pb|(diffusion_pytorch|pytorch|adapter)_model[^/]*\.bin)
    )$
  require_serial: true # so that the files of one checkpoint meet in one call, and count once
