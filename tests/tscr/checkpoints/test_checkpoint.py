import json
import shutil

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, pipeline

from datasets_scripts.sample import write_sample
from modeling_tscr.migrations import RETIRED_MODULES
from tscr.checkpoints.folder import load_pipeline, save_checkpoint

TEXT = "I loved Alien and comedies"
LOAD = """
import json, sys
from transformers import AutoModel, AutoTokenizer, pipeline
folder, text = sys.argv[1:]
model, tokenizer = AutoModel.from_pretrained(folder, **trust), AutoTokenizer.from_pretrained(folder, **trust)
recommend = pipeline("conversational-recommendation", model=folder, device="cpu", **trust)
logits = model(**tokenizer(text, return_tensors="pt")).logits
recommend.save_pretrained("saved-again")
print(json.dumps([logits.tolist(), recommend(text)]))
"""
# The training libraries are hidden too, since the checkpoint's own code must not need them.
HIDDEN = ["modeling_tscr", "datasets_scripts", "tscr", "datasets", "evaluate", "torch_geometric", "accelerate", "scipy"]
WITHOUT_PACKAGE = f"import sys; sys.modules.update(dict.fromkeys({HIDDEN})); trust = dict(trust_remote_code=True)"


def answers(checkpoint):
    recommend = load_pipeline(str(checkpoint), "cpu")
    return [recommend.model(**recommend.tokenizer(TEXT, return_tensors="pt")).logits.tolist(), recommend(TEXT)]


def test_logits_are_identical_after_a_round_trip(model, tokenizer, tmp_path):
    save_checkpoint(model, tokenizer, {}, tmp_path)
    inputs = AutoTokenizer.from_pretrained(tmp_path)([TEXT, "Hello"], return_tensors="pt")
    expected = model(**tokenizer([TEXT, "Hello"], return_tensors="pt")).logits
    assert torch.equal(AutoModel.from_pretrained(tmp_path)(**inputs).logits, expected)


@pytest.mark.parametrize(("name", "trust"), [("checkpoint", {}), ("plus_checkpoint", {"trust_remote_code": True})])
def test_a_fresh_process_loads_it_after_importing_the_package(request, python, name, trust):
    checkpoint = request.getfixturevalue(name)
    printed = python("-c", f"import modeling_tscr; trust = {trust}{LOAD}", checkpoint, TEXT)
    assert json.loads(printed) == answers(checkpoint)


def test_without_the_package_it_loads_and_can_be_saved_again(any_checkpoint, python, tmp_path):
    assert json.loads(python("-c", WITHOUT_PACKAGE + LOAD, any_checkpoint, TEXT)) == answers(any_checkpoint)
    saved = tmp_path / "saved-again"
    assert {file.name for file in saved.iterdir()} == {file.name for file in any_checkpoint.iterdir()} - {
        "run.json",
        "README.md",
    }
    assert json.loads((saved / "config.json").read_text()) == json.loads((any_checkpoint / "config.json").read_text())
    assert answers(saved) == answers(any_checkpoint)


def test_it_holds_only_safetensors_json_code_and_a_card_with_a_format_version(any_checkpoint, sample_dir):
    assert {file.suffix for file in any_checkpoint.iterdir()} == {".safetensors", ".json", ".py", ".md"}
    assert json.loads((any_checkpoint / "config.json").read_text())["format_version"] == 4
    assert not any(str(sample_dir.parent).encode() in file.read_bytes() for file in any_checkpoint.iterdir())


