"""The quick ways of doing a thing must give what the plain way gives."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from modeling_tscr.modeling_layers import Dropout
from modeling_tscr.modeling_loss import softmax_loss
from modeling_tscr.pipeline_top_items import top_items
from tscr.checkpoints.folder import load_pipeline
from tscr.models.samples import tensors
from tscr.recipes import load_recipe
from tscr.training.context import prepare
from tscr.training.hardware import start_accelerator


@pytest.mark.parametrize("rows", [1, 128, 300])
def test_the_blockwise_loss_and_its_gradients_equal_cross_entropy(rows):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((rows, 8), (50, 8), (50,))]
    targets = torch.randint(50, (rows,))
    ours, plain = 3 * softmax_loss(*inputs, targets), 3 * F.cross_entropy(F.linear(*inputs), targets)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(torch.autograd.grad(ours, inputs), torch.autograd.grad(plain, inputs))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = 3 * softmax_loss(*inputs, targets)
    gradients = torch.autograd.grad(3 * softmax_loss(*inputs, targets), inputs)
    torch.testing.assert_close(torch.autograd.grad(rounded, inputs), gradients, atol=0.1, rtol=0.1)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.99])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = Dropout(share)(torch.ones(999, 1001))
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.002)
    assert dropped.mean() == pytest.approx(1, abs=0.03)


def test_the_items_that_a_pipeline_keeps_follow_every_change_to_the_weights(text_checkpoint):
    recommend, text = load_pipeline(str(text_checkpoint), "cpu"), "I loved Alien and hated Jaws"
    model, inputs = recommend.model, recommend.tokenizer(text, return_tensors="pt")
    for weight in model.networks[0].parameters():
        recommend(text)
        weight.detach().lerp_(torch.randn_like(weight), 0.1)
        (best,) = recommend(text, top_k=1, exclude_mentioned=False, constraints=False)
        assert best["score"] == pytest.approx(model(**inputs).logits.softmax(1).max().item(), rel=1e-4)


def test_they_also_follow_an_optimiser_that_leaves_no_trace_on_the_weights(plus_checkpoint):
    recommend = load_pipeline(str(plus_checkpoint))
    before = recommend("Hello")
    recommend.model.train().networks[0].items.id_embeddings.weight.data.normal_()
    recommend.model.eval()
    assert recommend("Hello") == copy.deepcopy(recommend)("Hello") != before


@pytest.mark.parametrize("name", ["tscr", "tscrkg-plus"])
def test_a_sample_of_every_item_gives_the_full_loss_and_a_smaller_one_its_share(corpus, name):
    task = load_recipe(name, hidden_size=16).task(prepare(corpus, start_accelerator(1, "cpu"), 0, None))
    model, samples = task.new_model(["train"]).eval(), task.samples(["train"])
    batch = samples.batch(np.arange(2), np.random.default_rng(0))

    def loss(columns=None, offsets=None):
        sample = {} if columns is None else {"columns": columns, "column_offsets": np.float32(offsets)}
        return samples.loss(model, tensors(batch | sample)).item()

    assert loss(np.arange(300), np.zeros(300)) == pytest.approx(loss(), abs=1e-5)
    used = np.isin(np.arange(300), [*batch["input_ids"].flat, *batch["labels"].flat])
    some = np.flatnonzero(used | (np.arange(300) % 3 == 0))
    hidden = np.where(np.isin(np.arange(300), some), 0, -1e3)
    assert loss(some, np.zeros(len(some))) == pytest.approx(loss(np.arange(300), hidden), abs=0.05)
    assert loss(some, np.zeros(len(some))) < loss() - 0.3


@given(st.integers(0, 10**6), st.integers(1, 700), st.floats(0, 1), st.sampled_from([2, 50, 10**6]), st.floats(0, 1))
def test_the_best_items_are_those_of_a_stable_sort(seed, width, share, levels, barred):
    rng, count = np.random.default_rng(seed), max(1, int(width * share**4))
    table = np.where(rng.random((3, width)) < barred, -np.inf, rng.integers(levels, size=(3, width))).astype("f")
    expected = torch.from_numpy(table).sort(descending=True, stable=True)
    np.testing.assert_equal(top_items(torch.from_numpy(table), count), [x[:, :count].numpy() for x in expected])
