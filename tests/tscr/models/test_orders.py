"""Training on a log of orders, in which each customer buys runs of neighbouring items."""

import random

import numpy as np
import pytest

import tscr
from tscr.checkpoints.folder import load_pipeline

COUNT = 60
ITEMS = [{"id": n, "title": f"Model{n}", "description": "Made of teak." * (n == 40)} for n in range(COUNT)]
SECRET = [{"id": f"s{n}", "title": f"Quokka{n}"} for n in range(4)]
QUICK = {"max_epochs": 2, "hidden_size": 16}


def orders(secret=("s0", "s1")):
    """One customer orders the `secret` pair again and again."""
    draw, rows = random.Random(0), []
    for number in range(400):
        first = draw.randrange(COUNT)
        rows += [{"user_id": number % 150, "session_id": number, "item_id": (first + n) % COUNT} for n in range(3)]
        rows += [{"user_id": "x", "session_id": -number, "item_id": item} for item in secret * (number % 10 == 1)]
    return rows


def after(recommend, *items, text="", **options):
    return recommend([{"role": "user", "content": text, "items": list(items)}], **options)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    tscr.train(items=ITEMS + SECRET, interactions=orders(), output_dir=folder, **QUICK)
    return load_pipeline(str(folder))


def test_the_end_of_a_history_counts_most(shop):
    assert after(shop, 9, 10, 29, 30)[0]["id"] in ("31", "32", "28")
    assert after(shop, 29, 30, 9, 10)[0]["id"] in ("11", "12", "8")


def test_a_typed_title_is_a_history_too(shop):
    typed, listed = shop("I loved Model30"), after(shop, 30)
    assert [item["id"] for item in typed] == [item["id"] for item in listed]
    assert typed[0]["because"] == "chosen together with Model30 by other customers"


def test_words_reach_the_catalogue_with_a_history_or_without(shop):
    assert shop("something in teak")[0]["id"] == "40"
    with_words, without = ([x["id"] for x in after(shop, 10, text=text, top_k=99)] for text in ("in teak", ""))
    assert with_words.index("40") < min(5, without.index("40"))


def test_a_long_history_is_left_out_whole(shop):
    assert {item["id"] for item in after(shop, *range(50), top_k=99)} == {
        *map(str, range(50, 60)),
        "s0",
        "s1",
        "s2",
        "s3",
    }


@pytest.mark.parametrize("settings", [{}, {"recipe": "tscr"}])
def test_one_customers_orders_leave_no_count_and_no_embedding_however_many_they_are(settings):
    one, other = (
        tscr.train(items=ITEMS + SECRET, interactions=orders(secret), **QUICK | settings)
        for secret in (("s0", "s1"), ("s2", "s3"))
    )
    assert one.tokenizer.lexicon == other.tokenizer.lexicon
    learnt = dict(one.model.named_parameters())
    for (name, ours), theirs in zip(one.model.state_dict().items(), other.model.state_dict().values(), strict=True):
        if name.endswith(("id_embeddings.weight", "entity_embeddings.weight", "item_bias")):
            assert np.allclose(ours[COUNT : COUNT + 4], theirs[COUNT : COUNT + 4]), name
        elif name not in learnt and "blend" not in name:
            assert np.array_equal(ours, theirs), name


def test_orders_and_chats_train_one_model():
    chats = [
        [{"role": "user", "content": f"A present, order {n}"}, {"role": "assistant", "content": "Try Model5"}]
        for n in range(100)
    ]
    both = tscr.train(chats, ITEMS + SECRET, interactions=orders(), **QUICK | {"max_epochs": 6})
    assert both.run["sources"] == ["catalogue", "interactions", "chats"]
    assert both("A present")[0]["id"] == "5"
    assert after(both, 29, 30)[0]["id"] in ("31", "32", "28")
