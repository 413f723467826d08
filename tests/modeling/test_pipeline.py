import copy

import pytest
import torch

from modeling_tscr import RecommendationPipeline

TEXT = "I loved Blades of Glory"


def ids(results):
    return [result["id"] for result in results]


def test_without_filters_the_order_and_scores_are_those_of_the_logits(recommend):
    model, tokenizer = recommend.model, recommend.tokenizer
    probabilities, order = model(**tokenizer(TEXT, return_tensors="pt")).logits[0].softmax(0).sort(descending=True)
    results = recommend(TEXT, top_k=10_000, exclude_mentioned=False, constraints=False, explain=False)
    assert ids(results) == [tokenizer.item_ids[node] for node in order]
    torch.testing.assert_close(torch.tensor([result["score"] for result in results]), probabilities)
    assert set(results[0]) == {"id", "title", "score", "fields"}


def test_strings_conversations_and_lists_of_them_agree(recommend):
    chat = [{"role": "user", "content": TEXT}]
    together = recommend([chat, "a western", TEXT], batch_size=2)
    assert [ids(result) for result in together] == [ids(recommend(one)) for one in (TEXT, "a western", chat)]
    assert len(together[0]) == 10


def test_a_mentioned_item_is_left_out_even_from_beyond_the_models_window(recommend):
    chat = [{"role": "user", "content": f"@{number}"} for number in range(1, 298)]
    assert sorted(ids(recommend(chat))) == ["298", "299", "300"]


@pytest.mark.parametrize(
    "chat",
    ["?", "cut off \ud83d", "恐怖", [{"role": "user", "content": ""}, {"role": "assistant", "content": "Hi"}]],
    ids=["no words", "half an emoji", "another script", "an empty message"],
)
def test_a_chat_with_nothing_to_go_on_still_gets_an_answer(recommend, chat):
    assert sum(result["score"] for result in recommend(chat, top_k=300)) == pytest.approx(1, abs=1e-4)


def test_candidates_and_exclude_narrow_the_choice(recommend):
    assert sorted(ids(recommend(TEXT, candidates=["1", 2, "3", "189"], exclude=["3"]))) == ["1", "2"]
    assert recommend(TEXT, candidates=[]) == []


def test_options_can_be_set_when_the_pipeline_is_made(model, tokenizer):
    recommend = RecommendationPipeline(model=model, tokenizer=tokenizer, top_k=3)
    assert (len(recommend(TEXT)), len(recommend(TEXT, top_k=4))) == (3, 4)


def test_an_explanation_prefers_a_person_to_a_genre(recommend):
    (result,) = recommend(f"{TEXT}, or any comedy", candidates=["192"])
    assert result["because"] == "stars Will Ferrell, like Blades of Glory (2007)"
    assert [tuple(edge.values()) for edge in result["path"]] == [
        ("Blades of Glory (2007)", "starring", "Will Ferrell"),
        ("Step Brothers (2008)", "starring", "Will Ferrell"),
    ]


def test_every_path_is_made_of_real_edges_and_reaches_its_item(recommend, tokenizer):
    names, graph = tokenizer.catalogue.names, tokenizer.catalogue.graph
    real = {(names[head], graph.relations[relation], names[tail]) for head, relation, tail in graph.edges}
    results = recommend("Alien, a western, or Tom Hanks", top_k=300)
    assert {len(result["path"]) for result in results} == {0, 1, 2}
    for result in results:
        assert {tuple(edge.values()) for edge in result["path"]} <= real
        assert not result["path"] or result["path"][-1]["head"] == result["title"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 0}, "top_k"),
        ({"top_k": 2.5}, "top_k"),
        ({"batch_size": 0}, "batch_size"),
        ({"exclude": "12"}, "list of item ids"),
        ({"candidates": ["nope"]}, "Unknown item id 'nope'"),
        ({"explain": "no"}, "True or False"),
        ({"topk": 3}, "Unknown option `topk`"),
    ],
)
def test_a_bad_option_gets_a_clear_error(recommend, options, message):
    with pytest.raises(ValueError, match=message):
        recommend(TEXT, **options)


def test_weights_from_another_vocabulary_are_refused(model, tokenizer):
    other = copy.deepcopy(model)
    other.config.vocabulary_hash = "another"
    with pytest.raises(ValueError, match="do not belong together"):
        RecommendationPipeline(model=other, tokenizer=tokenizer)


def items_of(tokenizer, *entities):
    linked = (tokenizer.catalogue.graph.neighbours(tokenizer.catalogue.names.index(name)) for name in entities)
    return set.intersection(*({tokenizer.item_ids[node] for node in nodes} for nodes in linked))


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("no horror", ["horror"]),
        ("anything but Adam Sandler", ["Adam Sandler"]),
        ("no rom-coms", ["romance", "comedy"]),
    ],
)
def test_exactly_what_was_ruled_out_is_left_out_until_the_filters_are_off(recommend, tokenizer, text, entities):
    assert set(tokenizer.item_ids) - set(ids(recommend(text, top_k=300))) == items_of(tokenizer, *entities) != set()
    assert len(recommend(text, top_k=300, exclude_mentioned=False, constraints=False)) == 300


def test_a_rule_outlasts_a_thousand_messages_and_yields_to_a_change_of_mind(recommend, tokenizer):
    chat = [{"role": "user", "content": text} for text in ["no horror", *["hmm, let me think"] * 998]]
    assert items_of(tokenizer, "horror").isdisjoint(ids(recommend(chat, top_k=300)))
    assert len(recommend([*chat, {"role": "user", "content": "actually horror is fine"}], top_k=300)) == 300


def test_a_title_that_could_mean_either_item_bars_both(recommend):
    assert len(recommend("I loved halloween", top_k=300)) == 298
    assert len(recommend("I loved halloween (1978)", top_k=300)) == 299


def test_text_parts_and_system_messages_change_nothing(recommend):
    parts = [{"type": "text", "text": "I loved"}, {"type": "text", "text": "Blades of Glory"}]
    assert recommend([{"role": "system", "content": "no comedy"}, {"role": "user", "content": parts}]) == recommend(
        TEXT
    )


def test_a_dislike_is_never_the_reason(recommend):
    assert not any("Blades" in str(result) for result in recommend("I hated Blades of Glory", top_k=300))


def test_a_reason_without_a_path_is_true(recommend, corpus, monkeypatch):
    # In the sample, a path nearly always says more.
    monkeypatch.setattr("modeling_tscr.pipeline_ties._SPECIFIC", 0)
    dialogues = [row["messages"] for name in ("train", "validation") for row in corpus.dialogues[name]]
    named = [{id_ for message in messages for id_ in message["labels"]} for messages in dialogues]
    popularity = recommend.tokenizer.lexicon.popularity
    source = max(popularity, key=popularity.get)
    results = recommend(f"@{source}", top_k=300)
    partners = [result for result in results if "together" in result["because"]]
    assert bool(partners) == (recommend.model.config.model_type == "tscr-plus")
    assert all(sum({source, each["id"]} <= items for items in named) >= 2 and not each["path"] for each in partners)
    # Popularity is the last resort, for an item that has no facts to tell.
    assert not any("popular" in result["because"] for result in results)
    monkeypatch.setattr("modeling_tscr.pipeline_explanations.WORDING", {})
    popular = [popularity[x["id"]] for x in recommend(f"@{source}", top_k=300) if "popular" in x["because"]]
    assert min(popular) > sum(popularity.values()) / 300
