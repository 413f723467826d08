"""What a model makes of a request from its catalogue alone. Here it has no encoder, and so goes by the words."""

import json
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

import tscr
from modeling_tscr import TASK
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main

SHOP = [
    ("cover", "Cover for 3-seat sofa", 40, "Washable, for any sofa.", {}),
    ("throw", "Sofa cover", 30, "Keeps a sofa clean.", {}),
    ("sofa", "Linen sofa", 900, "Seats three.", {}),
    ("leather", "Leather sofa", 1200, "Seats two.", {}),
    ("frame", "Oak bed frame", 400, "", {}),
    ("bed", "Day-bed", 380, "", {}),
    ("cot", "Children's bed", 200, "", {"category": "Children"}),
    *((f"hoodie-{size}", "Trail Hoodie", 50, "Thick fleece for winter.", {"size": size}) for size in "SML"),
    ("coat", "Winter Coat", 90, "Warm wool for winter.", {"stock": 0}),
    ("card64", "Memory Card 64GB", 9, "", {"sku": "MC-7064X"}),
    ("card128", "Memory Card 128GB", 15, "", {"sku": "MC-7128X"}),
    ("nuts", "Granola Bar", 2, "Oats, honey and roasted nuts.", {}),
    ("plain", "Seed Granola", 2, "A nut-free mix of oats.", {}),
    ("good", "Camp Lantern", 20, "A lamp for tents.", {"rating": 4.8}),
    ("poor", "Dome Lantern", 20, "A lamp for tents.", {"rating": 2.1}),
]
ROWS = [
    {"id": id_, "title": title, "price": price, "description": text} | more for id_, title, price, text, more in SHOP
]


@pytest.fixture(scope="module")
def shop():
    return tscr.train(items=ROWS)


def ids(recommend, *said, **options):
    return [item["id"] for item in recommend([{"role": "user", "content": text} for text in said], **options)]


@pytest.mark.parametrize(
    ("said", "best"),
    [
        (["a sofa"], {"sofa", "leather"}),
        (["I'm looking for sofas"], {"sofa", "leather"}),
        (["a cover for my sofa"], {"cover", "throw"}),
        (["for my sofa I need a cover"], {"cover", "throw"}),
        (["a bed"], {"frame", "bed", "cot"}),
        (["a sofa, but not leather"], {"sofa"}),
        (["a sofa that isn't linen"], {"leather"}),
        (["I don't want a leather sofa"], {"sofa"}),
        (["a sofa", "no linen sofas please"], {"leather"}),
        (["I loved the Camp Lantern", "now something with oats and honey"], {"nuts"}),
        (["I loved the Camp Lantern, and I need a sofa"], {"sofa", "leather"}),
        (["a daybed"], {"bed"}),
        (["a sofa that doesn't feel like leather"], {"sofa"}),
        (["a sofa, I'm sick of linen"], {"leather"}),
        (["I'd like a snack with oats, such as seed granola"], {"nuts"}),
        (["Can I have a lantern that doesn't take too long?"], {"good", "poor"}),
        (["a sofa", "in leather"], {"leather"}),
        (["a leather sofa", "forget the sofa, I need a lamp"], {"good", "poor"}),
        (["granola without nuts"], {"plain"}),
        (["nut-free granola"], {"plain"}),
        (["granola with nuts"], {"nuts"}),
        (["a card with 128 GB"], {"card128"}),
        (["mc7064x"], {"card64"}),
        (["a gift for a 4 year old"], {"cot"}),
        (["something for a tent"], {"good"}),
        (["I can't find my tent in the dark"], {"good"}),
    ],
)
def test_the_items_that_fit_a_request_come_first(shop, said, best):
    assert set(ids(shop, *said, top_k=len(best))) == best


@pytest.mark.parametrize(
    "text",
    ["trail hoodie in medium", "Do you have the Trail Hoodie?", "I'd like a Trail Hoodie", "a warm trail hoodie"],
)
def test_an_item_that_is_asked_for_by_name_is_offered(shop, text):
    first, *_ = shop(text)
    assert (first["title"], first["because"]) == ("Trail Hoodie", "asked for by name")


