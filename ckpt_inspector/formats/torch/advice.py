"""Calls of PyTorch, Lightning and their optimizers that fail whatever the file holds."""

from ...core.advice import advice
from ...core.rules import Symptom

_INTO_THE_MODEL = "model = Net()  # your class\nmodel.load_state_dict(state_dict)\nmodel.eval()\n"

USED_AS_MODEL = Symptom(
    r"'(?:collections\.)?(?:OrderedDict|dict)' object (?:is not callable|has no attribute "
    r"'(?:eval|train|to|cuda|cpu|half|float|parameters|named_parameters|state_dict|load_state_dict|predict|module)')",
    "AttributeError: 'collections.OrderedDict' object has no attribute 'eval'",
)
OTHER_GROUPS = Symptom(
    r"has a different number of parameter groups|parameter group that doesn't match the size of optimizer's group",
    "ValueError: loaded state dict has a different number of parameter groups",
)

OTHER_SLOT_SHAPES = Symptom(
    r"optim[/\\]\w+\.py.{0,600}?(?:must match the size of tensor|doesn't match the broadcast shape)",
    "torch/optim/adam.py in _single_tensor_adam RuntimeError: The size of tensor a (5) must match the size of tensor b",
)

ADVICE = (
    advice(
        "other-slot-shapes",
        "call",
        "The optimizer was given the state of parameters with other shapes, which loading does not check. If the model "
        "has grown, apply resize to the checkpoint, and the state follows. Otherwise give the optimizer its parameters "
        "in the order that they had, or start a new one.",
        OTHER_SLOT_SHAPES,
    ),
    advice(
        "lightning-finished",
        "call",
        "max_epochs counts from the start of the first run, and the checkpoint is past it. Raise it, or start a new "
        "run from load_from_checkpoint, with no ckpt_path.",
        Symptom(
            r"You restored a checkpoint with current_epoch=\d+, but you have set Trainer\(max_epochs",
            "MisconfigurationException: You restored a checkpoint with current_epoch=2, but you have set "
            "Trainer(max_epochs=1).",
        ),
    ),
    advice(
        "lightning-no-best",
        "call",
        "A new Trainer does not know which checkpoint was the best. Give ckpt_path the file's path; the last "
        "checkpoint has it in its metadata, as best_model_path.",
        Symptom(
            r'ckpt_path="best"\)` is set but `ModelCheckpoint` is not configured|found no path for the best weights',
            'ValueError: `.test(ckpt_path="best")` is set but `ModelCheckpoint` is not configured.',
        ),
    ),
    advice(
        "other-parameter-groups",
        "call",
        "The optimizer has other parameters or groups than the one whose state was saved, as after a layer was frozen "
        "or added. Build it as it was then, or load only the weights and start a new optimizer.",
        OTHER_GROUPS,
    ),
    advice(
        "weights-are-no-model",
        "call",
        "What was loaded is a dictionary of weights, not a model. Build the model, and load them into it.",
        USED_AS_MODEL,
        snippet=_INTO_THE_MODEL,
    ),
    advice(
        "result-is-no-model",
        "call",
        "load_state_dict changes the model in place, and returns only the keys that did not fit. Do not assign that.",
        Symptom(
            r"'_IncompatibleKeys' object (?:has no attribute|is not callable)",
            "AttributeError: '_IncompatibleKeys' object has no attribute 'eval'",
        ),
        snippet=_INTO_THE_MODEL,
    ),
    advice(
        "path-is-no-state-dict",
        "call",
        "load_state_dict takes what the loader returns, not the path.",
        Symptom(
            r"state_dict to be dict-like, got <class '(?:str|pathlib\.[\w.]+)'>"
            r"|in load_state_dict .{0,300}?'(?:str|\w+Path)' object has no attribute 'copy'",
            "TypeError: Expected state_dict to be dict-like, got <class 'str'>.",
        ),
        snippet="model.load_state_dict(torch.load(PATH, map_location='cpu'))\n",
    ),
    advice(
        "arrays-are-no-tensors",
        "call",
        "load_state_dict takes PyTorch's tensors, and was given NumPy's arrays.",
        Symptom(
            r"Tensor-like object from checkpoint but received <class 'numpy",
            "expected torch.Tensor or Tensor-like object from checkpoint but received <class 'numpy.ndarray'>",
        ),
        snippet="model.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})\n",
    ),
    advice(
        "torch-load-arguments",
        "call",
        "torch.load takes a path, or a file opened with 'rb'; bytes go into io.BytesIO first. map_location is a "
        "device such as 'cpu' or 'cuda:0'. mmap=True needs the zip format of 1.6, and weights_only PyTorch 1.13.",
        Symptom(
            r"You can only torch\.load from a file that is seekable|don't know how to restore data location"
            r"|mmap can only be used with files saved with|'weights_only' is an invalid keyword argument"
            r"|in _is_zipfile .{0,600}?codec can't decode byte",
            "AttributeError: 'bytes' object has no attribute 'seek'. You can only torch.load from a file that is "
            "seekable.",
        ),
        snippet="torch.load(PATH, map_location='cpu')\n",
    ),
    advice(
        "not-plain-pickle",
        "call",
        "pickle.load and numpy.load cannot read what torch.save wrote, whose values lie outside the pickle.",
        Symptom(
            r"no persistent_load function was specified",
            "UnpicklingError: A load persistent id instruction was encountered, but no persistent_load function was "
            "specified.",
        ),
        snippet="torch.load(PATH, map_location='cpu')\n",
    ),
    advice(
        "other-input-type",
        "call",
        "The model has loaded, and its input is of another type, or on another device, than its weights.",
        Symptom(
            r"mat1 and mat2 must have the same dtype|Input type \([^)]*\) and (?:weight|bias) type"
            r"|Expected all tensors to be on the same device|expected scalar type \w+ but found",
            "RuntimeError: mat1 and mat2 must have the same dtype, but got Float and Half",
        ),
        snippet="weight = next(model.parameters())\nmodel(x.to(weight.device, weight.dtype))\n",
        is_broad=True,
    ),
    advice(
        "other-input-shape",
        "call",
        "The model has loaded, and one of its layers was given an input of another size than its weight takes. Check "
        "the input's size, its channels and the order of its axes.",
        Symptom(
            r"mat1 and mat2 shapes cannot be multiplied|to have \d+ channels, but got \d+ channels instead",
            "RuntimeError: mat1 and mat2 shapes cannot be multiplied (1x5 and 3x4)",
        ),
        is_broad=True,
    ),
    advice(
        "model-on-meta",
        "call",
        "The model was built on the meta device, where load_state_dict copies nothing unless it is told to assign.",
        Symptom(
            r"copying from a non-meta parameter in the checkpoint to a meta parameter|Please use torch\.nn\.Module\."
            r"to_empty\(\)",
            "copying from a non-meta parameter in the checkpoint to a meta parameter in the current model",
        ),
        snippet="model.load_state_dict(state_dict, assign=True)\n",
        is_broad=True,
    ),
    advice(
        "lightning-call",
        "call",
        "Lightning's load_from_checkpoint is called on the class, and returns a new model. The arguments of __init__ "
        "that save_hyperparameters() did not store must be given to it.",
        Symptom(
            r"load_from_checkpoint` cannot be called on an instance"
            r"|in (?:load_from_checkpoint|_load_state)\b.{0,2000}?__init__\(\) missing \d+ required",
            "TypeError: The classmethod `Net.load_from_checkpoint` cannot be called on an instance.",
        ),
        snippet="model = Net.load_from_checkpoint(PATH, **arguments)\n",
    ),
)
