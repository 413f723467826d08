import itertools
import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from filelock import FileLock

from datasets_scripts.sample import write_sample
from tscr.cli import main
from tscr.training.trainer import Trainer


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each run is a fork")
@pytest.mark.parametrize(
    ("recipe", "moments"),
    [(["tscrkg", "--rgcn_steps", 3, "--batch_size", 64], 17), (["tscrkg-plus", "--batch_size", 16], 7)],
)
@pytest.mark.slow
def test_a_run_ended_at_any_moment_leaves_a_whole_checkpoint_and_resumes_exactly(python, tmp_path, recipe, moments):
    options = ["--data_dir", write_sample(tmp_path / "data", dialogues=60), "--max_epochs", 3, "--hidden_size", 16]
    script = Path(__file__).with_name("interrupted_runs.py")
    found = json.loads(python(script, moments, *options, "--recipe", *recipe))
    assert {-9, 130, 1} <= {each["status"] for each in found["attempts"]} <= {-9, 130, 1, 0}
    for each in found["attempts"]:
        before = found["older"] if each["had_older"] else None
        assert each["left"] in (before, found["whole"]) and each["loads"], each["moment"]
        assert each["resumed"] == 0 and each["end"] == found["whole"], each["moment"]
        assert (each["run"], each["files"]) == (found["run"], found["files"]), each["moment"]


@pytest.fixture
def run(quick_arguments, tmp_path, capsys, caplog):
    def call(*options):
        caplog.clear()
        status = main(["train", "--output_dir", str(tmp_path / "run"), *quick_arguments, "--recipe", "tscr", *options])
        return status, caplog.text + capsys.readouterr().err

    return call


@pytest.fixture
def unfinished(run, monkeypatch, tmp_path):
    epoch = Trainer.epoch

    def stopped(trainer):
        if trainer.epochs:
            raise KeyboardInterrupt
        return epoch(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "epoch", stopped)
        status, error = run()
    assert status == 130 and "--resume" in error
    return tmp_path / "run"


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.name != "lock"}


@pytest.mark.parametrize("finished", [False, True])
def test_resuming_with_other_data_or_settings_is_refused_by_name(run, unfinished, sample_dir, tmp_path, finished):
    if finished:
        assert "Resuming the search after epoch 1" in run("--resume")[1]
    before = snapshot(unfinished)

    def changed(file, old, new):
        folder = shutil.copytree(sample_dir, tmp_path / "data", dirs_exist_ok=True)
        (folder / file).write_text((folder / file).read_text().replace(old, new, 1))
        return run("--resume", "--data_dir", str(folder))

    for (status, error), expected in [
        (run("--resume", "--seed", "3"), "seed was 0 and is now 3"),
        (run("--resume", "--dropout", "0.5"), "dropout was 0.2 and is now 0.5"),
        (run("--resume", "--recipe", "tscrkg-plus"), "model was tscr and is now tscr-plus"),
        (changed("dialogues.jsonl", '"user"', '"assistant"'), "the train split has changed"),
        (changed("items.csv", "Alien", "Alien 0"), "the catalogue has changed"),
        (run(), "is not empty" if finished else "holds an unfinished run"),
    ]:
        assert status == 1 and expected in error
    assert snapshot(unfinished) == before


def test_only_the_owner_can_read_the_state_of_an_unfinished_run(unfinished):
    assert (unfinished / ".resume").stat().st_mode & 0o077 == 0


def test_resuming_a_finished_run_changes_nothing(run, tmp_path):
    assert run("--resume")[0] == 0
    before = snapshot(tmp_path / "run")
    status, error = run("--resume")
    assert status == 0 and "already finished" in error and "Epoch" not in error
    assert snapshot(tmp_path / "run") == before


def test_resume_does_not_write_into_somebody_elses_folder(run, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "README.md").write_text("mine")
    status, error = run("--resume")
    assert status == 1 and "no run to resume" in error
    assert snapshot(tmp_path / "run") == {tmp_path / "run" / "README.md": b"mine"}


