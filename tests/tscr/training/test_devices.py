"""Each test makes a CPU behave as a GPU does in one respect."""

import json
from datetime import timedelta

import pytest
import torch

from tscr.api import choose_recipe
from tscr.checkpoints import folder as checkpoints
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.training import hardware


def test_validation_sees_each_epochs_weights_where_averaging_leaves_their_version(train, plus_checkpoint, monkeypatch):
    lerp = torch._foreach_lerp_
    monkeypatch.setattr(torch, "_foreach_lerp_", lambda weights, *rest: lerp([x.data for x in weights], *rest))
    emulated, usual = (json.loads((x / "run.json").read_text()) for x in (train(), plus_checkpoint))
    assert emulated["results"] == usual["results"]


def test_an_answer_is_right_where_an_empty_index_add_leaves_garbage(any_checkpoint, monkeypatch):
    chats = ["?", "Alien", "no horror", [{"role": "user", "content": "", "items": ["1"]}]]
    expected, index_add = [load_pipeline(str(any_checkpoint))(chat) for chat in chats], torch.Tensor.index_add

    def as_on_mps(tensor, dim, index, source):
        return index_add(tensor, dim, index, source) if len(index) else torch.full_like(tensor, torch.nan)

    for owner in (torch, torch.Tensor):
        monkeypatch.setattr(owner, "index_add", as_on_mps)
    assert [load_pipeline(str(any_checkpoint))(chat) for chat in chats] == expected


def test_the_processes_wait_hours_for_the_first(monkeypatch):
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    assert hardware.start_accelerator().init_handler.timeout >= timedelta(hours=12)


def test_a_starting_checkpoint_is_opened_on_the_cpu(plus_checkpoint, monkeypatch):
    pipeline, devices = checkpoints.RecommendationPipeline, []
    monkeypatch.setattr(
        checkpoints, "RecommendationPipeline", lambda **given: devices.append(given["device"]) or pipeline(**given)
    )
    choose_recipe(None, plus_checkpoint, {})
    assert devices == [torch.device("cpu")]


@pytest.mark.parametrize("command", ["train", "evaluate", "reproduce", "recommend", "chat", "serve"])
def test_each_command_that_runs_a_model_takes_a_device(command, plus_checkpoint, sample_dir, tmp_path, capsys):
    data, output = ["--data_dir", sample_dir], ["--output_dir", tmp_path]
    arguments = {
        "train": data + output,
        "reproduce": data + output,
        "evaluate": [plus_checkpoint, *data],
        "recommend": [plus_checkpoint, "Alien"],
    }.get(command, [plus_checkpoint])
    assert main([command, *map(str, arguments), "--device", "cuda:99"]) == 1
    assert "There is no device 'cuda:99' here. Use cpu" in capsys.readouterr().err
