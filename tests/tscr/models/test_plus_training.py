import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts.privacy import LEAST_STRETCH, newest_windows
from datasets_scripts.processors.chat_samples import ReadTurn, chat_samples
from modeling_tscr import Catalogue, Item, Lexicon, TSCRPlusTokenizer
from modeling_tscr.modeling_reranker import FEATURES
from modeling_tscr.tokenization_plus import Kind, Reading
from tscr.checkpoints.folder import load_pipeline
from tscr.models.plus.evidence import EvidenceCounter, fold_of, mentions_of
from tscr.models.plus.reranker import fit_reranker
from tscr.recipes import load_recipe

CATALOGUE = Catalogue.from_triples([Item(str(number), f"Item{number}") for number in range(6)])


def naming(*items, role="assistant"):
    return ReadTurn(role, Reading([], [(item, False, []) for item in items], ""), list(items))


def counted(dialogues, **settings):
    counter, people = EvidenceCounter({}, (8, 6), load_recipe("tscrkg-plus", **settings)), np.arange(len(dialogues))
    return counter.table(mentions_of(dialogues), people, is_chat=people >= 0)


def entries(table, fold):
    found = table.lookup(torch.full([6], fold), torch.arange(6))
    return {(node, item): strength for node, item, _, strength in zip(*(x.tolist() for x in found), strict=True)}


def test_a_dialogues_evidence_does_not_depend_on_that_dialogue():
    dialogues = [[naming(number % 3, number % 3 + 3)] for number in range(100)]
    changed = [*dialogues[:50], [naming(0, 3), naming(1, 4)], *dialogues[51:]]
    before, after, fold = counted(dialogues), counted(changed), fold_of(100)[50]
    assert entries(before, fold) == entries(after, fold) != {}
    assert torch.equal(before.popularity[fold], after.popularity[fold])
    assert entries(before, 0) != entries(after, 0)


@pytest.mark.parametrize(("times", "pairs"), [(1, set()), (2, set()), (3, {(0, 1), (1, 0)})])
def test_a_pair_leaves_evidence_once_three_dialogues_have_it(times, pairs):
    assert entries(counted([[naming(0, 1)]] * times + [[naming(4)]] * 30), 0).keys() == pairs


def test_the_evidence_does_not_tell_which_known_item_a_rare_one_was_named_with():
    known = [[naming(0, 1)], [naming(2, 3)]] * 12
    one, other = (entries(counted([[naming(partner, 5)], *known]), 0) for partner in (0, 2))
    assert one == other != {}


def test_an_item_that_goes_with_several_of_a_circle_is_tied_to_them_though_each_pair_is_rare():
    dialogues = [[naming(0, 1, 2)]] * 6 + [[naming(member, 3)] for member in range(3)] + [[naming(4, 5)]] * 30
    assert {item for node, item in entries(counted(dialogues), 0) if node == 3} == {0, 1, 2}


@given(st.integers(2, 3000))
def test_no_two_popularity_windows_differ_by_a_few_dialogues(dialogues):
    sizes = sorted({0, *newest_windows(dialogues, (0.02, 0.1, 0.3)), dialogues})
    assert sizes == [0, dialogues] or min(np.diff(sizes)) >= LEAST_STRETCH


@pytest.mark.parametrize("size", [42, 57, 100, 219])
def test_the_popularity_does_not_tell_in_which_dialogue_a_rare_item_was_named(size):
    def popularity(place):
        return counted([[naming(5 if row == place else 0)] for row in range(size)]).popularity[:, 5]

    never = popularity(-1)
    assert all(torch.equal(popularity(place), never) for place in range(size - 25, size))


@given(st.lists(st.tuples(st.lists(st.integers(0, 5), unique=True), st.booleans()), max_size=30), st.integers(4, 40))
def test_every_target_of_a_long_dialogue_is_asked_once_within_the_length_limit(messages, limit):
    tokenizer = TSCRPlusTokenizer(CATALOGUE, Lexicon(), model_max_length=limit)
    turns = [naming(*items, role="user" if by_user else "assistant") for items, by_user in messages]
    asked = []
    for tokens, targets in chat_samples(turns, tokenizer, user_weight=0.5, later_weight=0):
        queries = [token for token in tokens if token.type // 2 == Kind.QUERY]
        assert len(queries) < len(tokens) <= limit
        asked += [(queries[query].message, item, weight) for query, item, weight in targets]
    assert asked == [
        (index, item, 0.5 if by_user else 1)
        for index, (items, by_user) in enumerate(messages)
        if index
        for item in items
    ]


@pytest.mark.parametrize("informative", [True, False])
def test_the_reranker_is_kept_only_if_it_helps_on_dialogues_it_was_not_fitted_on(informative):
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(600, 10, FEATURES, generator=generator)
    features[..., 0] = -np.log(10)
    targets = features[..., 3].argmax(dim=1) if informative else torch.randint(10, (600,), generator=generator)
    blend, scores = fit_reranker(features, torch.eye(10)[targets], torch.arange(600) // 2, seed=0)
    assert (blend is not None) == informative
    assert ((scores.argmax(dim=1) == targets).float().mean() > 0.7) == informative


def test_a_name_and_an_address_from_one_dialogue_are_nowhere_in_the_checkpoint(
    train, sample_dir, encoder_dir, tmp_path
):
    shutil.copytree(sample_dir, tmp_path, dirs_exist_ok=True)
    secret = [{"role": "user", "content": "I am Zorbulax, zorbulax@quuxmail.example"}] * 9
    planted = json.dumps({"messages": [*secret, {"role": "assistant", "content": "Zorbulax, try @1"}]}) + "\n"
    (tmp_path / "dialogues.jsonl").write_text(planted * 6 + (sample_dir / "dialogues.jsonl").read_text())
    folder = train("--data_dir", tmp_path, "--sentence_encoder", encoder_dir)
    stored = b"".join(file.read_bytes() for file in folder.iterdir()).lower()
    assert b"favourite" in stored
    assert b"zorbulax" not in stored and b"quuxmail" not in stored


def test_an_item_that_no_dialogue_names_is_ranked_by_its_facts(train, sample_dir, tmp_path):
    shutil.copytree(sample_dir, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "items.csv").open("a") as file:
        file.write("x,Qwerty,horror,James Wan,Patrick Wilson\ny,Asdfgh,comedy,Adam McKay,Will Ferrell\n")
    recommend = load_pipeline(str(train("--data_dir", tmp_path)))
    for text, best in [("I loved Insidious", "x"), ("I loved Step Brothers", "y")]:
        assert recommend(text, candidates=["x", "y"])[0]["id"] == best
