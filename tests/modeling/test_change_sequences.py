"""After any sequence of changes, a pipeline must be what it would be if it were saved and loaded again."""

import copy
import gc
import json
import random
import weakref
from dataclasses import astuple

import numpy as np
import pytest
import torch

import tscr
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_things import Thing
from modeling_tscr.parsing_indexes import Indexes
from tscr.checkpoints.folder import load_pipeline

# Few words, so that titles, kinds, people and surnames keep colliding, appearing and going.
WORDS = ["Oak", "Corner", "Cover", "The", "Varga", "Comedy", "Day-bed", "Kessler", "Folding", "Nord: Glen", "Two"]
KINDS = ["sofa", "cover", "sofa cover", "cover for sofa", "bed", "bed frame", "desk", "tables", "kayak", "lamp, 40 cm"]
PEOPLE = ["Ann Kessler", "Bo Kessler", "Tom Varga", "Cy de Niro", "Sting", "Oak", "Mia Sorel", "mia sorel (actor)"]
CATEGORIES = ["Sofas", "Covers", "Beds", "Comedy", "comedies", "Kayak", "Garden", "sci-fi", "Lamp"]
CHATS = [
    "Hello",
    "a sofa under 300, nothing by Kessler",
    "the cheapest corner desk on sale",
    "I liked Oak sofa but not Corner bed. Only comedies, no oak",
    "a foldng kayak or a daybed by Tom Vagra, best rated",
    "like @7, washable, from 2001",
]
CELLS = {
    "title": lambda draw: " ".join([*draw.sample(WORDS, draw.randint(1, 2)), draw.choice(KINDS)]),
    "aliases": lambda draw: draw.sample([*WORDS, *PEOPLE], draw.randint(0, 1)),
    "description": lambda draw: " ".join(draw.sample([*WORDS, *KINDS], 3)),
    "category": lambda draw: draw.sample(CATEGORIES, draw.randint(1, 2)),
    "designer": lambda draw: draw.choice(PEOPLE),
    "price": lambda draw: draw.choice([5, 20.5, 90, 400, 2000]) + draw.randrange(3),
    "old_price": lambda draw: draw.choice([None, 100, 3000]),
    "rating": lambda draw: draw.randint(10, 50) / 10,
    "votes": lambda draw: draw.randrange(500),
    "year": lambda draw: draw.randint(1999, 2003),
    "washable": lambda draw: draw.random() < 0.5,
    "parent": lambda draw: draw.choice([None, None, None, "3", "4", "family"]),
}


def new_row(draw, id_):
    return {"id": id_} | {name: cell(draw) for name, cell in CELLS.items()}


def change(recommend, draw):
    ids, rows = recommend.tokenizer.item_ids, []
    for id_ in draw.sample(ids, draw.choice([0, 1, 1, 3])):
        names = draw.sample(sorted(CELLS), draw.randint(1, 3))
        row = {x: None if x != "title" and draw.random() < 0.2 else CELLS[x](draw) for x in names}
        rows.append({"id": id_, **row, **draw.choice([{}, {}, {"available": draw.random() < 0.5}])})
    for number in range(draw.choice([0, 0, 1, 1, 2])):
        more = draw.choice([{}, {}, {"designer": f"Zed New{len(ids) % 4}"}, {"maker": draw.choice(PEOPLE)}])
        rows.append(new_row(draw, f"n{len(ids) + number}") | more)
    recommend.change_items(rows, draw.sample(ids, draw.random() < 0.2))


def contents(indexes):
    """All that the indexes say, as plain data."""
    catalogue, names, facets, things = indexes.catalogue, indexes.linker.names, indexes.facets, indexes.things
    graph, entities = catalogue.graph, range(len(catalogue), catalogue.graph.num_nodes)
    texts = [*CHATS, *WORDS, *KINDS, "tabels, kayka, covres, couch"]
    return {
        "catalogue": (catalogue.names, catalogue.node_of, catalogue.years, catalogue.in_stock.tolist()),
        "graph": ([graph.neighbours(x).tolist() for x in range(graph.num_nodes)], dict(graph.places)),
        "links": (dict(catalogue.links.of), +catalogue.links.values, +catalogue.links.sizes),
        "names": ({phrase: astuple(name) for phrase, name in names.items()}, dict(names.rarities)),
        "entities": [(names.duplicates.get(x), names.entity(catalogue.names[x].upper())) for x in entities],
        "scanner": (copy.deepcopy(indexes.linker.scanner._root), dict(indexes.linker.scanner._typos._patterns)),
        "products": (dict(names.products), [x.tolist() for x in names.products.end_to_end]),
        "measures": {x: (y.values.tolist(), str(y.lows.tolist())) for x, y in facets.measures.items()},
        "flags": {name: answers.tolist() for name, answers in facets.answers.items()},
        "relations": [(facets.is_single(x), facets.known(x).tolist()) for x in facets.relations],
        "things": [(x, things.items(Thing(x)), things.narrowed(x, "corner")) for x in things.members],
        "weights": things.weights(range(len(catalogue))),
        "senses": [[piece.senses for piece in indexes.vocabulary.pieces(text)] for text in texts],
        "words": (dict(indexes.by_stem), dict(indexes.by_title_word)),
    }


