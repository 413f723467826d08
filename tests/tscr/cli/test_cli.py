import json
import shutil

import pytest

from tscr.cli import main
from tscr.reports import printable


def test_evaluate_prints_the_figures_that_training_recorded(checkpoint, sample_dir, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(checkpoint), "--data_dir", str(sample_dir), "--protocol", "new", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed in json.loads((checkpoint / "run.json").read_text())["results"]
    assert printed["protocol"] == "new"
    assert {"targets", "recall@1", "recall@10", "recall@50", "mrr", "ndcg@10"} <= printed.keys()


def test_two_checkpoints_are_compared_on_the_same_targets(checkpoint, plus_checkpoint, sample_dir, capsys):
    capsys.readouterr()
    options = ["--data_dir", str(sample_dir), "--against", str(checkpoint), "--json"]
    assert main(["evaluate", str(plus_checkpoint), *options]) == 0
    other = json.loads(capsys.readouterr().out)["baselines"]["other"]
    assert other["mrr"] == json.loads((checkpoint / "run.json").read_text())["results"][1]["mrr"]
    assert other["p"]["mrr"] < 0.01


def test_recommend_prints_a_line_for_each_item(checkpoint, capsys):
    capsys.readouterr()
    assert main(["recommend", str(checkpoint), "I loved Alien", "--json", "--top_k", "3"]) == 0
    titles = [item["title"] for item in json.loads(capsys.readouterr().out)]
    assert main(["recommend", str(checkpoint), "I loved Alien", "--top_k", "3"]) == 0
    assert all(title in line for title, line in zip(titles, capsys.readouterr().out.splitlines(), strict=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --recipe nope", "Unknown recipe 'nope'"),
        ("train --dataset nope", "Unknown dataset 'nope'"),
        ("train --data_dir missing", "not a folder"),
        ("train --recipe tscr --no-blend", "has no setting 'blend'"),
        ("train --data_dir {data} --sentence_encoder {data}", "Cannot load the sentence encoder"),
        ("train --hidden_size 15", "multiple of heads"),
        ("train --output_dir {checkpoint}", "is not empty"),
        ("train --output_dir {checkpoint}/config.json", "Cannot write"),
        ("train --data_dir {data} --recipe tscr --learning_rate 1e30 --weight_decay 0 --embedding_decay 0", "diverged"),
        ("evaluate {checkpoint} --data_dir {data} --split validation", "trained on the validation split"),
        ("recommend missing hello", "not a checkpoint"),
    ],
)
def test_a_mistake_gets_a_message_and_no_result(
    checkpoint, sample_dir, capsys, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    assert main([word.format(checkpoint=checkpoint, data=sample_dir) for word in arguments.split()]) == 1
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
    assert not list(tmp_path.iterdir())


def test_overwriting_replaces_the_checkpoint_and_keeps_other_files(checkpoint, train, tmp_path):
    shutil.copytree(checkpoint, tmp_path, dirs_exist_ok=True)
    (tmp_path / "notes.txt").write_text("mine")
    train("--output_dir", tmp_path, "--overwrite", "--seed", 5)
    assert json.loads((tmp_path / "run.json").read_text())["seed"] == 5
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_control_characters_are_spelt_out():
    assert printable("Amélie\x1b[2J\r") == "Amélie\\x1b[2J\\r"


def test_help_imports_no_torch(python):
    assert "--learning_rate" in python(
        "-c", "import sys; sys.modules['torch'] = None; import tscr.cli; tscr.cli.main(['train', '--help'])"
    )


def test_the_commands_work_from_a_wheel_outside_the_checkout(python, root, tmp_path):
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site", root)
    commands = [
        ["train", "--output_dir", "run", "--max_epochs", "1"],
        ["evaluate", "run"],
        ["recommend", "run", "a western"],
    ]
    script = f"""
import datasets_scripts, modeling_tscr, tscr.cli
assert all(module.__file__.startswith({str(tmp_path)!r}) for module in (datasets_scripts, modeling_tscr, tscr))
assert [tscr.cli.main(command) for command in {commands}] == [0, 0, 0]
"""
    printed = python("-c", script, PYTHONPATH=str(tmp_path / "site"))
    assert "copy-last" in printed and "10. " in printed
    assert (tmp_path / "site" / "bin" / "tscr").is_file()
