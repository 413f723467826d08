import json
import re
import shutil

import pytest
from huggingface_hub import ModelCard

from modeling_tscr.configuration_tscr import FORMAT_VERSION
from tscr.checkpoints.cards import write_card
from tscr.checkpoints.folder import load_pipeline, read_run
from tscr.cli import main

HIDE = "import sys; sys.modules.update(dict.fromkeys(['modeling_tscr', 'datasets_scripts', 'tscr', 'scipy']))\n"
SECRET = "I am Zorblina Quaxmire, Zorblina Quaxmire loved It, write to zq.secret77@privatemail.example or her"


def test_training_pushes_one_private_commit_that_loads_by_name_and_keeps_no_secret(
    logged_in, sample_dir, quick_arguments, tmp_path, python
):
    data = shutil.copytree(sample_dir, tmp_path / "our café chats")
    planted = [{"role": "user", "content": SECRET, "items": ["5"]}, {"role": "assistant", "content": "Try @2"}] * 8
    dialogues = data / "dialogues.jsonl"
    dialogues.write_text(json.dumps({"id": "Quaxmire", "messages": planted}) + "\n" + dialogues.read_text())
    options = ["--data_dir", str(data), "--output_dir", str(tmp_path / "run")]
    assert main(["train", *quick_arguments, *options, "--push_to_hub", "--hub_model_id", "org/name"]) == 0

    files = logged_in.files["org/name"]
    assert (logged_in.commits, logged_in.private["org/name"]) == (["org/name"], True)
    assert files.keys() == {file.name for file in (tmp_path / "run").iterdir()}
    secret = re.compile(b"zorblina|quaxmire|secret77|privatemail|" + re.escape(bytes(tmp_path)), re.I)
    assert [name for name, content in files.items() if secret.search(content)] == []

    snippet = re.search(r"```python\n(.*?)```", files["README.md"].decode(), re.S)[1]
    assert 'checkpoint = "org/name"' in snippet
    expected = load_pipeline(str(tmp_path / "run"))(re.search(r'recommend\("(.*)"', snippet)[1], top_k=5)
    printed = python("-c", HIDE + snippet, **logged_in.environment)
    assert printed.splitlines() == [f"{item['title']} - {item['because']}" for item in expected]


def test_publish_sends_the_installed_code_and_an_edited_card_and_nothing_else(logged_in, checkpoint, tmp_path, root):
    folder = shutil.copytree(checkpoint, tmp_path / "run")
    (folder / "chats.csv").write_text("private")
    (folder / "parsing_linker.py").write_text("raise SystemExit('stale')")
    (folder / "README.md").write_text((folder / "README.md").read_text() + "\nMy own words.\n")
    for _ in range(2):
        assert main(["publish", str(folder), "org/name"]) == 0
    files = logged_in.files["org/name"]
    assert "chats.csv" not in files
    assert files["parsing_linker.py"] == (root / "modeling_tscr" / "parsing_linker.py").read_bytes()
    assert files["README.md"].endswith(b"My own words.\n")


def test_a_model_of_own_data_is_private_and_one_of_public_data_is_not_unless_asked(
    logged_in, plus_checkpoint, tmp_path
):
    sample = tmp_path / "sample"
    assert main(["train", "--recipe", "tscr", "--max_epochs", "1", "--no-refit", "--output_dir", str(sample)]) == 0
    for number, (folder, options, private) in enumerate(
        [
            (plus_checkpoint, [], True),
            (plus_checkpoint, ["--public"], False),
            (sample, [], False),
            (sample, ["--private"], True),
        ]
    ):
        assert main(["publish", str(folder), f"org/{number}", *options]) == 0
        assert logged_in.private[f"org/{number}"] == private
    load_pipeline(str(sample)).model.train().push_to_hub("org/tuned")
    assert logged_in.private["org/tuned"]


def test_publishing_again_removes_the_old_runs_files_and_no_others(logged_in, plus_checkpoint, checkpoint):
    assert main(["publish", str(plus_checkpoint), "org/name"]) == 0
    assert "words.json" in logged_in.files["org/name"]
    logged_in.files["org/name"]["LICENSE"] = b"mine"
    assert main(["publish", str(checkpoint), "org/name"]) == 0
    assert logged_in.files["org/name"].keys() == {"LICENSE", *(file.name for file in checkpoint.iterdir())}


