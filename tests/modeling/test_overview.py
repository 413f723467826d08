"""The overview of a catalogue: its subject, its examples, the columns of a card and the filters."""

import json
from pathlib import Path

import pytest

import tscr
from tscr.checkpoints.folder import load_pipeline

STORED = sorted((Path(__file__).parents[1] / "checkpoints").glob("format-*/*"))


def shop(*rows):
    return tscr.train(items=[{"id": f"i{number}"} | row for number, row in enumerate(rows)])


def assert_examples_work(recommend):
    examples = recommend.overview()["examples"]
    assert 3 <= len(set(examples)) == len(examples) <= 4
    for example in examples:
        turn = recommend.reply(example)
        assert (example, turn["status"], turn["understood"]["unread"]) == (example, "ok", [])
        assert turn["items"]


@pytest.mark.parametrize(
    ("catalogue", "subject", "example"),
    [
        ("furniture", "items in Living room, Office and Kitchen", "Living room under 500 EUR"),
        ("cinema", "titles in Comedy, Drama, Thriller and more", "Something like Far Orbit"),
        ("hotels", "items in guesthouse and hotel", "Best rated hotel"),
        ("phones", "items by 华为, 小米 and 苹果", "3000元以下的华为"),
    ],
)
def test_the_subject_and_the_examples_are_made_from_the_catalogue(request, catalogue, subject, example):
    recommend = request.getfixturevalue(catalogue)
    overview = recommend.overview()
    assert overview["subject"] == subject
    assert example in overview["examples"]
    assert json.loads(json.dumps(overview, allow_nan=False)) == overview
    assert_examples_work(recommend)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_the_examples_work_on_checkpoints_of_every_format(folder):
    assert_examples_work(load_pipeline(str(folder)))


@pytest.mark.parametrize(
    ("rows", "subject"),
    [
        (
            [{"title": "Oslo", "category": "Chairs"}, {"title": "Rio", "category": "Tables & desks"}],
            "chairs and tables",
        ),
        ([{"title": "Oslo Bench", "type": "Bench"}, {"title": "Rio", "type": "TV Stand"}], "benches and TV stands"),
        ([{"title": "Oslo", "type": "Indoor"}, {"title": "Rio", "type": "Outdoor"}], "items in Indoor and Outdoor"),
        (
            [
                {"title": "Ocean Shirt", "price": 9, "description": "A cotton shirt."},
                {"title": "Storm Jacket", "price": 9, "description": "This jacket is warm."},
            ],
            "shirts and jackets",
        ),
        ([{"title": "Acme Halo", "price": 9}, {"title": "Bolt Halo", "price": 9}], '"Acme Halo" and "Bolt Halo"'),
    ],
)
def test_kinds_of_thing_are_named_only_where_the_catalogue_tells_them(rows, subject):
    assert shop(*rows).overview()["subject"] == subject


def test_a_catalogue_of_one_item_without_columns_has_an_overview():
    recommend = shop({"title": "Teapot"})
    overview = recommend.overview()
    assert (overview["items"], overview["subject"], overview["filters"]) == (1, '"Teapot"', [])
    assert overview["display"] == {"image": None, "link": None, "price": None, "currency": ""}
    assert_examples_work(recommend)


def test_no_example_is_taken_for_a_call_to_the_staff():
    rows = [
        {"title": f"Post {n}", "department": ("Customer Support", "Design")[n % 2], "price": n} for n in range(1, 9)
    ]
    assert_examples_work(shop(*rows))


def test_what_is_out_of_stock_is_neither_named_nor_counted():
    gone = [{"title": f"Harp {x}", "category": "Harps", "price": 900, "in_stock": "no"} for x in ("Ava", "Bo", "Cy")]
    left = [{"title": f"Drum {x}", "category": "Drums", "price": 20, "in_stock": "yes"} for x in ("Dex", "Eli")]
    recommend = shop(*gone, *left)
    overview = recommend.overview()
    assert (overview["items"], overview["subject"], overview["filters"][0]["most"]) == (2, "drums", 20)
    assert "harp" not in json.dumps(overview).casefold()
    assert_examples_work(recommend)


def test_a_catalogue_with_nothing_in_stock_has_no_examples():
    recommend = shop({"title": "Harp", "price": 9, "in_stock": "no"}, {"title": "Drum", "in_stock": "yes"})
    recommend.remove_items(["i1"])
    overview = recommend.overview()
    assert (overview["items"], overview["examples"], overview["filters"]) == (0, [], [])


@pytest.mark.parametrize(
    ("cells", "image", "link"),
    [
        ({"poster_link": "https://a.example/1"}, "poster_link", None),
        ({"link": "https://a.example/p/1/"}, None, "link"),
        ({"url": "https://a.example/1.jpg?v=2", "shop": "https://a.example/1"}, "url", "shop"),
        ({"images": "https://a.example/1.png, https://a.example/2.png"}, "images", None),
        ({"brand_logo": "https://a.example/b.png", "photo": "https://a.example/1.png"}, "photo", None),
        ({"trailer_url": "https://a.example/t", "image": "teapot.jpg"}, None, None),
    ],
)
def test_the_columns_of_pictures_and_links_are_found(cells, image, link):
    display = shop({"title": "Teapot", "price": "£9"} | cells, {"title": "Cup"}).overview()["display"]
    assert display == {"image": image, "link": link, "price": "price", "currency": "£"}


def test_filters_give_the_range_or_the_commonest_values_of_each_column(furniture):
    filters = {each.pop("column"): each for each in furniture.overview()["filters"]}
    blank = {"unit": "", "least": None, "most": None, "values": []}
    assert filters["width_(cm)"] == blank | {"label": "width", "type": "number", "unit": "cm", "least": 70, "most": 300}
    assert filters["washable"] == blank | {"label": "washable", "type": "flag"}
    assert filters["colour"]["values"] == ["Grey", "Black", "Blue", "Red"]


def test_the_overview_follows_the_catalogue_and_not_what_a_caller_does_to_it():
    recommend = shop({"title": "Oslo", "category": "Chairs"}, {"title": "Rio", "category": "Chairs"})
    recommend.overview()["examples"].clear()
    assert recommend.overview()["examples"]
    recommend.add_items([{"id": "new", "title": "Lima", "category": "Lamps"}])
    assert (recommend.overview()["items"], recommend.overview()["subject"]) == (3, "chairs and lamps")
