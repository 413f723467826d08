import json
import re
import runpy
from collections import Counter
from itertools import islice
from statistics import mean

import pandas as pd
import pytest
from datasets import Dataset

import tscr
from datasets_scripts import corpus_of
from datasets_scripts.overlap import without_copies
from tscr.checkpoints.folder import load_pipeline
from tscr.reports import format_results


@pytest.fixture(scope="module")
def shop(root):
    return runpy.run_path(str(root / "benchmarks" / "shops.py"))["shop"]


def test_data_frames_train_without_files_and_the_run_ends_beside_the_baselines(shop, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    items, dialogues = shop("attributes", 60, seed=0)
    log = pd.DataFrame(
        {"Dialogue ID": number, "Role": {"user": "Customer", "assistant": "Agent"}[x["role"]], "Content": x["content"]}
        for number, dialogue in enumerate(islice(dialogues, 200))
        for x in dialogue["messages"]
    )
    recommend = tscr.train(log, pd.DataFrame(items), roles={"customer": "user", "agent": "assistant"}, max_epochs=2)
    printed = capsys.readouterr().out
    assert all(f"\n  {name} " in printed for name in ("model", "popularity", "co-mention", "attributes"))
    assert "The validation split is too small to tell" in printed
    assert not list(tmp_path.iterdir())
    genres = {item["id"]: item["genre"] for item in items}
    assert {genres[item["id"]] for item in recommend("Do you have any jazz?", top_k=2)} == {"jazz"}

    recommend.add_items([{"id": "new", "title": "Zanzibar Nights", "genre": "jazz", "price": "$9.99"}])
    assert not any("$" in name for name in recommend.tokenizer.catalogue.graph.entities)
    recommend.save_pretrained("saved")
    assert load_pipeline("saved")("some jazz") == recommend("some jazz")


def test_an_output_folder_gets_the_checkpoint_and_is_not_overwritten(shop, tmp_path):
    items, dialogues = shop("mixed", 60, seed=0)
    tables = Dataset.from_list(list(islice(dialogues, 50))), Dataset.from_list(items)
    recommend = tscr.train(*tables, recipe="tscr", output_dir=tmp_path, max_epochs=1)
    assert load_pipeline(str(tmp_path))("Hello") == recommend("Hello")
    with pytest.raises(ValueError, match="is not empty"):
        tscr.train(*tables, output_dir=tmp_path)


@pytest.mark.parametrize(
    ("rule", "size"), [("popularity", 200), ("co-mention", 1000), ("attributes", 200), ("mixed", 200)]
)
@pytest.mark.slow
def test_on_a_small_shop_the_default_recipe_is_behind_no_baseline(shop, rule, size):
    items, dialogues = shop(rule, 300, seed=7)
    splits = {"train": list(islice(dialogues, size)), "test": list(islice(dialogues, 300))}
    result = tscr.train(splits, items).run["results"][1]
    assert (result["split"], result["protocol"]) == ("test", "standard")
    assert "BEHIND" not in format_results([result])
    assert result["mrr"] > 0.9 * max(baseline["mrr"] for baseline in result["baselines"].values())


def test_where_most_items_are_rare_it_finds_what_the_privacy_rule_leaves(shop):
    """The co-mention baseline is far ahead here, since it uses pairs that one dialogue alone has."""
    items, dialogues = shop("co-mention", 300, seed=7)
    splits = {"train": list(islice(dialogues, 200)), "test": list(islice(dialogues, 300))}
    recommend = tscr.train(splits, items)
    train, test = (
        [[each.item_id for each in recommend.tokenizer.mentions(row["messages"]) if each.item_id] for row in rows]
        for rows in splits.values()
    )
    known = {item for item, count in Counter(item for row in train for item in set(row)).items() if count >= 3}
    reachable = mean(row[n] in known and not known.isdisjoint(row[:n]) for row in test for n in range(1, len(row)))
    result = recommend.run["results"][1]
    assert result["recall@50"] > 0.9 * reachable and result["recall@10"] > 0.7 * reachable > 0.2


def test_a_model_that_has_learned_nothing_is_said_to_be_behind(shop, capsys):
    items, dialogues = shop("attributes", 300, seed=0)
    tscr.train(list(islice(dialogues, 900)), items, recipe="tscr", learning_rate=0, max_epochs=1, refit=False)
    assert re.search("BEHIND [^;.]*attributes", capsys.readouterr().out)


def test_a_held_out_dialogue_is_not_trained_on_as_well(shop):
    items, dialogues = shop("mixed", 60, seed=0)
    train, validation, test = (list(islice(dialogues, count)) for count in (40, 5, 5))
    clean, copied = (
        tscr.train({"train": rows, "validation": validation, "test": test}, items, max_epochs=1)
        for rows in (train, [*test[:2], *train, validation[0]])
    )
    assert copied.run["results"] == clean.run["results"]


def test_a_long_dialogue_that_the_data_repeat_is_trained_on_once():
    def chat(item):
        return [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "This", "items": [item]}] * 2

    splits = {"train": [chat("1"), chat("2"), chat("1"), chat("1")], "validation": [chat("1")[:2]]}
    kept = without_copies(corpus_of(splits, [("1", "Emma"), ("2", "Dune")])).dialogues["train"]
    assert [messages[1]["items"] for messages in kept["messages"]] == [["2"], ["1"]]


def test_evaluate_gives_the_figures_of_the_run_and_compares_two_models(plus_checkpoint, checkpoint, corpus):
    recorded = json.loads((plus_checkpoint / "run.json").read_text())["results"][2]
    assert tscr.evaluate(load_pipeline(str(plus_checkpoint)), corpus, protocol="new")["mrr"] == recorded["mrr"]
    result = tscr.evaluate(plus_checkpoint, corpus, against=checkpoint)
    assert result["baselines"]["other"]["mrr"] == tscr.evaluate(checkpoint, corpus)["mrr"] < result["mrr"]
    with pytest.raises(ValueError, match="was trained on the validation split"):
        tscr.evaluate(plus_checkpoint, corpus, split="validation")
    with pytest.raises(ValueError, match="corpus from `load_corpus`"):
        tscr.evaluate(plus_checkpoint, "redial")
