import json
import shutil
import socket

import pytest
from safetensors.torch import load_file

from tscr.checkpoint import load_pipeline
from tscr.cli import main
from tscr.recipe import load_recipe, recipe_names


def record(folder):
    return json.loads((folder / "run.json").read_text())


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize("recipe", recipe_names())
def test_every_recipe_trains_and_scores_each_protocol(train, recipe):
    results = record(train("--recipe", recipe))["results"]
    assert [(result["split"], result["protocol"]) for result in results] == [
        ("validation", "standard"),
        *(("test", protocol) for protocol in ("standard", "new", "paper", "both-speakers")),
    ]


def test_a_seeded_launch_repeats_exactly_with_a_cold_cache(checkpoint, train, python, root, quick_arguments, tmp_path):
    options = [*quick_arguments, "--recipe", "tscrkg", "--output_dir", "again", "--cache_dir", "cold"]
    python("-m", "accelerate.commands.launch", "--cpu", root / "train.py", *options)
    assert weights(tmp_path / "again") == weights(checkpoint)
    assert weights(train("--recipe", "tscrkg", "--seed", 1)) != weights(checkpoint)


def test_two_cpu_processes_write_one_checkpoint(python, root, quick_arguments, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", port]
    environment = {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"}
    printed = python(*launch, root / "train.py", *quick_arguments, "--output_dir", "both", **environment)
    assert printed.count("Checkpoint: both") == 1
    assert len(load_pipeline(str(tmp_path / "both"))("Alien")) == 10


def test_early_stopping_keeps_the_best_epoch_and_without_a_refit_leaves_the_test_alone(train):
    run = record(train("--recipe", "tscr", "--no-refit", "--max_epochs", 60, "--patience", 2, "--learning_rate", 0.02))
    merits = [epoch["recall@10"] + epoch["recall@50"] + epoch["mrr"] for epoch in run["history"]]
    assert merits.index(max(merits)) + 1 == run["epochs"] == len(merits) - 2
    (result,) = run["results"]
    assert result["split"] == "validation"
    assert result["mrr"] == pytest.approx(run["history"][run["epochs"] - 1]["mrr"])


def test_the_test_split_has_no_say_in_the_checkpoint(checkpoint, train, sample_dir, tmp_path):
    shutil.copytree(sample_dir, tmp_path, dirs_exist_ok=True)
    lines = (sample_dir / "dialogues.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "dialogues.jsonl").write_text("".join(lines[:270] + [lines[-1]] * 30))
    other = train("--recipe", "tscrkg", "--data_dir", tmp_path)
    assert weights(other) == weights(checkpoint)
    assert (other / "lexicon.json").read_bytes() == (checkpoint / "lexicon.json").read_bytes()


def test_a_catalogue_with_no_graph_still_trains(train, sample_dir, corpus, tmp_path):
    shutil.copy(sample_dir / "dialogues.jsonl", tmp_path)
    (tmp_path / "items.csv").write_text("id;title\n" + "".join(f"{i.id};{i.title}\n" for i in corpus.catalogue))
    folder = train("--recipe", "tscrkg", "--data_dir", tmp_path)
    assert record(folder)["link_prediction"] == {}
    assert load_file(folder / "model.safetensors")["entity_embeddings.weight"].shape == (302, 16)


def test_the_sample_teaches_sensible_answers_and_no_accuracy_is_printed(tmp_path, capsys):
    assert main(["train", "--output_dir", str(tmp_path / "run"), "--cache_dir", str(tmp_path), "--no-refit"]) == 0
    printed = capsys.readouterr().out
    assert "synthetic" in printed and "recall" not in printed
    for result in load_pipeline(str(tmp_path / "run"))("Something scary, please", top_k=5):
        assert result["path"][0]["tail"] == "horror"


def test_a_recipe_file_starts_from_a_base(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "tscrkg"\nlayers = 3')
    assert load_recipe(str(tmp_path / "mine.toml"), heads=4) == load_recipe("tscrkg", layers=3, heads=4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "tscr"\nlayer = 3', "no setting 'layer'"),
        ('base = "tscr"\nlayers = "3"', "layers must be of type int"),
        ('base = "tscr"\ndropout = 2', "dropout must be between"),
        ("layers = 3", "is not set"),
        ("layers: 3", "not TOML"),
    ],
)
def test_a_bad_recipe_gets_a_clear_error(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        load_recipe(str(tmp_path / "mine.toml"))