@pytest.mark.parametrize(
    "text",
    [
        "I loved the Trail Hoodie",
        "I want something like the Trail Hoodie",
        "I bought a Trail Hoodie",
        "@hoodie-S",
        "trail hoodie was great",
    ],
)
def test_an_item_that_the_user_has_is_left_out_with_its_variants(shop, text):
    assert not any(id_.startswith("hoodie") for id_ in ids(shop, text, top_k=99))


@pytest.mark.parametrize(
    ("text", "genre"),
    [
        ("a film for my 5 year old daughter", "family"),
        ("something light to cheer me up", "comedy"),
        ("I need a good cry", "drama"),
    ],
)
def test_a_roundabout_request_finds_its_genre(plus_checkpoint, text, genre):
    for found in load_pipeline(str(plus_checkpoint))(text, top_k=5):
        assert genre in found["fields"]["genre"]
        assert found["because"].startswith(f"in the {genre} genre, to suit the request")


@pytest.mark.parametrize(
    ("text", "best"), [("我想要不锈钢的杯子", "steel"), ("杯子，不要玻璃的", "steel"), ("推荐玻璃杯", "glass")]
)
def test_a_chinese_request_is_read_by_pairs_of_characters(text, best):
    titles = {"glass": "透明玻璃杯子", "steel": "不锈钢保温杯子", "coat": "羊毛外套"}
    assert tscr.train(items=list(titles.items()))(text)[0]["id"] == best


def test_a_liked_item_brings_its_like(shop):
    assert ids(shop, "I loved the Camp Lantern")[0] == "poor"


WORDS = st.sampled_from(["a", "no", "hoodie", "winter", "coat", "for", ",", "not", "4", "yo", "free"])


@given(st.text(max_size=30) | st.lists(WORDS).map(" ".join))
def test_no_request_gets_a_product_twice_or_an_item_that_is_out_of_stock(shop, text):
    found = shop(f"{text}.", top_k=99)
    assert len({item["title"] for item in found}) == len(found)
    assert len(found) >= 13 or shop.understand(f"{text}.")["limits"]
    assert "coat" not in {item["id"] for item in found}
    assert all(0 <= item["score"] <= 1 for item in found)


def test_without_the_filters_every_variant_has_its_place(shop):
    assert ids(shop, "fleece", top_k=3, exclude_mentioned=False) == ["hoodie-S", "hoodie-M", "hoodie-L"]
    assert ids(shop, "fleece", top_k=1, exclude=["hoodie-S"]) == ["hoodie-M"]


def test_a_result_has_its_own_copy_of_the_fields_and_names_the_words_that_matched(shop):
    (found,) = shop("warm winter fleece", top_k=1)
    assert found["fields"] == {"description": "Thick fleece for winter.", "price": 50, "size": ["S"]}
    assert found["because"] == 'matches "winter", "fleece"'
    found["fields"]["size"].clear()
    assert shop("fleece")[0]["fields"]["size"] == ["S"]


def test_an_added_row_is_read_as_those_of_training_were():
    recommend = tscr.train(items=[{"title": "Heat", "genre": "crime", "star1": "Al Roe", "star2": "Bo Day"}])
    recommend.add_items([{"id": "up", "title": "Up", "genre": "crime, comedy", "star1": "Bo Day"}])
    graph = recommend.tokenizer.catalogue.graph
    assert (graph.relations, graph.entities) == (("genre", "star"), ("Al Roe", "Bo Day", "crime", "comedy"))


def test_an_added_item_is_found_by_its_words_and_saved(shop, tmp_path):
    grown = pickle.loads(pickle.dumps(shop))
    grown.add_items([{"id": "new", "title": "Kayak", "description": "For white water.", "price": "$1,299.00"}])
    grown.save_pretrained(tmp_path)
    loaded = pipeline(TASK, model=str(tmp_path), device="cpu")
    assert loaded("white water") == grown("white water")
    assert loaded("white water")[0]["fields"]["price"] == 1299


