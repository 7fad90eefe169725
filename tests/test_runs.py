"""Finding the steps of a training run, and judging them."""

import json
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.mxnet.building import write_params
from tests.support import FIXTURES, ROOT, run_in

DIVERGED = ROOT / "notebooks" / "samples" / "diverged"
DCP = FIXTURES / "dcp" / "fsdp2"
MATRIX = np.random.default_rng(0).normal(0, 0.02, (4, 4))
MASK = np.triu(np.full((4, 4), -np.inf), 1)


def save(path, arrays):
    arrays = {name: np.asarray(values, "f4") for name, values in arrays.items()}
    return ci.load(arrays).export(path, format="safetensors" if path.suffix == ".safetensors" else "torch").files[0]


@pytest.fixture(scope="module")
def lay_out(tmp_path_factory):
    """Fills a folder with sound checkpoints of these names."""
    home = tmp_path_factory.mktemp("one")
    files = {suffix: save(home / f"a{suffix}", {"w": MATRIX}) for suffix in (".pt", ".safetensors")}

    def fill(folder, names):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(files.get((folder / name).suffix, files[".pt"]), folder / name)

    return fill


def judged(folder, steps):
    return ci.steps([save(folder / f"s_{n}.safetensors", arrays) for n, arrays in enumerate(steps)])


@pytest.mark.parametrize(
    ("run", "beside"),
    [
        ("model_9.pt model_10.pt", "optimizer_9.pt optimizer_10.pt best.pt"),
        ("ckpt-9.safetensors ckpt-10.safetensors", ""),
        ("checkpoint9.pth checkpoint10.pth", "checkpoint_best.pth"),
        ("epoch=1-step=9.ckpt epoch=1-step=20.ckpt epoch=1-step=20-v1.ckpt epoch=10-step=99.ckpt last.ckpt", ""),
        ("m-epoch=2-val_loss=0.91.ckpt m-epoch=10-val_loss=0.35.ckpt m-epoch=11-val_loss=nan.ckpt", ""),
        ("weights.02-0.91.pt weights.10-0.35.pt", ""),
        ("step_20/model.pt step_100/model.pt", "step_20/optimizer.pt step_100/optimizer.pt"),
        ("iter_20/net_20.pt iter_100/net_100.pt", ""),
        ("checkpoint-2/model.safetensors checkpoint-10/model.safetensors", ""),
        ("logs/version_0/epoch=9.ckpt logs/version_0/epoch=10.ckpt", ""),
    ],
)
def test_a_run_is_found_in_numeric_order_and_its_folder_opens_the_last_step(run, beside, tmp_path, lay_out):
    lay_out(tmp_path, [*run.split(), *beside.split()])
    paths = [str(tmp_path / name) for name in run.split()]
    assert list(ci.load(paths[0]).steps().values()) == paths
    assert [step.path for step in ci.steps(tmp_path)] == paths
    assert list(ci.load(paths[0]).steps(sorted(paths)).values()) == paths
    assert ci.load(tmp_path).path == paths[-1]


@pytest.mark.parametrize(
    "names",
    [
        "rank_0.pt rank_1.pt",
        "consolidated.00.pth consolidated.01.pth",
        "model-00001-of-00002.safetensors model-00002-of-00002.safetensors",
        "resnet18.pt resnet50.pt",
        "a_1.pt b_2.pt a_2.pt.bak a_3_ema.pt",
        "lr0.1_epoch1.pt lr0.2_epoch2.pt",
        "epoch1_seed1.pt epoch2_seed2.pt",
        "run_1/model.pt run_2/model.pt",
    ],
)
def test_shards_and_other_runs_are_no_steps(names, tmp_path, lay_out):
    lay_out(tmp_path, names.split())
    assert len(ci.load(tmp_path / names.split()[0]).steps()) == 1