def answers(recommend):
    return [(recommend(chat, top_k=999), recommend.understand(chat)) for chat in CHATS]


def assert_same_answers(recommend, other):
    """An item that is encoded alone is rounded differently from one among many, so near ties may swap."""
    for (ours, understood), (theirs, expected) in zip(answers(recommend), answers(other), strict=True):
        assert understood == expected
        assert [x["score"] for x in ours] == pytest.approx([x["score"] for x in theirs], rel=1e-4)
        assert {x["id"]: x | {"score": 0} for x in ours} == {x["id"]: x | {"score": 0} for x in theirs}


@pytest.fixture(scope="module", params=[6, 110])
def shop(request, encoder_dir):
    draw = random.Random(0)
    return tscr.train(items=[new_row(draw, n) for n in range(request.param)], sentence_encoder=str(encoder_dir))


@pytest.mark.parametrize("seed", range(3))
def test_indexes_that_follow_changes_equal_those_built_afresh(shop, seed):
    recommend, draw = copy.copy(shop), random.Random(seed)
    for _ in range(25):
        old = recommend.tokenizer.reader.indexes
        before = contents(old)
        change(recommend, draw)
        stored = json.loads(json.dumps(recommend.tokenizer.catalogue.to_json()))
        assert contents(recommend.tokenizer.reader.indexes) == contents(
            Indexes(Catalogue.from_json(stored), old.lexicon)
        )
        assert contents(old) == before


def check_saving(original, folder):
    recommend, draw, before = copy.copy(original), random.Random(1), answers(original)
    for _ in range(3):
        for _ in range(8):
            change(recommend, draw)
            recommend(draw.choice(CHATS))
        recommend.save_pretrained(folder)
        assert_same_answers(recommend, load_pipeline(str(folder)))
    assert answers(original) == before


def test_a_changed_shop_answers_as_it_does_once_saved(shop, tmp_path):
    check_saving(shop, tmp_path)


def test_so_does_every_trained_model(recommend, tmp_path):
    check_saving(recommend, tmp_path)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_so_does_every_format(root, version, tmp_path):
    folders = sorted(x.parent for x in (root / "tests" / "checkpoints").glob(f"format-{version}*/**/config.json"))
    assert folders
    for number, folder in enumerate(folders):
        check_saving(load_pipeline(str(folder)), tmp_path / str(number))


def test_two_changes_to_one_model_do_not_write_over_each_other(text_checkpoint):
    first = load_pipeline(str(text_checkpoint))
    first("Hello")
    second = copy.copy(first)
    first.add_items([{"id": "a", "title": "Quokka Quest", "genre": "comedy"}])
    before = answers(first), copy.deepcopy(first.model.state_dict())
    second.add_items([{"id": "b", "title": "Night Cellar", "genre": "horror"}])
    assert answers(first) == before[0]
    torch.testing.assert_close(first.model.state_dict(), before[1], rtol=0, atol=0)


def test_an_item_added_alone_is_matched_nearly_as_if_the_catalogue_were_indexed_afresh(encoder_dir):
    draw = random.Random(2)
    rows = [new_row(draw, n) for n in range(200)]
    rows[7]["designer"] = rows[-1]["designer"] = "Zed Newcomer"
    grown, whole = (tscr.train(items=some, sentence_encoder=str(encoder_dir)) for some in (rows[:-1], rows))
    grown.add_items(rows[-1:])
    for chat in ("like @7", "like @199", "@3", rows[-1]["description"], "something by Zed Newcomer"):
        ours, theirs = (x.model(**x.tokenizer(chat, return_tensors="pt")).logits[0].detach() for x in (grown, whole))
        assert np.corrcoef(ours, theirs)[0, 1] > 0.99
        assert ours[[7, 199]].tolist() == pytest.approx(theirs[[7, 199]].tolist(), abs=1.5), chat


def test_an_old_edition_is_freed_without_waiting_for_the_garbage_collector(shop):
    recommend, draw, editions = copy.copy(shop), random.Random(0), []
    gc.disable()
    try:
        for number in range(3):
            recommend.add_items([new_row(draw, f"n{number}")])
            answers(recommend)
            editions.append([*map(weakref.ref, (recommend.model, recommend.tokenizer.catalogue))])
        assert [[ref() is not None for ref in refs] for refs in editions] == [[False] * 2, [False] * 2, [True] * 2]
    finally:
        gc.enable()