def test_a_damaged_state_starts_its_stage_again(run, unfinished, train):
    state = unfinished / ".resume" / "search.safetensors"
    state.write_bytes(state.read_bytes()[:-40] + bytes(range(40)))
    status, error = run("--resume")
    assert status == 0 and "damaged" in error
    assert (unfinished / "model.safetensors").read_bytes() == (
        train("--recipe", "tscr") / "model.safetensors"
    ).read_bytes()


def test_two_runs_cannot_share_an_output_folder_and_an_unfinished_one_is_no_checkpoint(run, unfinished, capsys):
    with FileLock(unfinished / ".resume" / "lock"):
        status, error = run("--overwrite")
    assert status == 1 and "Another run" in error
    assert main(["recommend", str(unfinished), "Alien"]) == 1
    assert "--resume" in capsys.readouterr().err


@pytest.mark.parametrize("decay", ["0", "1"])
def test_a_diverging_run_stops_with_advice_and_leaves_nothing(run, tmp_path, decay):
    status, error = run("--learning_rate", "1e30", "--weight_decay", decay, "--embedding_decay", decay)
    assert status == 1 and "lower --learning_rate" in error
    assert not (tmp_path / "run").exists()


RANKS = """
import hashlib, os, sys
from tscr import cli
from tscr.training import context
from tscr.training.trainer import Trainer

def note(*facts):
    with open(f"rank-{os.environ['RANK']}", "a") as file:
        print(*facts, file=file)

def epoch(trainer, epoch=Trainer.epoch):
    if trainer.epochs == int(os.environ["STOP"]):
        os._exit(0)
    loss = epoch(trainer)
    note("weights", hashlib.sha256(b"".join(x.detach().numpy().tobytes() for x in trainer._weights)).hexdigest())
    return loss

def step(trainer, batch, done, step=Trainer._step):
    note("rows", len(batch["input_ids"]))
    return step(trainer, batch, done)

fit_lexicon = context.fit_lexicon
context.fit_lexicon = lambda *arguments: note("prepared", 1) or fit_lexicon(*arguments)
Trainer.epoch, Trainer._step = epoch, step
sys.exit(cli.main(["train", *sys.argv[1:]]))
"""


def test_two_cpu_ranks_stay_in_step_prepare_once_count_once_and_resume(
    python, quick_arguments, plus_checkpoint, tmp_path
):
    (tmp_path / "ranks.py").write_text(RANKS)

    def launch(*options, stop=-1):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        command = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", port]
        environment = {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo", "STOP": str(stop)}
        return python(*command, "ranks.py", *quick_arguments, "--cache_dir", "cold", *options, **environment)

    assert launch("--output_dir", "whole").count("Checkpoint: whole") == 1
    notes = [[line.split() for line in (tmp_path / f"rank-{rank}").read_text().splitlines()] for rank in (0, 1)]
    first, second = ([fact for kind, fact in each if kind == "weights"] for each in notes)
    assert first == second and len(set(first)) > 2
    assert sum(kind == "prepared" for each in notes for kind, _ in each) == 1
    in_epoch = [itertools.takewhile(lambda note: note[0] != "weights", each) for each in notes]
    assert sorted(sum(int(fact) for kind, fact in each if kind == "rows") for each in in_epoch) in (
        [120, 123],
        [121, 122],
    )

    both, alone = (json.loads((folder / "run.json").read_text()) for folder in (tmp_path / "whole", plus_checkpoint))
    assert [each["targets"] for each in both["results"]] == [each["targets"] for each in alone["results"]]
    assert both["history"][0]["targets"] == alone["history"][0]["targets"]
    assert {file.name for file in (tmp_path / "whole").iterdir()} == {file.name for file in plus_checkpoint.iterdir()}

    launch("--output_dir", "broken", stop=1)
    assert not (tmp_path / "broken" / "config.json").exists()
    launch("--output_dir", "broken", "--resume")
    assert (tmp_path / "broken" / "model.safetensors").read_bytes() == (
        tmp_path / "whole" / "model.safetensors"
    ).read_bytes()