@pytest.fixture
def older(root, plus_checkpoint, tmp_path):
    def copy(version, credits):
        folder = shutil.copytree(root / f"tests/checkpoints/format-{version}/sample-tscrkg-plus", tmp_path / "older")
        (folder / "run.json").write_text(json.dumps(read_run(plus_checkpoint) | {"credits": credits}))
        (folder / "README.md").write_text("A card")
        return folder

    return copy


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_older_checkpoint_of_a_benchmark_is_published_in_the_present_format(logged_in, older, version):
    assert main(["publish", str(older(version, ["ReDial"])), "org/old"]) == 0
    assert json.loads(logged_in.files["org/old"]["config.json"])["format_version"] == FORMAT_VERSION
    assert not logged_in.private["org/old"]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.slow
def test_an_older_checkpoint_of_own_data_is_refused_even_when_saved_again_or_trained_on(
    logged_in, older, train, tmp_path, capsys, version
):
    folder = older(version, [])
    load_pipeline(str(folder)).save_pretrained(tmp_path / "again")
    for each in (folder, tmp_path / "again", train("--init_from", folder, "--hidden_size", 8, "--max_epochs", 1)):
        assert main(["publish", str(each), "org/old", "--private"]) == 1
        assert "Train it again" in capsys.readouterr().err
    with pytest.raises(ValueError, match="Train it again"):
        load_pipeline(str(folder)).push_to_hub("org/old")
    assert not logged_in.files


@pytest.mark.parametrize(
    ("name", "token", "message"),
    [
        ("not a name!", "hf_loopback", "Repo id"),
        ("org/name", "hf_wrong", "Cannot write to org/name"),
        ("org/name", None, "not logged in"),
        ("org/public", "hf_loopback", "exists and is public"),
    ],
)
def test_a_push_that_cannot_work_is_refused_before_training(
    logged_in, quick_arguments, tmp_path, monkeypatch, capsys, name, token, message
):
    logged_in.files["org/public"], logged_in.private["org/public"] = {}, False
    monkeypatch.setattr("modeling_tscr.checkpoint_uploading.get_token", lambda: token)
    monkeypatch.setenv("HF_TOKEN", token or "")
    options = ["--output_dir", str(tmp_path / "run"), "--push_to_hub", "--hub_model_id", name]
    assert main(["train", *quick_arguments, *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_failed_upload_leaves_the_checkpoint_and_says_how_to_retry(logged_in, quick_arguments, tmp_path, capsys):
    logged_in.refuses_commits = True
    options = ["--output_dir", str(tmp_path), "--push_to_hub", "--hub_model_id", "org/name"]
    assert main(["train", *quick_arguments, *options]) == 1
    error = capsys.readouterr().err
    assert f"tscr publish {tmp_path} org/name" in error and "Storage is full" in error
    assert logged_in.files["org/name"] == {}
    assert len(load_pipeline(str(tmp_path))("Hello")) == 10


def test_the_model_tokenizer_and_pipeline_each_push_something_that_loads(hub, plus_checkpoint, python):
    push = """
import sys
from tscr.checkpoints.folder import load_pipeline
recommend = load_pipeline(sys.argv[1])
for part in ("model", "tokenizer"):
    getattr(recommend, part).push_to_hub(f"org/{part}")
recommend.push_to_hub("org/pipeline")
"""
    load = """
from transformers import AutoModel, AutoTokenizer, pipeline
model = AutoModel.from_pretrained("org/model", trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained("org/tokenizer", trust_remote_code=True)
recommend = pipeline("conversational-recommendation", model="org/pipeline", trust_remote_code=True)
recommend.add_items([{"id": "new", "title": "Quokka Quest"}])
print(tokenizer.item_ids[model(**tokenizer("Hello", return_tensors="pt")).logits.argmax()], recommend("Hello")[0]["id"])
"""
    python("-c", push, plus_checkpoint, **hub.environment)
    assert hub.private == dict.fromkeys(["org/model", "org/tokenizer", "org/pipeline"], True)
    best = load_pipeline(str(plus_checkpoint))("Hello")[0]["id"]
    assert python("-c", HIDE + load, **hub.environment).split() == [best, best]


def test_the_cards_metadata_holds_the_runs_results_by_protocol(plus_checkpoint):
    card, run = ModelCard.load(plus_checkpoint / "README.md"), read_run(plus_checkpoint)
    found = {(x.dataset_split, x.dataset_config, x.metric_type): x.metric_value for x in card.data.eval_results}
    assert len(run["results"]) == 5
    for result in run["results"]:
        assert found[result["split"], result["protocol"], "recall@10"] == round(result["recall@10"], 4)


def test_a_card_shows_names_as_text_and_claims_nothing_for_synthetic_data(plus_checkpoint, tokenizer):
    run = read_run(plus_checkpoint) | {"dataset": "<img src=x> [a](b)", "synthetic": True}
    card = write_card(tokenizer, run, "org/name")
    assert r"\<img src=x\> \[a\](b)" in card
    assert "Recall" not in card and "model-index" not in card
