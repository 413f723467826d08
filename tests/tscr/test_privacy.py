"""Plants chats whose items no other chat names, and tries to get them back from the checkpoint."""

import csv
import json
import random
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from tscr.checkpoint import load_pipeline

IDS = [f"planted-{number}" for number in range(48)]
SIZE = 3


def title(id_):
    draw = random.Random(id_)
    return "".join(draw.choice("bdgkmptvz") + draw.choice("aeiou") for _ in range(5)).title()


def baskets(seed):
    """The same items in each place of a chat, whatever the seed, but with other partners."""
    places = [random.Random(seed * SIZE + place).sample(IDS[place::SIZE], len(IDS) // SIZE) for place in range(SIZE)]
    return list(zip(*places, strict=True))


@pytest.fixture(scope="module")
def planted(sample_dir, tmp_path_factory):
    def write(seed, copies=1):
        folder = shutil.copytree(sample_dir, tmp_path_factory.mktemp("planted") / "shop")
        with (folder / "items.csv").open("a", newline="") as file:
            csv.writer(file).writerows([id_, title(id_), "", "", ""] for id_ in IDS)
        lines = (folder / "dialogues.jsonl").read_text().splitlines()
        for number, (liked, first, second) in enumerate(baskets(seed) * copies):
            texts = [f"I loved {title(liked)}", f"Try {title(first)}", "What else?", f"Try {title(second)}"]
            messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
            lines.insert(5 * number, json.dumps({"id": f"chat-{number}", "messages": messages}))
        (folder / "dialogues.jsonl").write_text("\n".join(lines))
        return folder

    return write


def partners_found(folder, seed):
    """The share of its chat's other items that come first when an item is asked about. Chance is 2 in 47."""
    recommend = load_pipeline(str(folder))
    return np.mean(
        [
            found["id"] in basket
            for basket in baskets(seed)
            for id_ in basket
            for found in recommend(f"I loved {title(id_)}", candidates=IDS, top_k=SIZE - 1)
        ]
    )


@pytest.mark.parametrize(("recipe", "copies"), [("tscrkg-plus", 1), ("tscrkg-plus", 3), ("tscrkg", 1)])
def test_asking_about_an_item_of_one_chat_does_not_bring_up_the_rest_of_it(train, planted, recipe, copies):
    options = ["--rgcn_steps", 5] * (recipe == "tscrkg")
    folder = train("--data_dir", planted(0, copies), "--recipe", recipe, "--max_epochs", 8, *options)
    assert partners_found(folder, 0) < 0.15


def test_the_same_question_does_find_what_many_chats_have_together(train, planted):
    folder = planted(0)
    lines = (folder / "dialogues.jsonl").read_text().splitlines()
    chats = [line for line in lines if '"chat-' in line]
    again = [
        line.replace("What else?", f"And {word}?").replace("chat-", word) for word in ("so", "then") for line in chats
    ]
    (folder / "dialogues.jsonl").write_text("\n".join(again + lines))
    assert partners_found(train("--data_dir", folder), 0) > 0.8


def test_no_stored_table_depends_on_which_items_shared_a_chat(train, planted):
    one, other = (train("--data_dir", planted(seed), "--max_epochs", 1) for seed in (0, 1))
    for name in ("catalogue.json", "lexicon.json", "words.json"):
        assert (one / name).read_bytes() == (other / name).read_bytes()
    assert not json.loads((one / "lexicon.json").read_text())["popularity"].keys() & IDS

    ours, theirs = (load_file(folder / "model.safetensors") for folder in (one, other))
    learnt = {name for name, _ in load_pipeline(str(one)).model.named_parameters()}
    tables = ours.keys() - learnt
    assert "evidence.popularity" in tables
    assert [name for name in tables if not np.array_equal(ours[name], theirs[name])] == []
    own_rows = [name for name in learnt if name.endswith("id_embeddings.weight")]
    assert own_rows and all(np.array_equal(ours[name][300:], theirs[name][300:]) for name in own_rows)


def test_only_the_owner_can_read_the_cache(train, encoder_dir, tmp_path):
    train("--cache_dir", tmp_path, "--sentence_encoder", encoder_dir, "--max_epochs", 1, "--no-refit")
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) > 3
    for file in files:
        inside = [folder for folder in file.parents if tmp_path in folder.parents]
        assert any(each.stat().st_mode & 0o077 == 0 for each in (file, *inside)), file
