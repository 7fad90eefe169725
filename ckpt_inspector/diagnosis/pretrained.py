"""What Transformers and Diffusers say when `from_pretrained` is given something else than a model's folder."""

from ..core.advice import advice
from ..core.rules import Symptom

ADVICE = (
    advice(
        "not-a-model-folder",
        "call",
        "from_pretrained takes a folder with a config, or the name of a model on the Hub. It reads a bare file as "
        "the config, and takes a path that does not exist for such a name. Give it the folder, or build the model "
        "from its config and load the weights into it. Diffusers opens a whole pipeline in one file with "
        "from_single_file.",
        Symptom(
            r"config file at '[^']*\.(?:safetensors|bin|pt|pth|ckpt|gguf|h5|onnx)' is not a valid JSON file"
            r"|is not a local folder (?:and is not|or) a valid|Repo id must (?:be in the form|use alphanumeric)"
            r"|Incorrect path_or_model_id|is neither a valid local path nor a valid repo id"
            r"|Can't load (?:the configuration of|config for) '|Cannot load model \S+\.(?:safetensors|ckpt|bin|pth?): ",
            "OSError: It looks like the config file at 'model.safetensors' is not a valid JSON file.",
        ),
        Symptom(
            r"does not appear to have a file named (?:config|model_index)\.json|no file named model_index\.json",
            "OSError: out does not appear to have a file named config.json.",
        ),
        snippet=(
            "model = AutoModel.from_pretrained(FOLDER)  # with config.json, and the weights as model.safetensors\n"
            "pipeline = StableDiffusionPipeline.from_single_file(PATH)  # Diffusers\n"
        ),
    ),
    advice(
        "component-not-in-file",
        "call",
        "from_single_file found no weights for one of the pipeline's components, as when the file holds only the "
        "denoiser or an adapter. Load that component from elsewhere, and pass it in.",
        Symptom(
            r"Weights for this component appear to be missing in the checkpoint",
            "Failed to load CLIPTextModel. Weights for this component appear to be missing in the checkpoint.",
        ),
        snippet="pipeline = Pipeline.from_single_file(PATH, text_encoder=CLIPTextModel.from_pretrained(FOLDER))\n",
    ),
    advice(
        "library-too-old",
        "environment",
        "The installed Transformers does not know this architecture, or refuses to unpickle weights with a PyTorch "
        "before 2.6. Upgrade it. Weights that are converted to safetensors load with any PyTorch.",
        Symptom(
            r"but Transformers does not recognize this architecture|require users to upgrade torch to at least v2\.6",
            "ValueError: The checkpoint you are trying to load has model type `x` but Transformers does not recognize "
            "this architecture.",
        ),
        snippet="# pip install --upgrade transformers torch\n",
    ),
    advice(
        "hub-unreachable",
        "environment",
        "The library asked the Hub for a file, and had no connection or no access. Give it a local folder.",
        Symptom(
            r"We couldn't connect to '[^']*' to load|trying to access a gated repo",
            "OSError: You are trying to access a gated repo.",
        ),
        snippet="model = AutoModel.from_pretrained(FOLDER, local_files_only=True)\n",
    ),
)
