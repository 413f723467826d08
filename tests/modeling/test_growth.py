from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

from datasets_scripts import corpus_of, fit_tokenizer
from modeling_tscr import RecommendationPipeline, TSCRModel
from modeling_tscr.modeling_evidence import UNSEEN
from tscr.checkpoints.folder import load_pipeline

ROWS = [
    {"id": "n1", "Title": "Quokka Quest (2031)", "genre": "Comedy", "starring": "will ferrell|Zed Newcomer"},
    {"id": 900, "title": "Night Cellar", "aliases": ["Der Keller"], "genre": "horror|science fiction", "mood": None},
]


@pytest.fixture(scope="module")
def grown(any_checkpoint):
    recommend = load_pipeline(str(any_checkpoint))
    recommend("no horror")
    recommend.add_items(ROWS)
    return recommend


def logits(recommend, text):
    return recommend.model(**recommend.tokenizer(text, return_tensors="pt")).logits[0]


def test_new_items_are_linked_filtered_and_explained_at_once(grown):
    mentions = grown.tokenizer.mentions("quokka quest, der keller, Zed Newcomer")
    assert [mention.item_id for mention in mentions] == ["n1", "900", None]
    assert grown("no sci-fi", candidates=["900"]) == grown("I loved Quokka Quest", candidates=["n1"]) == []
    (result,) = grown("I loved Blades of Glory", candidates=["n1"])
    assert result["because"] == "stars Will Ferrell, like Blades of Glory (2007)"
    assert result["score"] > 0
    assert logits(grown, "Zed Newcomer").isfinite().all()


def test_a_new_item_rises_when_the_chat_fits_it(plus_checkpoint):
    recommend = load_pipeline(str(plus_checkpoint))
    recommend.add_items(pd.DataFrame([ROWS[0] | {"aliases": None}]))

    def rank(text):
        return [result["id"] for result in recommend(text, top_k=301, explain=False, constraints=False)].index("n1")

    assert 2 * rank("a comedy with Will Ferrell") < min(rank("hello"), rank("a horror like Alien"))
    assert rank("anything with Zed Newcomer") < rank("hello")


def test_the_old_items_keep_their_order(grown, recommend):
    old, new = (logits(each, "a western like Jaws, with Tom Hanks")[:300].detach().cpu() for each in (recommend, grown))
    assert np.corrcoef(old, new)[0, 1] > 0.999


def test_it_is_saved_with_them(grown, tmp_path):
    grown.save_pretrained(tmp_path)
    assert torch.equal(logits(load_pipeline(str(tmp_path)), "Quokka Quest"), logits(grown, "Quokka Quest"))


def test_a_new_item_is_described_as_training_describes_an_unseen_one(text_checkpoint, sample_dir):
    recommend = load_pipeline(str(text_checkpoint))
    figures = recommend.model.evidence.popularity[0]
    torch.testing.assert_close(figures[figures[:, -1] == 1][0].cpu(), torch.tensor(UNSEEN))
    recommend.add_items(
        [row | {"id": f"copy-{row['id']}"} for row in pd.read_csv(sample_dir / "items.csv")[:9].to_dict("records")]
    )
    text = recommend.model.networks[0].items.text
    assert (text[:9] * text[300:]).sum(dim=1).min() > 0.9


def test_a_column_keeps_its_type_however_few_rows_are_added():
    blurb = "A long and winding story about a family that lives by the sea."
    rows = [{"id": n, "title": f"Book {n}", "blurb": blurb, "code": f"X{n}", "genre": "saga"} for n in range(9)]
    tokenizer = fit_tokenizer(corpus_of([[{"role": "user", "content": "Hi"}]] * 9, rows))
    recommend = RecommendationPipeline(model=TSCRModel.from_catalogue(tokenizer), tokenizer=tokenizer)
    recommend.add_items([{"id": "new", "title": "New", "blurb": "Short.", "code": "none yet", "genre": "1"}])
    catalogue = recommend.tokenizer.catalogue
    assert (catalogue[9].description, catalogue.graph.entities) == ("Short.", ("saga", "1"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROWS[0], {"id": "1", "title": "Again"}], "'1' is already in the catalogue"),
        ([ROWS[0], ROWS[0]], "Row 2: the id 'n1' is also"),
        ([{"id": "x"}], "Row 1: the item has no title"),
        (ROWS[0], "list of dicts"),
        ("items.csv", "list of dicts"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(recommend, rows, message):
    with pytest.raises(ValueError, match=message):
        recommend.add_items(rows)
    assert len(recommend.tokenizer.item_ids) == recommend.model.config.num_items == 300


def test_parallel_adds_lose_no_item(plus_checkpoint):
    recommend = load_pipeline(str(plus_checkpoint))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(recommend.add_items, ([{"id": f"n{n}", "title": f"Quokka {n}"}] for n in range(8))))
    assert sorted(recommend.tokenizer.item_ids[300:]) == [f"n{n}" for n in range(8)]
    assert len(recommend("Hello", top_k=999)) == 308


@pytest.mark.parametrize("stage", ["preprocess", "_forward", "postprocess"])
def test_a_request_keeps_its_catalogue_when_items_come_in_the_middle_of_it(any_checkpoint, monkeypatch, stage):
    recommend, text = load_pipeline(str(any_checkpoint)), "A comedy with Will Ferrell, no horror"
    before, work = recommend(text, top_k=999), getattr(recommend, stage)
    with monkeypatch.context() as patch:
        patch.setattr(recommend, stage, lambda *args, **kwargs: recommend.add_items(ROWS) or work(*args, **kwargs))
        assert recommend(text, top_k=999) == before
    assert len(recommend(text, top_k=999)) == len(before) + 1