@pytest.mark.slow
def test_a_model_of_a_catalogue_loads_without_the_package_and_exports(catalogue_checkpoint, python):
    recommend, texts = load_pipeline(str(catalogue_checkpoint), "cpu"), ["a dark western, no comedy", "I loved Alien"]
    load = f"pipeline({TASK!r}, model={str(catalogue_checkpoint)!r}, trust_remote_code=True)"
    printed = python("-c", f"from transformers import pipeline; print({load}({texts[0]!r})[0]['id'])")
    assert printed.strip() == recommend(texts[0])[0]["id"]
    inputs, other = (dict(recommend.tokenizer(x, return_tensors="pt")) for x in (texts, ["a long war story", *texts]))
    shapes = {name: [torch.export.Dim.DYNAMIC] * 2 for name in inputs}
    exported = torch.export.export(recommend.model, (), inputs, dynamic_shapes=shapes).module()
    torch.testing.assert_close(exported(**other).logits, recommend.model(**other).logits, atol=1e-3, rtol=1e-3)


def test_a_model_of_a_catalogue_answers_alike_in_any_batch_and_has_a_loss(catalogue_checkpoint):
    recommend, texts = load_pipeline(str(catalogue_checkpoint)), ["a dark western, no comedy", "I loved Alien", "?"]
    together = recommend.model(**recommend.tokenizer(texts, return_tensors="pt"), labels=torch.tensor([1, 2, 3]))
    alone = torch.cat([recommend.model(**recommend.tokenizer(text, return_tensors="pt")).logits for text in texts])
    torch.testing.assert_close(together.logits, alone, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(together.loss, -together.logits[[0, 1, 2], [1, 2, 3]].mean())
    recommend.add_items([{"id": "new", "title": "Quokka Quest"}])
    assert ids(recommend, "quokka") != [] and recommend("quokka", candidates=["new"])[0]["score"] > 1 / 301


@pytest.mark.parametrize("option", [["--recipe", "tscr"], ["--no-matcher"], ["--init_from"]])
def test_what_needs_chats_is_refused_for_a_catalogue_alone(sample_dir, plus_checkpoint, tmp_path, capsys, option):
    option = [*option, str(plus_checkpoint)] if option == ["--init_from"] else option
    assert main(["train", "--data_dir", str(sample_dir / "items.csv"), "--output_dir", str(tmp_path), *option]) == 1
    assert "catalogue alone" in capsys.readouterr().err


def test_chats_leave_a_request_in_new_words_to_the_catalogue(shop):
    chats = [
        [{"role": "user", "content": f"Any idea, order {n}?"}, {"role": "assistant", "content": "Try the Day-bed"}]
        for n in range(60)
    ]
    both = tscr.train(chats, ROWS, max_epochs=2, hidden_size=16)
    assert ids(both, "Any idea?")[0] == "bed"
    for text in ("a sofa, but not leather", "nut-free granola", "a card with 128 GB", "something for a tent"):
        assert ids(both, text)[0] == ids(shop, text)[0]


def test_requests_are_scored_beside_plain_search(shop, tmp_path, capsys):
    cases = [
        {"messages": [{"role": "user", "content": "a sofa, but not leather"}], "relevant": ["sofa"]},
        {"messages": "fleece", "relevant": ["bed"], "candidates": ["hoodie-S", "bed"]},
    ]
    result = tscr.evaluate(shop, requests=cases)
    assert (result["cases"], result["hit@1"], result["hit@10"]) == (2, 0.5, 1)
    assert result["ndcg@10"] == pytest.approx((1 + 0.6309) / 2, abs=1e-4)
    assert result["baselines"]["bm25"]["hit@1"] == 0
    shop.save_pretrained(tmp_path / "shop")
    file = tmp_path / "requests.jsonl"
    file.write_text("\n".join(map(json.dumps, [*cases, {"messages": "a bed", "relevant": ["gone"]}])))
    assert main(["evaluate", str(tmp_path / "shop"), "--requests", str(file)]) == 1
    assert "requests.jsonl, line 3: Unknown item id 'gone'" in capsys.readouterr().err
    (file := file.with_suffix(".csv")).write_text("Request;Relevant\na bed;bed|frame|cot\n")
    assert main(["evaluate", str(tmp_path / "shop"), "--requests", str(file)]) == 0
    assert "model           1.000      1.000      1.000" in capsys.readouterr().out
