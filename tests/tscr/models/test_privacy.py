"""Plants chats whose items no other chat names, and tries to get them back from the checkpoint."""

import random
import runpy
from itertools import islice

import numpy as np
import pytest
from safetensors.numpy import load_file

import tscr

IDS = [f"planted-{number}" for number in range(48)]
SIZE = 3
OTHER_ITEMS = 100


def title(id_):
    draw = random.Random(id_)
    return "".join(draw.choice("bdgkmptvz") + draw.choice("aeiou") for _ in range(5)).title()


def baskets(seed):
    """The same items in each place of a chat, whatever the seed, but with other partners."""
    places = [random.Random(seed * SIZE + place).sample(IDS[place::SIZE], len(IDS) // SIZE) for place in range(SIZE)]
    return list(zip(*places, strict=True))


@pytest.fixture(scope="module")
def planted(root):
    """Trains on a shop in which items go together, so that a model has every reason to use what it can of a pair."""
    shop = runpy.run_path(str(root / "benchmarks" / "shops.py"))["shop"]

    def train(seed=0, questions=("What else?",), **settings):
        items, dialogues = shop("co-mention", OTHER_ITEMS, seed=0)
        chats = [dialogue["messages"] for dialogue in islice(dialogues, 300)]
        for number, ((liked, first, second), question) in enumerate((x, y) for y in questions for x in baskets(seed)):
            texts = [f"I loved {title(liked)}", f"Try {title(first)}", question, f"Try {title(second)}"]
            chats.insert(
                5 * number, [{"role": ("user", "assistant")[n % 2], "content": x} for n, x in enumerate(texts)]
            )
        items = [*items, *({"id": id_, "title": title(id_)} for id_ in IDS)]
        return tscr.train([{"messages": chat} for chat in chats], items, **{"max_epochs": 3} | settings)

    return train


def partners_found(recommend):
    """The share of its chat's other items that come first when an item is asked about. Chance is 2 in 47."""
    return np.mean(
        [
            found["id"] in basket
            for basket in baskets(0)
            for id_ in basket
            for found in recommend(f"I loved {title(id_)}", candidates=IDS, top_k=SIZE - 1)
        ]
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"questions": ["What else?"] * 3}, {"recipe": "tscrkg", "rgcn_steps": 5, "max_epochs": 30, "patience": 30}],
    ids=["default", "exported three times", "tscrkg"],
)
@pytest.mark.slow
def test_asking_about_an_item_of_one_chat_does_not_bring_up_the_rest_of_it(planted, settings):
    assert partners_found(planted(**settings)) < 0.15


def test_the_same_question_does_find_what_three_chats_have_together(planted):
    assert partners_found(planted(questions=["What else?", "And then?", "Any more?"])) > 0.9


def test_no_stored_table_depends_on_which_items_shared_a_chat(planted, tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    recommend = planted(0, output_dir=one, max_epochs=1)
    planted(1, output_dir=other, max_epochs=1)
    for name in ("catalogue.json", "lexicon.json", "words.json"):
        assert (one / name).read_bytes() == (other / name).read_bytes()
    assert recommend.tokenizer.lexicon.popularity.keys().isdisjoint(IDS)

    ours, theirs = (load_file(folder / "model.safetensors") for folder in (one, other))
    learnt = {name for name, _ in recommend.model.named_parameters()}
    tables = ours.keys() - learnt
    assert "evidence.popularity" in tables
    assert [name for name in tables if not np.array_equal(ours[name], theirs[name])] == []
    (own_rows,) = (name for name in learnt if name.endswith("id_embeddings.weight"))
    assert np.array_equal(ours[own_rows][OTHER_ITEMS:], theirs[own_rows][OTHER_ITEMS:])


def test_only_the_owner_can_read_the_cache(train, encoder_dir, tmp_path):
    train("--cache_dir", tmp_path, "--sentence_encoder", encoder_dir, "--max_epochs", 1, "--no-refit")
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) > 3
    for file in files:
        inside = [folder for folder in file.parents if tmp_path in folder.parents]
        assert any(each.stat().st_mode & 0o077 == 0 for each in (file, *inside)), file
