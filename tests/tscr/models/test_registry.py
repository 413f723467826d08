"""Runs the example of docs/add-a-model.md as it is written."""

import json
import re
import shutil

import pytest

DATA = """
import sys, json, pandas
sys.path.insert(0, "")
dialogues = [json.loads(line) for line in open(f"{sys.argv[1]}/dialogues.jsonl")]
items = pandas.read_csv(f"{sys.argv[1]}/items.csv")
"""
CHECK = """
from tscr.cli import main
from tscr.checkpoints.folder import load_pipeline

again = load_pipeline("runs/mean")
assert again("a western") == recommend("a western") and again.model.config.scale == 20
assert main(["train", "--recipe", "mean", "--scale", "5", "--max_epochs", "1", "--data_dir", sys.argv[1]]) == 0
assert main(["train", "--init_from", "runs/mean"]) == 1
"""


@pytest.fixture
def example(root):
    return re.findall(r"```python\n(.*?)```", (root / "docs" / "add-a-model.md").read_text(), re.DOTALL)


def test_inside_the_package_the_commands_train_it_and_open_its_checkpoint(example, root, python, sample_dir, tmp_path):
    models = shutil.copytree(root / "tscr", tmp_path / "tscr") / "models"
    shutil.copytree(root / "model_cards", tmp_path / "model_cards")
    (models / "mean.py").write_text(example[0])
    with (models / "__init__.py").open("a") as registry:
        registry.write('from .mean import MeanRecipe\nMODELS["mean"] = MeanRecipe\n')
    options = ["--scale", 20, "--max_epochs", 1, "--data_dir", sample_dir, "--output_dir", "run"]
    python("-m", "tscr", "train", "--recipe", "mean", *options)
    assert len(json.loads(python("-m", "tscr", "recommend", "run", "I love westerns", "--json"))) == 10


def test_the_model_of_the_docs_trains_saves_loads_and_beats_popularity(example, python, sample_dir, tmp_path):
    module, script = example
    (tmp_path / "mean_model.py").write_text(module)
    python("-c", DATA + script + CHECK, sample_dir)
    result = json.loads((tmp_path / "runs" / "mean" / "run.json").read_text())["results"][1]
    assert result["recall@50"] > 1.5 * result["baselines"]["popularity"]["recall@50"]
