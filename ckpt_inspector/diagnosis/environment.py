"""Errors of the machine, the installed packages or the path, which any framework gives for any file."""

from ..core.advice import advice
from ..core.rules import Symptom

ADVICE = (
    advice(
        "numpy-too-new",
        "environment",
        "The code uses a name that NumPy has removed: np.bool, np.int, np.float and np.object went in 1.24, and more "
        "in 2.0. MXNet 1.9 and TensorFlow up to 2.4 cannot be imported beside those releases. Install an older NumPy, "
        "or export the model from here, which needs no framework.",
        Symptom(
            r"module '?numpy'? has no attribute '(?:bool8?|int|float|object|str|complex|long|typeDict|asscalar)'"
            r"|`np\.\w+` was removed in the NumPy 2",
            "AttributeError: module 'numpy' has no attribute 'bool'.",
        ),
        snippet="# pip install 'numpy<1.24'   (which needs Python 3.11 or older)\n",
    ),
    advice(
        "numpy-mismatch",
        "environment",
        "A package was built, or a pickle written, for another major release of NumPy than the one installed. For "
        "a package built for NumPy 1, install numpy<2 or upgrade the package. A pickle that asks for numpy._core "
        "needs NumPy 1.26.1 or later.",
        Symptom(
            r"compiled using NumPy 1\.x cannot be run|numpy\.(?:dtype|ndarray|ufunc) size changed|_ARRAY_API not found"
            r"|numpy\._?core\.\w+ failed to import|Numpy is not available|No module named 'numpy\._core",
            "ValueError: numpy.dtype size changed, may indicate binary incompatibility.",
        ),
        snippet="# pip install 'numpy>=1.26.1,<2'\n",
    ),
    advice(
        "protobuf-too-new",
        "environment",
        "The framework's generated code is too old for the installed protobuf, as that of TensorFlow before 2.9 is "
        "for protobuf 4. Install the older protobuf, or a newer framework.",
        Symptom(
            r"Descriptors can ?not (?:not )?be created directly|'(?:MessageFactory|SymbolDatabase)' object has no "
            r"attribute 'GetPrototype'",
            "TypeError: Descriptors cannot be created directly.",
        ),
        snippet="# pip install 'protobuf==3.20.3'\n",
    ),
    advice(
        "protobuf-too-old",
        "environment",
        "The framework's generated code needs a newer protobuf than the one installed.",
        Symptom(
            r"cannot import name '(?:builder|runtime_version)' from 'google\.protobuf|Protobuf Gencode/Runtime",
            "ImportError: cannot import name 'builder' from 'google.protobuf.internal'",
        ),
        snippet="# pip install --upgrade protobuf\n",
    ),
    advice(
        "out-of-memory",
        "environment",
        "There is too little memory. Load onto the CPU first, so that the GPU does not hold the weights twice, and "
        "use a smaller batch. The fixes strip-optimizer and cast make the checkpoint itself smaller.",
        Symptom(
            r"(?:CUDA|HIP|MPS backend|CUDA error:|cudaMalloc(?: retry)? failed:) out of memory|OutOfMemoryError"
            r"|\bMemoryError\b|OOM when allocating|(?:can't|[Cc]annot|[Ff]ailed to) allocate memory|std::bad_alloc"
            r"|DefaultCPUAllocator: not enough memory|paging file is too small|CUDA_ERROR_OUT_OF_MEMORY"
            r"|(?:unable|failed) to allocate \w+ buffer",
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.",
        ),
    ),
    advice(
        "no-gpu",
        "environment",
        "The code asks for a GPU that this machine, its driver or this build of the framework does not offer. Run on "
        "the CPU, or install the build that matches the machine's CUDA.",
        Symptom(
            r"not compiled with CUDA enabled|Found no NVIDIA driver|No CUDA GPUs are available|no CUDA-capable device"
            r"|CUDA driver version is insufficient|NVIDIA driver on your system is too old|invalid device ordinal"
            r"|no kernel image is available|GPU is not enabled|[Cc]ompile with USE_CUDA=1"
            r"|lib(?:cuda|cudart|cudnn|cublas|cublasLt|nccl|cusolver|cufft|curand)\.so[.\d]*: cannot open shared"
            r"|Attempting to deserialize object on (?:a )?CUDA device",
            "AssertionError: Torch not compiled with CUDA enabled",
        ),
        snippet=(
            "torch.load(PATH, map_location='cpu')  # PyTorch; and leave out .cuda()\n"
            "net.load_parameters(PATH, ctx=mx.cpu())  # MXNet\n"
        ),
    ),
    advice(
        "native-library",
        "environment",
        "A compiled library that the framework needs is absent, or was built for another release. Install the "
        "framework and its extensions anew, together, in a fresh environment.",
        Symptom(
            r"cannot open shared object file|DLL load failed|undefined symbol: |GLIBC(?:XX)?_[\d.]+' not found"
            r"|operator torchvision::nms does not exist",
            "OSError: libquadmath.so.0: cannot open shared object file: No such file or directory",
        ),
        is_broad=True,
    ),
    advice(
        "missing-module",
        "environment",
        "The code imports a module that this Python does not have. Install it with the same Python that runs the "
        "code, or put its folder on sys.path. If it is part of a package, that package is of another release.",
        Symptom(r"No module named '?[\w.]+", "ModuleNotFoundError: No module named 'mxnet'"),
        snippet="import sys; print(sys.executable)  # then: THAT_PYTHON -m pip install THE_PACKAGE\n",
        is_broad=True,
    ),
    advice(
        "not-a-file",
        "call",
        "The loader was given a folder where it takes a file, or a file that this user may not read. Windows says "
        "Permission denied for both.",
        Symptom(
            r"Is a directory|No such device \(os error 19\)|\[Errno 13\] Permission denied|\S+ is a directory",
            "IsADirectoryError: [Errno 21] Is a directory: 'checkpoints'",
        ),
        is_broad=True,
    ),
    advice(
        "wrong-path",
        "call",
        "There is no file at the path that the error names. A relative path starts at the working directory, no "
        "loader expands ~, and a backslash in a Windows path needs a raw string. If it names another file than the "
        "checkpoint, that one has to be copied too.",
        Symptom(
            r"No such file or directory|No file or directory found at|The provided filename .{1,500}? does not exist"
            r"|NO_SUCHFILE|File not found: filepath=|The system cannot find the (?:file|path)|Model path does not exist"
            r"|failed to open GGUF file",
            "FileNotFoundError: [Errno 2] No such file or directory: 'model.pt'",
        ),
        snippet="from pathlib import Path\nprint(Path.cwd(), Path(PATH).expanduser().resolve().exists())\n",
        is_broad=True,
    ),
)
