import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from datasets_scripts import limits
from tscr.cli import main
from tscr.models.samples import tensors
from tscr.recipes import load_recipe
from tscr.training.context import prepare
from tscr.training.hardware import start_accelerator
from tscr.training.negatives import ItemSampler

SAMPLED = {"full_softmax_items": 0, "sampled_items": 30}


def record(folder):
    return json.loads((folder / "run.json").read_text())


def test_the_sampled_sum_has_no_bias_and_every_needed_item_is_scored():
    rng = np.random.default_rng(0)
    counts, values = rng.zipf(1.7, 500).clip(max=1000) - 1, rng.random(500)
    sampler = ItemSampler(counts, load_recipe("tscr", **SAMPLED))
    draws = [sampler.draw(np.array([3, 499, -100, 500]), rng) for _ in range(3000)]
    assert all({3, 499} <= set(draw["columns"]) for draw in draws)
    assert np.mean([len(draw["columns"]) for draw in draws]) < 35
    sums = [values[draw["columns"]] @ np.exp(draw["column_offsets"]) for draw in draws]
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.02)


def test_the_softmax_is_sampled_by_the_size_of_the_catalogue():
    recipe, rng = load_recipe(), np.random.default_rng(0)
    small, large = (ItemSampler(np.ones(size), recipe).draw(np.array([1]), rng) for size in (7_000, 70_000))
    assert small == {}
    assert 1500 < len(large["columns"]) < 2500


@pytest.mark.parametrize("recipe", [["tscrkg", "--rgcn_steps", 20, "--max_epochs", 12], ["tscrkg-plus"]])
def test_a_sampled_softmax_learns_nearly_as_much(train, recipe):
    options = ["--no-refit", "--recipe", *recipe]
    full, sampled = (
        record(train(*options, *more)) for more in ([], ["--full_softmax_items", 0, "--sampled_items", 30])
    )
    assert sampled["history"] != full["history"]
    assert sampled["results"][0]["recall@50"] > 0.85 * full["results"][0]["recall@50"]


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("name", ["tscr", "tscrkg-plus", "tscrkg-plus-text"])
def test_a_step_never_reads_a_value_from_the_device(corpus, encoder_dir, name, sampled):
    """The meta device has shapes and no values, so anything that would wait for a GPU raises there."""
    recipe = load_recipe(name, hidden_size=16, **SAMPLED if sampled else {})
    recipe = replace(recipe, calibrate=False) if name != "tscr" else recipe
    recipe = replace(recipe, sentence_encoder=str(encoder_dir)) if name.endswith("text") else recipe
    task = recipe.task(prepare(corpus, start_accelerator(1, "cpu"), 0, None))
    model, samples, rng = task.new_model(["train"]).train(), task.samples(["train"]), np.random.default_rng(0)
    samples.loss(model, tensors(samples.batch(np.arange(4), rng)))  # whatever is read once, before the first step
    samples.loss(model.to("meta"), tensors(samples.batch(np.arange(4, 64), rng))).backward()
    assert torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).is_meta
    assert all(weight.grad.is_meta for weight in model.parameters())


@pytest.mark.parametrize(
    ("limit", "what"), [("MOST_ITEMS", "items"), ("MOST_MESSAGES", "messages"), ("MOST_EDGES", "edges")]
)
def test_a_corpus_past_a_limit_is_refused_before_any_work(sample_dir, tmp_path, monkeypatch, capsys, limit, what):
    monkeypatch.setattr(limits, limit, 299)
    folders = ["--output_dir", str(tmp_path / "run"), "--cache_dir", str(tmp_path / "cache")]
    assert main(["train", "--data_dir", str(sample_dir), *folders]) == 1
    error = capsys.readouterr().err
    assert what in error and "the limit is 299" in error
    assert not any(tmp_path.iterdir())
