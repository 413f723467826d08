"""Catalogues as shops and spreadsheets export them. The files here are model-written."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts import corpus_of, load_corpus
from modeling_tscr import Catalogue
from modeling_tscr.catalogue_variants import Products
from tscr.cli import main

SHOPIFY = """\
Handle,Title,Body (HTML),Tags,Published,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,\
Variant Inventory Qty,Variant Inventory Policy,Variant Price,Image Src,Cost per item,Status
hoodie,Trail Hoodie,<p>Soft &amp; warm.</p>,"men, outdoor",true,Size,S,H-S,shopify,0,deny,30.00,https://x.example/1.jpg,9,active
hoodie,,,,,,M,H-M,shopify,2,deny,35.50,,9,
hoodie,,,,,,,,,,,,https://x.example/2.jpg,,
cap,Cap,,,true,Title,Default Title,,shopify,0,deny,10,,3,active
mug,Mug,,,true,Title,Default Title,,shopify,0,continue,8,,3,active
card,Card,,,true,Title,Default Title,,,0,deny,5,,0,active
next,Next Season,,,true,Title,Default Title,,shopify,9,deny,5,,0,draft
"""
WOOCOMMERCE = """\ufeff\
ID,Type,SKU,Name,Published,"Visibility in catalog","In stock?","Date sale price ends","Sale price","Regular price",\
Categories,Images,Parent,"Attribute 1 name","Attribute 1 value(s)","Download 1 URL"
1,variable,tee,Tee,1,visible,1,,,,"Clothing > Tops, Sale","https://x.example/a.jpg, https://x.example/b.jpg",,\
Color,"Red, Blue",
2,variation,tee-r,Tee - Red,1,visible,1,,18,20,,,tee,Color,Red,
3,variation,tee-b,Tee - Blue,1,visible,0,,,12,,,id:1,Color,Blue,
4,"simple, downloadable",lp,Album,1,visible,1,2001-01-31,2,15,Music,,,,,https://x.example/secret.zip
5,simple,,Belt,1,visible,0,,,9,,,,,,
6,simple,,Sample,0,visible,1,,,9,,,,,,
"""


@pytest.fixture
def read(tmp_path):
    def load(text, **options):
        (tmp_path / "export.csv").write_text(text, encoding="utf-8")
        return load_corpus(data_dir=tmp_path, **options).catalogue

    return load


def column(values, name="a", **options):
    rows = [{"id": number, "title": f"T{number}", name: value} for number, value in enumerate(values)]
    return [item.fields.get(name) for item in corpus_of(items=rows, **options).catalogue]


def test_a_shopify_export_gives_a_row_for_each_product_and_keeps_costs_to_itself(read):
    catalogue = read(SHOPIFY)
    assert catalogue[0].fields == {
        "description": "Soft & warm.",
        "tags": ["men", "outdoor"],
        "size": ["M"],
        "price": 35.5,
        "on_sale": False,
        "image": "https://x.example/1.jpg",
        "sku": ["H-S", "H-M"],
        "available": True,
    }
    assert dict(zip(catalogue.node_of, catalogue.in_stock, strict=True)) == {
        "hoodie": True,
        "cap": False,
        "mug": True,
        "card": True,
        "next": False,
    }


def test_a_woocommerce_export_gives_its_parents_with_todays_prices_and_no_downloads(read):
    catalogue = read(WOOCOMMERCE)
    assert [(x.id, x.fields["price"], x.fields["available"]) for x in catalogue] == [
        ("1", 18, True),
        ("4", 15, True),
        ("5", 9, False),
        ("6", 9, False),
    ]
    assert catalogue[0].fields["categories"] == ["Clothing", "Tops", "Sale"]
    assert catalogue[0].fields["image"] == "https://x.example/a.jpg"
    assert "secret" not in json.dumps(catalogue.to_json())
    with pytest.raises(ValueError, match="line 3: the variation's Parent 'gone'"):
        read(WOOCOMMERCE.replace(",tee,Color", ",gone,Color"))


def test_orders_may_name_a_variant(tmp_path):
    (tmp_path / "items.csv").write_text(WOOCOMMERCE, encoding="utf-8")
    (tmp_path / "interactions.csv").write_text("user_id,item_id\na,tee-r\na,4\nb,3\nb,lp\n")
    histories = load_corpus(data_dir=tmp_path).dialogues["train"]["messages"]
    assert [[step["items"] for step in history] for history in histories] == [[["1"], ["4"]], [["1"]]]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("a", ["142 min", "2h 5min", "1 h"], [142, 125, 60]),
        ("a", ["$1,299.00", "$5", "free"], [1299, 5, 0]),
        ("a", ["1.299,00 €", "1.299 €", "1 049,50 EUR"], [1299, 1299, 1049.5]),
        ("a", ["28,341,469", "1,200", "", "N/A"], [28_341_469, 1200, None, None]),
        ("a", ["1,200", "7"], [1200, 7]),
        ("a", ["500 g", "750 g", "1.25 kg"], [500, 750, 1250]),
        ("a", ["1.2k", "950", "3M"], [1200, 950, 3_000_000]),
        ("a", ["１２．５", "３５元"], [12.5, 35]),
        ("price", ["From $15", "$12"], [15, 12]),
        ("a", ["4.5/5", "3/5"], [4.5, 3]),
        ("a", [1.299, 2.0, float("nan")], [1.299, 2, None]),
        ("price", ["19", "call us", "call us"], [19, None, None]),
        ("a", ["00123", "04567"], ["00123", "04567"]),
        ("a", ["Yes", "no"], [True, False]),
        ("a", ["1980s", "1990s", "1980s"], [["1980s"], ["1990s"], ["1980s"]]),
        ("a", ["drama, horror", "horror", "Sam Smith, Jr."], [["drama", "horror"], ["horror"], ["Sam Smith, Jr."]]),
        ("genre", ["drama, horror"], [["drama", "horror"]]),
        ("a", ["Films > Horror", "Tables & desks"], [["Films", "Horror"], ["Tables & desks"]]),
        ("a", ["['horror', 'mystery']", '["caf\\u00e9"]', "[]"], [["horror", "mystery"], ["café"], None]),
        ("a", ["Austen, Jane", "Eyre, Jane", "AC/DC"], [["Austen, Jane"], ["Eyre, Jane"], ["AC/DC"]]),
        ("category", ["Pots, pans & lids", "Beds"], [["Pots, pans & lids"], ["Beds"]]),
        ("a", ["Ann Lee, Bo Day", "Cy Fox; Di Ray"], [["Ann Lee", "Bo Day"], ["Cy Fox", "Di Ray"]]),
        ("description", ["<p>One.</p><style>p {}</style><p>a &lt; b</p>", "x<y"], ["One. a < b", "x<y"]),
    ],
)
def test_a_column_is_typed_from_its_cells(name, cells, values):
    assert column(cells, name) == values


@given(st.lists(st.integers(1, 10**10), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_prices_come_back_whatever_marks_they_are_written_with(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert column(cells, "price") == [each / 100 for each in cents]


def test_a_price_that_may_be_read_in_two_ways_is_refused_until_the_user_says_which():
    with pytest.raises(ValueError, match=r"`items`, row 1: '1.299' in the column 'price' .* decimal_comma=price"):
        column(["1.299", "45"], "price")
    assert column(["1.299", "45"], "price", columns="decimal_comma=price") == [1299, 45]
    assert column(["1.299", "45"], "price", columns={"decimal_point": "price"}) == [1.299, 45]


@pytest.mark.parametrize(
    "save",
    [
        lambda table, file: table.to_csv(file.with_suffix(".tsv"), sep="\t"),
        lambda table, file: table.to_csv(file.with_suffix(".csv"), sep=";", decimal=",", index=False),
        lambda table, file: table.to_excel(file.with_suffix(".xlsx"), index=False, startrow=2),
        lambda table, file: table[::-1][::-1].to_parquet(file.with_suffix(".parquet"), index=True),
        lambda table, file: table.to_json(file.with_suffix(".jsonl"), orient="records", lines=True),
        lambda table, file: file.with_suffix(".json").write_text(
            f'{{\n"products": {table.to_json(orient="records")}}}'
        ),
    ],
)
def test_every_format_gives_the_same_catalogue(tmp_path, save):
    table = pd.DataFrame(
        {"ID": [7, 8], "Name": ["Salt &amp; Pepper Mill", "1917"], "Price": [7.5, None], "New": [True, False]}
    )
    save(table, tmp_path / "items")
    catalogue = load_corpus(data_dir=tmp_path).catalogue
    assert [(item.id, item.title, item.fields) for item in catalogue] == [
        ("7", "Salt & Pepper Mill", {"price": 7.5, "new": True}),
        ("8", "1917", {"new": False}),
    ]
    assert Catalogue.from_json(json.loads(json.dumps(catalogue.to_json()))).items == catalogue.items


def test_without_ids_the_titles_serve_and_numbered_columns_are_one_relation(read):
    catalogue = read("Film_Title,Year,Star1,Star2\nHeat,1995,Al Roe,Bo Day\nHeat,1986,Bo Day,\nUp,2009,,\n")
    assert list(catalogue.node_of) == ["Heat (1995)", "Heat (1986)", "Up"]
    assert catalogue.graph.relations == ("star", "year")


def test_where_names_are_series_the_short_description_completes_the_title(read):
    rows = ["1,ODD,Beds,Bunk bed", "2,ODD,Desks,Corner desk", "2,ODD,Office,Corner desk", "3,ODD,Beds,Cot"]
    catalogue = read("\n".join(["item_id,name,category,short_description", *rows]))
    assert [item.title for item in catalogue] == ["ODD Bunk bed", "ODD Corner desk", "ODD Cot"]
    assert catalogue[1].fields["category"] == ["Desks", "Office"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,label\n1,A\n", "line 1: no header row names a title; the file starts 'code, label'.* title=NAME"),
        ("book_title,film_title\nA,B\n", "both 'book_title' and 'film_title' may hold the titles"),
        ("id,title,price\n1,A,5\n1,A,6\n", "line 3: the id '1' is also on line 2, with another price"),
        ("id,title,stock\n1,A,0\n", "no item is in stock"),
    ],
)
def test_what_cannot_be_told_gets_one_message_with_the_remedy(read, text, message):
    with pytest.raises(ValueError, match=rf"export\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([{"title": "Hoodie", "size": size} for size in "SML"], [[0, 1, 2]]),
        (
            [{"title": title} for title in ("Desk, 120x60 cm", "Desk, 140x60 cm", "Hoodie - XL", "Hoodie")],
            [[0, 1], [2, 3]],
        ),
        ([{"title": "Tee"}, {"title": "Red Tee", "parent_id": 0}, {"title": "Cap"}], [[0, 1]]),
        ([{"title": "Star Wars"}, {"title": "Star Wars (1977)"}], [[0, 1]]),
        ([{"title": "Heat (1995)"}, {"title": "Heat (1986)"}], []),
        ([{"title": "Heat", "year": year} for year in (1995, 1986)], []),
        ([{"title": "Home", "author": author} for author in ("Ann Lee", "Bo Day")], []),
        ([{"title": "Home", "description": text} for text in ("A war story.", "Poems about the sea.")], []),
        ([{"title": "Trail Mix (Nut Free)"}, {"title": "Trail Mix (With Nuts)"}], []),
    ],
)
def test_variants_are_one_product_and_namesakes_are_not(rows, expected):
    catalogue = corpus_of(items=[row | {"id": n} for n, row in enumerate(rows)]).catalogue
    assert sorted({*map(tuple, Products.of(catalogue).values())}) == list(map(tuple, expected))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("In stock?", ["yes", "no", ""]),
        ("Quantity", [3, 0, None]),
        ("availability", ["preorder", "Out of stock", "in stock"]),
        ("sold_out", [False, True, False]),
        ("status", ["active", "Sold out", "active"]),
    ],
)
def test_a_column_of_stock_says_what_is_offered_and_gives_no_edges(name, cells):
    catalogue = corpus_of(items=[{"title": f"T{n}", name: cell} for n, cell in enumerate(cells)]).catalogue
    assert (catalogue.in_stock.tolist(), catalogue.graph.entities) == ([True, False, True], ())


def test_check_data_says_how_each_column_was_read(tmp_path, capsys):
    (tmp_path / "items.csv").write_text('name,Length,Tags,Stock,Cost\nA,5 cm,"a, b",0,1\nB,7 cm,b,3,2\nC,long,,1,3\n')
    assert main(["check-data", "--data_dir", str(tmp_path), "--columns", "ignore=Cost"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for note in (
        "length numbers in cm",
        "such as 'long' in line 4",
        "split at ','",
        "cost ignored",
        "not offered: 1: A",
    ):
        assert note in printed