def test_a_folder_is_searched_for_its_one_run(tmp_path, lay_out):
    lay_out(tmp_path, ["a_1.pt", "a_2.pt", "teacher.pt"])
    assert [step.name for step in ci.steps(tmp_path)] == ["a_1", "a_2"]
    lay_out(tmp_path, ["b_1.pt", "b_2.pt"])
    with pytest.raises(ci.CheckpointError, match=r"several runs.*a_2.pt and b_2.pt"):
        ci.steps(tmp_path)
    assert [step.name for step in ci.steps([tmp_path / "teacher.pt", tmp_path / "a_1.pt"])] == ["teacher.pt", "a_1.pt"]


def test_the_final_model_does_not_hide_the_steps_beside_it(tmp_path, lay_out):
    lay_out(tmp_path, [f"{folder}/model.safetensors" for folder in (".", "checkpoint-2", "checkpoint-10")])
    assert [step.name for step in ci.steps(tmp_path)] == ["checkpoint-2", "checkpoint-10"]


@pytest.mark.parametrize("given", [[], "", 3, [None]])
def test_what_is_no_run_is_refused(given):
    with pytest.raises(ci.CheckpointError, match="a run's folder"):
        ci.steps(given)


@pytest.mark.parametrize("kept", [0, 100])
@pytest.mark.parametrize("pattern", ["m_{}.pt", "m-{}.safetensors", "step_{}/model.pt", "m-000{}.params"])
def test_an_unreadable_step_is_neither_sound_nor_passed_over(pattern, kept, tmp_path, lay_out):
    first, second, broken = (tmp_path / pattern.format(n) for n in (1, 2, 3))
    for path in (first, second, broken):
        write_params(path, {"w": MATRIX}) if path.suffix == ".params" else lay_out(tmp_path, [path])
    broken.write_bytes(broken.read_bytes()[:kept])
    for given in (tmp_path, first, broken):
        run = ci.steps(given)
        assert [step.status for step in run] == ["sound", "sound", "unreadable"]
        assert (run.first_bad.path, run.last_sound.path) == (str(broken), str(second))


def test_a_healthy_run_raises_no_alarm(tmp_path):
    steps = [
        {
            "weight": MATRIX * (1 + n),
            "bias": np.full(4, [0, 1e-7, 0.01, 3][n]),
            "lora_B.weight": MATRIX * [0, 1e-6, 0.01, 5][n],
            "causal": MASK,
            "transitions": MASK + MATRIX * (1 + n),
            "norm.running_var": np.full(4, 1000.0**n),
            "token_counts": np.full(4, 1000.0**n),
            "step": 1000.0**n,
            "flops": 1000.0**n,
            "kl_weight": [0, 1, 30, 1000][n],
            "train_time": np.full(2, 1000.0**n),
            "forbidden": np.nan_to_num(MASK, neginf=-1e30),
            "attention_mask": np.nan_to_num(MASK, neginf=-(1000.0**n)),
            "tokens_seen": np.full(2, 1e6 * n),
            "val_losses": [1] * n + [np.nan] * (4 - n),
            "train_loss": np.nan,
            "loss_scale": 2.0 ** (16 * n),
            "best_loss": [np.inf, 3, 2, 1][n],
        }
        for n in range(4)
    ]
    run = judged(tmp_path, steps)
    assert (run.first_bad, run.last_sound, str(run)[:21]) == (None, run.steps[-1], "All 4 steps are sound")


