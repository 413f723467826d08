"""Checks on the real data. They skip where those are absent."""

import json

import pandas as pd
import pytest

import tscr
from datasets_scripts import fit_tokenizer, load_corpus
from modeling_tscr.parsing_words import split_qualifier
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.evaluation import PROTOCOLS
from tscr.evaluation.protocols import build_cases


@pytest.fixture(scope="module")
def redial_tokenizer(redial):
    return fit_tokenizer(redial)


def test_the_counts_are_the_published_ones(redial, redial_tokenizer):
    assert redial.dialogues.num_rows == {"train": 9006, "validation": 1000, "test": 1342}
    assert len(redial.catalogue) == 6924
    assert (redial.graph.edges[:, 0] != redial.graph.edges[:, 2]).all()
    cases = {protocol: build_cases(redial.dialogues["test"], redial_tokenizer, protocol) for protocol in PROTOCOLS}
    assert {name: (len(found), sum(len(case.targets) for case in found)) for name, found in cases.items()} == {
        "standard": (4198, 4975),
        "new": (3838, 4472),
        "paper": (4975, 4975),
        "both-speakers": (7083, 8467),
    }


@pytest.mark.parametrize(
    ("recipe", "epochs", "published"), [("tscr", "30", (0.219, 0.446)), ("tscrkg-plus", "3", (0.295, 0.545))]
)
def test_a_run_comes_within_noise_of_the_published_validation_figures(redial_dir, tmp_path, recipe, epochs, published):
    """The figures are those of docs/results.md. The default model is all but there after three epochs."""
    options = ["--dataset", "redial", "--data_dir", str(redial_dir), "--recipe", recipe, "--max_epochs", epochs]
    assert main(["train", *options, "--no-refit", "--output_dir", str(tmp_path)]) == 0
    (result,) = json.loads((tmp_path / "run.json").read_text())["results"]
    assert "rebuilt" in result["note"]
    assert (result["recall@10"], result["recall@50"]) == pytest.approx(published, abs=0.014)


def test_well_known_titles_link_as_typed_and_small_talk_does_not(redial, redial_tokenizer):
    tokenizer = redial_tokenizer
    popularity = tokenizer.lexicon.popularity
    for item in sorted(redial.catalogue, key=lambda item: -popularity.get(item.id, 0))[:300]:
        mentions = tokenizer.mentions(f"I loved {split_qualifier(item.title)[0]}, but nothing too scary")
        assert mentions[0].item_id, item.title
    assert tokenizer.mentions("Hello! I saw it with her, and it has taken up a big part of my life.") == []


def test_a_shops_export_answers_a_request_in_other_words(data_dir, hub_encoders, tmp_path, capsys):
    assert main(["train", "--data_dir", str(data_dir / "exports" / "shopify"), "--output_dir", str(tmp_path)]) == 0
    assert "nothing to measure accuracy on" in capsys.readouterr().out
    recommend = load_pipeline(str(tmp_path))
    assert {x["title"] for x in recommend("something warm for winter", top_k=2)} == {
        "Soft Winter Jacket",
        "Yellow Wool Jumper",
    }
    assert recommend("glowing sneakers")[0]["title"] == "LED High Tops"
    assert recommend("classic varsity top in medium")[0]["fields"]["size"] == ["Small", "Medium", "Large"]


def test_a_catalogue_alone_is_ahead_of_plain_search_on_real_requests(data_dir, hub_encoders):
    folder = data_dir / "requests" / "recipes"
    recommend = tscr.train(items=pd.read_csv(folder / "items.csv", dtype=str))
    result = tscr.evaluate(recommend, requests=folder / "requests.jsonl")
    assert result["hit@1"] >= 0.5 > result["baselines"]["encoder"]["hit@1"] > result["baselines"]["bm25"]["hit@1"]


def test_real_exports_are_typed_from_their_cells(data_dir):
    ikea, imdb, woo = (
        load_corpus(data_dir=data_dir / "exports" / x).catalogue for x in ("ikea", "imdb", "woocommerce")
    )
    assert (len(ikea), len(imdb), len(woo)) == (2962, 1000, 18)
    assert {"Tables & desks", "Sideboards, buffets & console tables"} <= set(ikea.graph.entities)
    assert (imdb[0].fields["runtime"], imdb[0].fields["gross"], imdb.years[0]) == (142, 28_341_469, 1994)
    assert sum("Horror" in item.fields["genre"] for item in imdb) == 32
