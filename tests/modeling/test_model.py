import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from modeling_tscr import TSCRConfig


def random_batch(tokenizer, lengths):
    generator = torch.Generator().manual_seed(1)
    rows = [torch.randint(len(tokenizer) - 2, (length,), generator=generator).tolist() for length in lengths]
    return rows, tokenizer.pad({"input_ids": rows}, return_tensors="pt")["input_ids"]


def reference_logits(model, row):
    """`(length, items)` for one unpadded sequence, through PyTorch's own post-norm layer."""
    config = model.config
    hidden = model.entity_embeddings(torch.tensor(row)) + model.position_embeddings(torch.arange(len(row)).flip(0))
    for layer in model.layers:
        plain = nn.TransformerEncoderLayer(
            config.hidden_size, config.num_attention_heads, config.intermediate_size, 0.0, "gelu"
        )
        plain.self_attn.in_proj_weight, plain.self_attn.in_proj_bias = layer.query_key_value.parameters()
        plain.self_attn.out_proj, plain.norm1, plain.norm2 = (
            layer.attention_output,
            layer.attention_norm,
            layer.output_norm,
        )
        plain.linear1, plain.linear2 = layer.expand, layer.contract
        hidden = plain(hidden)
    return F.gelu(model.head(hidden)) @ model.entity_embeddings.weight[: config.num_items].T + model.item_bias


def test_logits_equal_those_of_a_plain_post_norm_transformer(model, tokenizer):
    rows, input_ids = random_batch(tokenizer, [1, 40, 3, 9, 16, 17, 5, 100])
    expected = torch.stack([reference_logits(model, row)[-1] for row in rows])
    assert expected.shape == (8, len(tokenizer.item_ids))
    torch.testing.assert_close(model(input_ids).logits, expected, atol=1e-4, rtol=1e-4)


def test_the_loss_and_its_gradient_come_from_the_labelled_positions_alone(model, tokenizer):
    rows, input_ids = random_batch(tokenizer, [6, 2])
    labels = torch.tensor([[7, -100, -100, 8, -100, -100], [-100] * 5 + [9]])
    output = model(input_ids, labels=labels)
    expected = torch.cat([reference_logits(model, rows[0])[[0, 3]], reference_logits(model, rows[1])[[1]]])
    expected_loss = F.cross_entropy(expected, torch.tensor([7, 8, 9]))
    torch.testing.assert_close(output.logits, expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(output.loss, expected_loss)
    weights = list(model.parameters())
    torch.testing.assert_close(torch.autograd.grad(output.loss, weights), torch.autograd.grad(expected_loss, weights))


def test_padding_changes_neither_the_result_nor_the_work(model, tokenizer):
    _, input_ids = random_batch(tokenizer, [4, 7])
    logits, work = [], []
    for padding in [(0, 0), (50, 0), (0, 50)]:
        with FlopCounterMode(display=False) as counter:
            logits.append(model(F.pad(input_ids, padding, value=tokenizer.pad_token_id)).logits)
        work.append(counter.get_total_flops())
    assert torch.equal(logits[0], logits[1]) and torch.equal(logits[0], logits[2])
    assert work[0] == work[1] == work[2] > 0


def test_an_overlong_sequence_is_refused(model):
    with pytest.raises(ValueError, match="101 tokens"):
        model(torch.zeros(1, 101, dtype=torch.long))


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match="format version 99"):
        TSCRConfig(format_version=99)
