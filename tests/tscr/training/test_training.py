import json
import shutil

import pytest

from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.recipes import load_recipe, recipe_names


def record(folder):
    return json.loads((folder / "run.json").read_text())


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize("recipe", recipe_names())
def test_every_recipe_trains_and_scores_each_protocol(train, encoder_dir, recipe):
    quicker = {"tscrkg-plus": [], "tscrkg-plus-text": ["--sentence_encoder", encoder_dir]}
    results = record(train("--recipe", recipe, *quicker.get(recipe, ["--rgcn_steps", 5])))["results"]
    assert [(result["split"], result["protocol"]) for result in results] == [
        ("validation", "standard"),
        *(("test", protocol) for protocol in ("standard", "new", "paper", "both-speakers")),
    ]


@pytest.mark.parametrize("recipe", [["tscrkg", "--rgcn_steps", "5"], ["tscrkg-plus"]])
def test_a_seeded_launch_repeats_exactly_with_a_cold_cache(train, python, root, quick_arguments, tmp_path, recipe):
    options = [*quick_arguments, "--recipe", *recipe, "--output_dir", "again", "--cache_dir", "cold"]
    python("-m", "accelerate.commands.launch", "--cpu", root / "train.py", *options)
    assert weights(tmp_path / "again") == weights(train("--recipe", *recipe))
    assert weights(tmp_path / "again") != weights(train("--recipe", *recipe, "--seed", 1))


def test_early_stopping_keeps_the_best_epoch_and_without_a_refit_leaves_the_test_alone(train):
    run = record(train("--recipe", "tscr", "--no-refit", "--max_epochs", 60, "--patience", 2, "--learning_rate", 0.02))
    merits = [epoch["recall@10"] + epoch["recall@50"] + epoch["mrr"] for epoch in run["history"]]
    assert merits.index(max(merits)) + 1 == run["epochs"] == len(merits) - 2
    (result,) = run["results"]
    assert result["split"] == "validation"
    assert result["mrr"] == pytest.approx(run["history"][run["epochs"] - 1]["mrr"])


@pytest.mark.parametrize("recipe", [["tscrkg", "--rgcn_steps", "5"], ["tscrkg-plus"]])
@pytest.mark.slow
def test_the_test_split_has_no_say_in_the_checkpoint(train, sample_dir, tmp_path, recipe):
    shutil.copytree(sample_dir, tmp_path, dirs_exist_ok=True)
    lines = (sample_dir / "dialogues.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "dialogues.jsonl").write_text("".join(lines[:270] + [lines[-1]] * 30))
    original, other = train("--recipe", *recipe), train("--recipe", *recipe, "--data_dir", tmp_path)
    for file in original.iterdir():
        assert file.name in ("run.json", "README.md") or file.read_bytes() == (other / file.name).read_bytes()


@pytest.mark.parametrize("recipe", ["tscrkg", "tscrkg-plus"])
def test_three_dialogues_and_two_items_with_no_graph_still_train(train, tmp_path, recipe):
    rows = "".join(f"{number},user,Hello {number}\n{number},assistant,Try @b\n" for number in range(3))
    (tmp_path / "messages.csv").write_text("dialogue_id,role,content\n" + rows)
    (tmp_path / "items.csv").write_text("id,title\na,Anvil\nb,Bucket\n")
    folder = train("--recipe", recipe, "--data_dir", tmp_path)
    assert {item["id"] for item in load_pipeline(str(folder))("Hello")} == {"a", "b"}


@pytest.mark.parametrize("recipe", ["tscrkg", "tscrkg-plus"])
def test_an_item_comes_first_once_three_training_dialogues_offer_it(train, tmp_path, recipe):
    rows = "".join(f"{number},user,Hello {number}\n{number},assistant,Try @b\n" for number in range(5))
    (tmp_path / "messages.csv").write_text("dialogue_id,role,content\n" + rows)
    (tmp_path / "items.csv").write_text("id,title\na,Anvil\nb,Bucket\n")
    folder = train("--recipe", recipe, "--data_dir", tmp_path)
    assert [item["id"] for item in load_pipeline(str(folder))("Hello")] == ["b", "a"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("{0},user,Hello\n{0},assistant,Try @a\n", "same dialogues"), ("{0},assistant,Hello {0}\n", "names an item")],
)
def test_data_that_cannot_teach_or_measure_is_refused_before_training(tmp_path, capsys, rows, message):
    (tmp_path / "messages.csv").write_text("dialogue_id,role,content\n" + "".join(map(rows.format, range(3))))
    (tmp_path / "items.csv").write_text("id,title\na,Anvil\n")
    assert main(["train", "--data_dir", str(tmp_path), "--output_dir", str(tmp_path / "run")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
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
