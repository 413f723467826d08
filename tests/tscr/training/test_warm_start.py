import csv
import json

import numpy as np
import pytest
import torch

import tscr
from datasets_scripts import corpus_of
from modeling_tscr import Catalogue, Item, Lexicon
from modeling_tscr.catalogue_names import NameResolver
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.training.matching import match_items
from tscr.training.warm_start import start_from


@pytest.fixture(scope="module")
def other_shop(sample_dir):
    """The sample's films under other ids, in another order and with no columns, and a few chats about them."""
    with (sample_dir / "items.csv").open() as file:
        items = [{"id": f"x{row['id']}", "title": row["title"].upper()} for row in csv.DictReader(file)][::-1]
    dialogues = [json.loads(line) for line in (sample_dir / "dialogues.jsonl").read_text().splitlines()]
    for message in (message for dialogue in dialogues for message in dialogue["messages"]):
        message["items"] = [f"x{id_}" for id_ in message["items"]]
    return {"train": dialogues[:20], "test": dialogues[270:]}, [{"id": "new", "title": "Quite New"}, *items]


def test_items_match_by_title_and_year_and_namesakes_by_their_facts():
    titles = ["Heat (1995)", "Heat (1986)", "Dune (1984)", "Dune (2021)", "Amélie & Me (2001)", "Up (2009)"]
    catalogue = tuple(Item(str(number), title) for number, title in enumerate(titles))
    old = NameResolver(Catalogue.from_triples(catalogue, [(3, "director", "D. V.")]), Lexicon(popularity={"2": 5}))
    new = ["heat (1987)", "Dune", "Dune", "Amelie and me", "Up (1976)", "Other"]
    items = [Item(str(number), title) for number, title in enumerate(new)]
    found = match_items(Catalogue.from_triples(items, [(1, "by", "d v")]), old)
    assert found.tolist() == [1, 3, 2, 4, -1, -1]
    renamed = (*catalogue[:5], Item("5", "Upwards"))
    assert match_items(Catalogue.from_triples(renamed), old).tolist() == list(range(6))


def test_an_untrained_start_on_the_same_corpus_answers_as_the_checkpoint_did(train, plus_checkpoint):
    old = train("--no-blend")
    new = train("--init_from", old, "--learning_rate", 0, "--no-calibrate", "--no-blend")
    for before, after in zip(*(load_pipeline(str(x))("I loved Alien, no comedy") for x in (old, new)), strict=True):
        assert (before["id"], before["score"]) == (after["id"], pytest.approx(after["score"], rel=0.05))
    # The checkpoint has seen the validation split, so only the test split is scored.
    assert {result["split"] for result in json.loads((new / "run.json").read_text())["results"]} == {"test"}


def test_every_kind_of_model_carries_its_weights_to_another_vocabulary(any_checkpoint, other_shop, tmp_path):
    new = tscr.train(*other_shop, init_from=any_checkpoint, learning_rate=0, max_epochs=1, output_dir=tmp_path)
    old = load_pipeline(str(any_checkpoint))
    name = "entity_embeddings" if old.model.config.model_type == "tscr" else "networks.0.items.id_embeddings"
    before, after = (x.model.get_parameter(f"{name}.weight") for x in (old, new))
    assert torch.equal(after[1:301], before[:300].flip(0))
    assert new.run["init_from"]["matched_items"] == 300
    assert load_pipeline(str(tmp_path))("no horror") == new("no horror")
    assert f"Starting checkpoint: {any_checkpoint.name}" in (tmp_path / "README.md").read_text()


def test_a_start_beats_training_from_scratch_on_a_few_chats(plus_checkpoint, other_shop):
    scratch, started = (tscr.train(*other_shop, init_from=x).run["results"][1] for x in (None, plus_checkpoint))
    assert started["intervals"]["recall@10"][0] > scratch["intervals"]["recall@10"][1]


def test_a_few_shared_titles_are_not_taken_for_the_same_things(plus_checkpoint):
    books = [{"id": number, "title": title} for number, title in enumerate(["Jaws", "Emma", "Beloved", "Ulysses"])]
    corpus = corpus_of([[{"role": "user", "content": "Hi"}]] * 9, books)
    started, start = start_from(load_pipeline(str(plus_checkpoint)), corpus)
    assert not len(started.graph.edges) and np.all(start.nodes == -1)


@pytest.mark.parametrize(
    ("options", "message"), [(["--recipe", "tscr"], "Use --recipe tscrkg-plus"), (["--hidden_size", "8"], "is 16")]
)
def test_a_checkpoint_that_does_not_fit_the_settings_is_refused(plus_checkpoint, capsys, options, message):
    assert main(["train", "--init_from", str(plus_checkpoint), *options]) == 1
    assert message in capsys.readouterr().err