@pytest.mark.parametrize(
    ("values", "first_bad", "kind"),
    [
        ([MATRIX, MATRIX * 1000, MATRIX * 1000], 1, "exploding"),
        ([MATRIX, MATRIX * 15, MATRIX * 100, MATRIX * 700], 3, "exploding"),
        ([MATRIX * 1e20, MATRIX * 1e20], 0, "exploding"),
        ([abs(MATRIX) * 1e20], 0, "exploding"),
        ([-abs(MATRIX) * 1e20], 0, "exploding"),
        ([MATRIX, MATRIX + MASK, MATRIX + MASK], 1, "inf"),
        ([MATRIX - MASK, MATRIX - MASK], 0, "inf"),
        ([MATRIX + MASK, MATRIX * np.nan], 0, "inf"),
        ([MASK, MASK, MASK * np.nan], 2, "nan"),
    ],
)
def test_the_first_bad_step_and_tensor_are_named(values, first_bad, kind, tmp_path):
    run = judged(tmp_path, [{"fine": MATRIX, "w": each} for each in values])
    assert [step.status for step in run] == ["sound"] * first_bad + ["bad"] * (len(values) - first_bad)
    assert [fault[:2] for fault in run.first_bad.faults] == [("w", kind)]
    assert run.last_sound == (run.steps[first_bad - 1] if first_bad else None)


@pytest.mark.parametrize(("poison", "kind"), [(np.nan, "nan"), (np.inf, "inf"), (-1, "negative"), (1e20, "exploding")])
def test_a_poisoned_slot_spoils_a_step_with_sound_weights(poison, kind, tmp_path, lay_out):
    for step, value in enumerate([0, 100, poison]):
        lay_out(tmp_path, [f"model_{step}.pt"])
        save(tmp_path / f"optimizer_{step}.pt", {"state.0.exp_avg_sq": [0, value]})
    run = ci.steps(tmp_path)
    assert (run.first_bad.name, run.last_sound.name) == ("model_2", "model_1")
    assert [fault[:3] for fault in run.first_bad.faults] == [("optimizer.pt/state.0.exp_avg_sq", kind, True)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("roi_heads.mask_head.0.weight", [MATRIX, MATRIX * 1e4]),
        ("mask_token", [MATRIX, MATRIX * 1e4]),
        ("mask_head", [MATRIX, MATRIX * 1e4]),
        ("time_decay", [MATRIX, MATRIX * 1e4]),
        ("regressor.bias", [[0.3], [1e4]]),
        ("fc1_bias", [[0.3], [1e4]]),
        ("logit_scale", [2.6, 1e4]),
        ("metric_head.bias", [1, np.nan]),
        ("loss_weight", [1, np.nan]),
        ("loss.logit_scale", [1, np.inf]),
    ],
)
def test_a_weight_is_not_excused_by_a_word_in_its_name(name, values, tmp_path):
    run = judged(tmp_path, [{name: each} for each in values])
    assert [[fault.tensor for fault in step.faults] for step in run] == [[], [name]]


@pytest.mark.parametrize(
    ("states", "bad"),
    [
        ([{"exp_avg_sq": 1e30}], ["exp_avg_sq"]),
        ([{"exp_avg": 1e5, "exp_avg_sq": 1e-4}], ["exp_avg"]),
        ([{"exp_avg": 1e5, "exp_avg_sq": 1e9}], []),
        ([{"exp_avg": 2, "exp_avg_sq": 0}], []),
        ([{"momentum_buffer": 0.1}, {"momentum_buffer": 1e5}], ["momentum_buffer"]),
        ([{"momentum_buffer": 0}, {"momentum_buffer": 1e4}, {"momentum_buffer": 1e5}], []),
    ],
)
def test_a_finite_slot_that_would_ruin_the_next_update(states, bad, tmp_path, lay_out):
    for step, state in enumerate(states):
        lay_out(tmp_path, [f"model_{step}.pt"])
        save(tmp_path / f"optimizer_{step}.pt", {f"state.0.{slot}": [value] * 2 for slot, value in state.items()})
    run = ci.steps(sorted(tmp_path.glob("model_*")))
    assert [fault.tensor.rpartition(".")[2] for step in run for fault in step.faults] == bad


