import copy

import pytest
import torch

from datasets_scripts.processors.chat_samples import chat_samples, read_dialogues
from modeling_tscr.modeling_batch import ChatBatch
from modeling_tscr.modeling_items import _BagSum, _sum
from modeling_tscr.modeling_reranker import Reranker
from modeling_tscr.tokenization_plus import Kind, token_columns
from tscr.checkpoints.folder import load_pipeline


@pytest.fixture(scope="module")
def plus(plus_checkpoint):
    return load_pipeline(str(plus_checkpoint), "cpu")


@pytest.fixture(scope="module", params=["plus_checkpoint", "text_checkpoint"])
def either(request):
    return load_pipeline(str(request.getfixturevalue(request.param)), "cpu")


def logits(recommend, chat):
    return recommend.model(**recommend.tokenizer(chat, return_tensors="pt")).logits.detach()


def turns(*texts):
    return [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(texts)]


def test_each_message_is_followed_by_its_mentions_and_a_dislike_holds_until_the_user_relents(plus):
    chat = [{"role": "system", "content": "Be brief"}, *turns("no horror", "No horror? Try Jaws", "I like horror now")]
    encoded = plus.tokenizer(chat)
    assert [
        (["MESSAGE", "MENTION", "DISLIKE", "QUERY"][type_ // 2], type_ % 2) for type_ in encoded["token_type_ids"]
    ] == [
        *[("MESSAGE", 0), ("DISLIKE", 0)],
        *[("MESSAGE", 1), ("DISLIKE", 1), ("MENTION", 1)],
        *[("MESSAGE", 0), ("MENTION", 0), ("QUERY", 1)],
    ]
    assert encoded["message_ids"] == [0, 0, 1, 1, 1, 2, 2, 3]


def test_logits_are_log_probabilities_whatever_else_is_in_the_batch(either):
    chats = ["Hello", turns("I loved Alien", "Try Jaws", "I hated Jaws"), turns(*["a comedy like @192"] * 90)]
    together = logits(either, chats)
    torch.testing.assert_close(together.exp().sum(dim=1), torch.ones(3))
    torch.testing.assert_close(together, torch.cat([logits(either, [chat]) for chat in chats]), atol=1e-4, rtol=1e-4)


def test_words_and_speakers_matter_and_typed_titles_equal_markers(either):
    said = logits(either, "I loved Alien.")
    assert torch.equal(said, logits(either, "I loved @1."))
    assert not torch.allclose(said, logits(either, "Something like Alien, please."))
    assert not torch.allclose(said, logits(either, [{"role": "assistant", "content": "I loved Alien."}]))


@pytest.mark.parametrize(
    ("liked", "disliked", "similar"),
    [
        ("I loved Step Brothers", "I hated Step Brothers", ["190", "191", "193"]),
        ("horror please", "no horror please", ["38", "41", "48", "53"]),
    ],
)
def test_a_dislike_puts_similar_items_below_where_a_greeting_has_them(either, liked, disliked, similar):
    columns = either.tokenizer.catalogue.nodes_of(similar)
    up, level, down = (logits(either, text)[0, columns] for text in (liked, "Hello", disliked))
    assert (up > level).all() and (level > down + 0.5).all()


def test_one_pass_over_a_dialogue_gives_what_each_prefix_gives_alone(plus, corpus):
    split = corpus.dialogues["test"].select(range(5))
    for row, dialogue in zip(split, read_dialogues(split, plus.tokenizer), strict=True):
        (sample,) = chat_samples(dialogue, plus.tokenizer, user_weight=0, later_weight=0)
        inputs = plus.tokenizer.pad(
            [token_columns(sample.tokens) | {"attention_mask": [1] * len(sample.tokens)}], return_tensors="pt"
        )
        prefixes = [row["messages"][: token.message] for token in sample.tokens if token.type // 2 == Kind.QUERY]
        learnt = {**plus.tokenizer(prefixes, return_tensors="pt"), "request_ids": None}
        torch.testing.assert_close(plus.model(**inputs).logits, plus.model(**learnt).logits, atol=1e-4, rtol=1e-4)


def test_the_cells_that_training_scores_are_those_of_the_whole_table_for_new_and_returning_items(plus):
    model, cells = plus.model, torch.tensor([[0, 0], [0, 5], [1, 0], [1, 2]]).T
    batch, items = (
        ChatBatch(plus.tokenizer(["I loved @1", "@2 and @3"], return_tensors="pt"), 300, model.device),
        model.encode_items(),
    )
    (scores,) = model.score(batch, model.encode_chat(batch, items, None), items)
    torch.testing.assert_close(scores.of(*cells), scores.of_all()[tuple(cells)])


def test_the_reranker_takes_its_candidates_from_the_allowed_items(plus_checkpoint, monkeypatch):
    recommend, text = load_pipeline(str(plus_checkpoint), "cpu"), "I loved Alien"
    recommend.model.complete(None, None, None)
    worst = [item["id"] for item in recommend(text, top_k=300)][-20:]
    # This reranker reverses the order of its candidates.
    reranker = Reranker().requires_grad_(False)
    reranker.output.weight.zero_(), reranker.direct.weight.zero_()
    reranker.direct.weight[0, 0] = -2
    recommend.model.complete(reranker, None, None)
    monkeypatch.setattr("modeling_tscr.modeling_reranker.CANDIDATES", 20)
    assert [item["id"] for item in recommend(text, top_k=20, candidates=worst)] == worst[::-1]


def test_a_reranker_reorders_without_changing_the_total_and_survives_a_round_trip(plus, tmp_path):
    model = copy.deepcopy(plus.model)
    torch.manual_seed(0)
    model.blend, model.config.blend = Reranker(), True
    model.save_pretrained(tmp_path)
    plus.tokenizer.save_pretrained(tmp_path)
    blended = logits(load_pipeline(str(tmp_path), "cpu"), "I loved Alien")
    assert torch.equal(blended, model(**plus.tokenizer("I loved Alien", return_tensors="pt")).logits)
    assert not torch.equal(blended.argsort(), logits(plus, "I loved Alien").argsort())
    assert blended.exp().sum() == pytest.approx(1, abs=1e-4)


def test_the_item_features_own_backward_pass_equals_autograd(plus):
    (network,) = plus.model.networks
    items, embeddings = network.items, network.embeddings.weight
    bags = (items.features, items.starts, items.weights)
    fast, plain = _BagSum.apply(embeddings, bags, items._transpose(len(embeddings))), _sum(embeddings, bags)
    torch.testing.assert_close(*(torch.autograd.grad(vectors.sin().sum(), embeddings) for vectors in (fast, plain)))
