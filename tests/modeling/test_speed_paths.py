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


def test_what_is_kept_between_requests_follows_every_change_to_the_weights(text_checkpoint):
    recommend = load_pipeline(str(text_checkpoint))
    model, inputs = recommend.model, recommend.tokenizer("I loved Alien and hated Jaws", return_tensors="pt")
    for tensor in [*model.networks[0].parameters(), model.evidence.popularity, model.networks[0].items.text]:
        with torch.no_grad():
            model(**inputs)
            torch._foreach_lerp_([tensor], [torch.randn_like(tensor)], 0.1)
            kept = model(**inputs).logits
        torch.testing.assert_close(kept, model(**inputs).logits)


def test_a_sample_of_every_item_gives_the_full_loss_and_a_smaller_one_its_share(recommend):
    model, tokenizer = copy.deepcopy(recommend.model), recommend.tokenizer
    model.blend = None
    inputs = tokenizer(["I loved @7 and hated @2", "A western"], return_tensors="np")
    if model.config.model_type == "tscr":
        labels = np.full_like(inputs["input_ids"], -100)
        labels[:, -1] = [4, 6]
    else:
        labels = np.array([[0, 4], [1, 6]])

    def loss(columns=None, offsets=None):
        sample = {} if columns is None else {"columns": columns, "column_offsets": np.float32(offsets)}
        return model(**inputs, labels=labels, **sample).loss.item()

    assert loss(np.arange(300), np.zeros(300)) == pytest.approx(loss(), abs=1e-5)
    some = np.flatnonzero((np.arange(300) % 3 == 0) | (np.arange(300) < 8))
    hidden = np.where(np.isin(np.arange(300), some), 0, -1e3)
    assert loss(some, np.zeros(len(some))) == pytest.approx(loss(np.arange(300), hidden), abs=0.05)
    assert loss(some, np.zeros(len(some))) < loss() - 0.3


@given(st.integers(0, 10**6), st.integers(1, 700), st.floats(0, 1), st.sampled_from([2, 50, 10**6]), st.floats(0, 1))
def test_the_best_items_are_those_of_a_stable_sort(seed, width, share, levels, barred):
    rng, count = np.random.default_rng(seed), max(1, int(width * share**4))
    table = np.where(rng.random((3, width)) < barred, -np.inf, rng.integers(levels, size=(3, width))).astype("f")
    expected = torch.from_numpy(table).sort(descending=True, stable=True)
    np.testing.assert_equal(top_items(torch.from_numpy(table), count), [x[:, :count].numpy() for x in expected])