def test_a_step_whose_learning_rate_is_nan_is_not_the_one_to_resume_from(tmp_path):
    for step, rate in enumerate(["0.1", "nan"]):
        ckpt = ci.load(save(tmp_path / f"plain{step}.safetensors", {"w": MATRIX}))
        ckpt.apply("set-metadata", key="lr", value=rate).export(tmp_path / f"step_{step}.safetensors")
    run = ci.steps(tmp_path)
    assert (run.last_sound.name, run.first_bad.faults[0][:2]) == ("step_0", ("lr", "nan"))


@pytest.mark.parametrize("pattern", ["step-{}", "{}", "iter_{:07}", "epoch=0-step={}.ckpt"])
def test_sharded_steps_are_a_run_which_a_missing_rank_ends(pattern, tmp_path):
    paths = [str(shutil.copytree(DCP, tmp_path / pattern.format(step))) for step in (2, 10, 30)]
    (tmp_path / paths[2] / "__1_0.distcp").unlink()
    for given in (tmp_path, paths[0], ci.load(paths[0]), sorted(paths)):
        run = ci.steps(given)
        assert [step.path for step in run] == paths
        assert (run.first_bad.path, run.last_sound.path) == (paths[2], paths[1])


@pytest.mark.parametrize("pattern", ["global_step{}", "checkpoint-{0}/global_step{0}", "step={}.ckpt/checkpoint"])
def test_an_open_deepspeed_checkpoint_leads_to_its_run(pattern, tmp_path):
    folders = [tmp_path / pattern.format(step) for step in (2, 10)]
    for folder in folders:
        shutil.copytree(FIXTURES / "deepspeed" / "stage3" / "global_step2", folder)
        (folder.parent / "latest").write_text(folder.name, encoding="utf-8")
    run = ci.steps(ci.load(tmp_path))
    assert [(step.path, step.status) for step in run] == [(str(folder), "sound") for folder in folders]


def test_a_lone_sharded_step_goes_by_its_folder():
    assert [step.name for step in ci.steps(DCP)] == ["fsdp2"]


@pytest.mark.parametrize(
    ("model", "optimizer"),
    [("pytorch_model_fsdp_0", "optimizer_0"), ("model", "optim"), ("model.safetensors", "global_step{}")],
)
def test_the_folder_of_the_optimizer_belongs_to_its_step(model, optimizer, tmp_path, lay_out):
    for step in (2, 10):
        folder = tmp_path / f"checkpoint-{step}"
        state = shutil.copytree(DCP, folder / optimizer.format(step))
        if "." in model:
            lay_out(folder, [model])
        else:
            shutil.copytree(DCP, folder / model)
            lay_out(folder, ["scheduler.pt", "rng_state_0.pth"])
    (state / "__1_0.distcp").unlink()
    for given in (tmp_path, folder, folder / model):
        run = ci.steps(given)
        assert [(step.name, step.status) for step in run] == [("checkpoint-2", "sound"), (folder.name, "unreadable")]


@pytest.mark.judge
def test_pytorch_resumes_from_what_the_notebook_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    cells = json.loads((ROOT / "notebooks" / "diverged-run.ipynb").read_text(encoding="utf-8"))["cells"]
    sources = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    exec("\n".join(source for source in sources if "%ckpt" not in source), variables := {})
    (exported,) = variables["report"].files
    resumed = json.loads(run_in("modern", ROOT / "scripts" / "record_diverged_run.py", exported))
    assert (resumed["step"], resumed["lr"], len(resumed["losses"])) == (80, 0.05, 32)
    assert resumed["losses"][-1] < variables["run"].last_sound.loss


def test_the_command_on_a_run_that_pytorch_wrote(capsys):
    paths = [str(DIVERGED / f"step_{step}.pt") for step in range(16, 113, 16)]
    assert main(["steps", str(DIVERGED), "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["steps"], found["first_bad"], found["last_sound"]) == (paths, paths[5], paths[4])
    assert found["details"][4]["step"] == 80 and found["details"][4]["loss"] < found["details"][0]["loss"]
    assert main(["steps", *reversed(paths[:5])]) == 0
    assert "All 5 steps are sound" in capsys.readouterr().out