@pytest.mark.parametrize("trust", [{}, {"trust_remote_code": True}, {"trust_remote_code": False}], ids=str)
@pytest.mark.parametrize("name", ["sample-tscrkg", "sample-tscrkg-plus"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_old_checkpoints_own_code_never_runs_and_a_save_replaces_it(root, tmp_path, version, name, trust):
    folder = shutil.copytree(root / "tests" / "checkpoints" / f"format-{version}" / name, tmp_path / name)
    for module in (*RETIRED_MODULES, "configuration_tscr", "configuration_plus", "modeling_tscr", "pipeline_tscr"):
        (folder / f"{module}.py").write_text("import no_such_library\nraise RuntimeError('the old code ran')")
    (folder / "mine.py").touch()
    model, tokenizer = AutoModel.from_pretrained(folder, **trust), AutoTokenizer.from_pretrained(folder, **trust)
    recommend = pipeline("conversational-recommendation", model=str(folder), device="cpu", **trust)
    expected = [model(**tokenizer(TEXT, return_tensors="pt")).logits.tolist(), recommend(TEXT)]
    recommend.save_pretrained(folder)
    assert answers(folder) == expected
    assert (folder / "mine.py").exists() and not any("the old code" in file.read_text() for file in folder.glob("*.py"))


@pytest.fixture(scope="module")
def reordered(train, sample_dir, tmp_path_factory):
    """The same sizes as `checkpoint`, with the items in another order."""
    folder = shutil.copytree(sample_dir, tmp_path_factory.mktemp("reordered"), dirs_exist_ok=True)
    header, *rows = (folder / "items.csv").read_text().splitlines()
    (folder / "items.csv").write_text("\n".join([header, *reversed(rows)]))
    return train("--recipe", "tscr", "--data_dir", folder)


@pytest.mark.parametrize(("file", "loader"), [("model.safetensors", AutoModel), ("catalogue.json", AutoTokenizer)])
def test_a_file_from_another_checkpoint_is_refused_by_name(checkpoint, reordered, tmp_path, file, loader):
    folder = shutil.copytree(checkpoint, tmp_path / "mixed")
    shutil.copy(reordered / file, folder)
    with pytest.raises(ValueError, match=r"mixed: .* do not belong together"):
        loader.from_pretrained(folder)


def test_the_command_names_weights_that_are_foreign_or_cut_and_a_newer_format(
    checkpoint, plus_checkpoint, train, tmp_path
):
    config = json.dumps(json.loads((checkpoint / "config.json").read_text()) | {"format_version": 99})
    narrow = train("--recipe", "tscr", "--hidden_size", 8, "--no-refit")
    for file, content, message in [
        ("model.safetensors", (plus_checkpoint / "model.safetensors").read_bytes(), "do not belong together"),
        ("model.safetensors", (narrow / "model.safetensors").read_bytes(), "do not belong together"),
        ("model.safetensors", (checkpoint / "model.safetensors").read_bytes()[:-9], "is damaged"),
        ("config.json", config.encode(), "format version 99"),
    ]:
        folder = shutil.copytree(checkpoint, tmp_path, dirs_exist_ok=True)
        (folder / file).write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load_pipeline(str(folder))


def zeroed(content):
    header = 8 + int.from_bytes(content[:8], "little")
    return content[:header] + bytes(len(content) - header)


def test_each_cut_off_or_zeroed_file_is_named(plus_checkpoint, tmp_path):
    names = {file.name for file in plus_checkpoint.iterdir() if file.suffix in (".json", ".safetensors")} - {"run.json"}
    assert len(names) == 6
    for name, damage in [*((name, lambda x: x[: len(x) // 2]) for name in names), ("model.safetensors", zeroed)]:
        folder = shutil.copytree(plus_checkpoint, tmp_path, dirs_exist_ok=True)
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
        for load in (load_pipeline, lambda folder: pipeline("conversational-recommendation", model=folder)):
            with pytest.raises((ValueError, OSError), match=name):
                load(str(folder))


def test_zeroed_weights_of_an_older_format_are_refused(root, tmp_path):
    folder = shutil.copytree(root / "tests/checkpoints/format-3/sample-tscrkg-plus", tmp_path / "old")
    (folder / "model.safetensors").write_bytes(zeroed((folder / "model.safetensors").read_bytes()))
    with pytest.raises(ValueError, match=r"model\.safetensors is damaged"):
        AutoModel.from_pretrained(folder)


@pytest.mark.parametrize("names", [["lexicon.json"], ["lexicon.json", "tokenizer_config.json"], ["model.safetensors"]])
def test_the_files_of_another_run_on_the_same_catalogue_are_refused(checkpoint, rerun, tmp_path, names):
    folder = shutil.copytree(checkpoint, tmp_path / "mixed")
    for name in names:
        shutil.copy(rerun / name, folder)
    with pytest.raises(ValueError, match=f"{names[0]}.* do not belong together"):
        load_pipeline(str(folder))


@pytest.fixture(scope="module")
def rerun(train, tmp_path_factory):
    return train("--recipe", "tscr", "--data_dir", write_sample(tmp_path_factory.mktemp("fewer"), dialogues=100))


@pytest.mark.parametrize("options", [{}, {"max_shard_size": "200KB"}])
def test_fine_tuned_weights_saved_over_their_checkpoint_load(any_checkpoint, tmp_path, options):
    folder = shutil.copytree(any_checkpoint, tmp_path / "tuned")
    model = AutoModel.from_pretrained(folder)
    with torch.no_grad():
        for weight in model.parameters():
            weight *= 1.1
    model.save_pretrained(folder, **options)
    inputs = AutoTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt")
    assert answers(folder)[0] == model(**inputs).logits.tolist() != answers(any_checkpoint)[0]
